package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// leaving indexes the stored entries, and returns a step for each that is no longer in the input.
func (p *planner) leaving() []*item {
	desired := map[object.ID]bool{}
	for _, it := range p.items {
		desired[it.ID()] = desired[it.ID()] || it.Role == plan.RoleObject
	}
	var leaving []*item
	for _, entry := range p.stored.Entries {
		step := p.stepOf(entry, p.Installation.Namespace)
		id := step.ID()
		if _, repeated := p.previous[id]; repeated {
			continue
		}
		p.previous[id] = entry
		switch {
		// While a kind is not served, its namespace may be spelt either way.
		case desired[id] || step.Resource == nil && p.graph != nil && p.graph.Find(id, "") != nil:
		case p.isCarried(id, entry):
			p.Retained = append(p.Retained, entry)
		default:
			leaving = append(leaving, &item{Step: step})
		}
	}
	return leaving
}

// stepOf returns the step that would remove an entry. An entry that was written before its kind's scope was known gets
// its namespace settled here.
func (s Cluster) stepOf(entry installation.Entry, namespace string) *plan.Step {
	step := &plan.Step{Role: plan.RoleRemoval, Ref: entry.Ref(), Entry: entry, Checked: plan.CheckedNone}
	step.Group = kinds.Group(entry.APIVersion)
	step.Resource = cmp.Or(s.API.Find(entry.APIVersion, entry.Kind), s.API.Preferred(step.Group, entry.Kind))
	if step.Resource != nil {
		step.Bind(step.Resource, namespace)
	}
	return step
}

func (p *planner) planRemovals(leaving []*item) {
	// An object that moved to another group has a new identity and the same UID.
	staying := map[string]bool{}
	for _, it := range p.items {
		if it.Role == plan.RoleObject && it.Live != nil {
			staying[it.Live.UID()] = true
		}
	}
	members := p.memberUIDs(leaving)
	var removals []*item
	for _, it := range leaving {
		switch {
		case it.failed():
		case it.unreadable != nil:
			p.retainUnreadable(it)
		case it.Live == nil || staying[it.Live.UID()]:
		case p.Options.NoPrune:
			p.Retained = append(p.Retained, it.Entry)
		default:
			p.decideRemoval(it, members)
		}
		if it.Action != "" {
			removals = append(removals, it)
		} else {
			p.Findings = append(p.Findings, it.findings...)
		}
	}
	for _, it := range p.leftovers {
		if !it.kept() {
			it.Action, it.Reason, it.Entry.UID = plan.Delete, "a hook of the run that failed", it.Live.UID()
			removals = append(removals, it)
		}
	}
	slices.Reverse(removals)
	slices.SortStableFunc(removals, func(a, b *item) int { return cmp.Compare(b.Entry.Wave, a.Entry.Wave) })
	for _, it := range removals {
		p.Steps, p.items = append(p.Steps, it.Step), append(p.items, it)
	}
}

func (p *planner) memberUIDs(leaving []*item) map[string]bool {
	uids := map[string]bool{}
	for _, it := range slices.Concat(leaving, p.items) {
		if it.Role != plan.RoleExternal && it.Live != nil {
			uids[it.Live.UID()] = true
		}
	}
	return uids
}

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// decideRemoval deletes an object only where everything says that it is this installation's own.
func (p *planner) decideRemoval(it *item, members map[string]bool) {
	controller := it.Live.Query("metadata.ownerReferences.#(controller==true)")
	switch owner := p.ownerOf(it); {
	case installation.IsStorage(it.Live):
		it.warn("not-removed", "it is left alone: it is part of an installation's inventory; use kx delete --name")
	case p.Named() && !p.IsMember(it.Live):
		it.warn("not-removed", "it is left alone: it is no longer marked as this installation's")
	case p.Named() && it.Entry.UID != "" && it.Entry.UID != it.Live.UID():
		it.warn("not-removed", "it is left alone: someone else created it anew")
	case !p.Named() && !p.Options.Adopt && owner != "":
		it.fail("foreign-object", nil, "it belongs to %s; delete that instead, or pass --adopt", owner)
	case !p.Named() && !p.Options.Adopt && !ssa.AppliedByKx(it.Live):
		it.warn("not-removed", "it is left alone: kx never applied it (--adopt deletes it all the same)")
	case it.kept():
		p.letGo(it, "it is marked to be kept")
	case p.Options.KeepCRDs && it.IsDefinition():
		p.letGo(it, "--keep-crds was given")
	case it.Entry.Preexisting || p.takenOver[it.ID()] || it.IsNamespace() && slices.Contains(systemNamespaces, it.Ref.Name):
		p.letGo(it, "it was there before the installation")
	case controller.Exists() && !members[controller.Get("uid").Str]:
		p.letGo(it, fmt.Sprintf("%s %s controls it", controller.Get("kind").Str, controller.Get("name").Str))
	default:
		it.Action, it.Entry.UID = plan.Delete, it.Live.UID()
		if p.Draft.RollbackTo > 0 {
			it.because("revision %d does not have it", p.Draft.RollbackTo)
		} else if !p.Destroy {
			it.because("it is no longer in the input")
		}
		class := graph.ClassOf(it.ID())
		if (class == graph.ClassPlain || class == graph.ClassWebhook) && slices.ContainsFunc(it.Live.Finalizers(), isControllers) {
			it.Entry.Wave = max(it.Entry.Wave, graph.FinalizerWave)
		}
	}
}

// isControllers reports whether a finalizer is an add-on's rather than Kubernetes' own.
func isControllers(finalizer string) bool {
	domain, _, qualified := strings.Cut(finalizer, "/")
	return qualified && !strings.HasSuffix("."+domain, ".kubernetes.io") || !qualified && strings.Contains(domain, ".")
}

// letGo lets an object leave the installation and stay in the cluster.
func (p *planner) letGo(it *item, why string) {
	it.Action, it.Reason = plan.Unchanged, "kept: "+why
	if p.Named() {
		it.Action, it.Reason = plan.Update, "released, not deleted: "+why
		it.Diff = []ssa.FieldChange{{Path: partOfPath.String(), Before: json.RawMessage(strconv.Quote(p.Installation.ID()))}}
	}
}
