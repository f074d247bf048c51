package planner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/graph"
	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/release"
	"github.com/kx-engine/kx/engine/internal/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// MakeDestroy plans removing an installation: all of its inventory if it has a name, and else the bundle's objects.
func MakeDestroy(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*plan.Plan, error) {
	options.NoPrune = false
	p, err := newPlanner(ctx, cluster, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	p.Destroy = true
	entries, kept, err := p.inputEntries()
	if err != nil {
		return nil, err
	}
	if !p.Named() {
		p.stored.Entries = entries
	} else if err := p.findRemains(ctx); err != nil {
		return nil, err
	}
	leaving := p.leaving()
	for _, it := range leaving {
		it.Options.Keep = kept[it.ID()]
	}
	if err := p.observe(ctx, leaving); err != nil {
		return nil, err
	}
	p.planRemovals(leaving)
	return p.finish(ctx)
}

// inputEntries lists the input's objects as an inventory would, and says which of them its manifests keep.
func (p *planner) inputEntries() (entries []release.Entry, kept map[object.ID]bool, err error) {
	g, findings := p.buildGraph()
	kept = map[object.ID]bool{}
	for i, wave := range g.Waves() {
		if node := g.Nodes[i]; node.Object != nil {
			ref := node.Object.Ref()
			ref.Namespace = node.ID.Namespace
			entries, kept[node.ID] = append(entries, entryFor(ref, wave)), node.Options.Keep
		}
	}
	return entries, kept, findings.Err()
}

// findRemains looks for what a killed run leaves where there is no inventory: its lock, or the namespace that it made
// for the inventory.
func (p *planner) findRemains(ctx context.Context) error {
	if p.Bookkeeping = p.InventoryVersion != ""; p.Bookkeeping {
		return nil
	}
	locked, err := p.Installation.Locked(ctx, p.Server)
	if err != nil {
		return err
	}
	p.Bookkeeping = locked
	home := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: p.Installation.Namespace}
	if live, _ := p.Server.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: home.Name}); p.IsMember(live) && ssa.OnlyKxWrote(live) {
		p.stored.Entries = []release.Entry{entryFor(home, 0)}
	} else if !locked {
		p.Findings = append(p.Findings, manifest.Finding{Rule: "no-installation", Severity: manifest.Warning, Message: fmt.Sprintf(
			"there is no installation %q in namespace %q; if it lives elsewhere, pass -n", p.Installation.Name, home.Name)})
	}
	return nil
}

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
		// While a kind is not served, its namespace may be spelt either way.
		if !desired[id] && (step.Resource != nil || p.graph == nil || p.graph.Find(id, "") == nil) {
			leaving = append(leaving, &item{Step: step})
		}
	}
	return leaving
}

// stepOf returns the step that would remove an entry. An entry that was written before its kind's scope was known gets
// its namespace settled here.
func (s Cluster) stepOf(entry release.Entry, namespace string) *plan.Step {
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
		case it.unreadable != nil || it.Resource == nil && p.API.GroupFailed(it.Group):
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
	slices.Reverse(removals)
	slices.SortStableFunc(removals, func(a, b *item) int { return cmp.Compare(b.Entry.Wave, a.Entry.Wave) })
	for _, it := range removals {
		p.Steps, p.items = append(p.Steps, it.Step), append(p.items, it)
	}
}

// refuseEmptySources keeps a failed download or export from passing for the wish to prune all that it used to hold.
func (p *planner) refuseEmptySources() {
	if !slices.ContainsFunc(p.items, func(it *item) bool { return it.Role == plan.RoleRemoval }) {
		return
	}
	for i := range p.Findings {
		if finding := &p.Findings[i]; finding.Rule == pipeline.RuleNoObjects {
			finding.Severity = manifest.Error
			finding.Message += ", so kx will not prune; if that is meant, take the source out of the input, or pass --prune=false"
		}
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

func (p *planner) retainUnreadable(it *item) {
	cause := "discovery of its group failed"
	if it.unreadable != nil {
		cause = it.unreadable.Error()
	}
	if p.Destroy {
		// Going on would remove the backend that is needed to delete it.
		it.fail("unreadable", nil, "it cannot be deleted while %s; repair that first", cause)
		return
	}
	it.warn("unreadable", "it is no longer in the input, but is not pruned now: %s", cause)
	p.Retained = append(p.Retained, it.Entry)
}

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// decideRemoval deletes an object only where everything says that it is this installation's own.
func (p *planner) decideRemoval(it *item, members map[string]bool) {
	controller := it.Live.Query("metadata.ownerReferences.#(controller==true)")
	switch owner := p.ownerOf(it); {
	case p.Named() && !p.IsMember(it.Live):
		it.warn("not-removed", "it is left alone: it is no longer marked as this installation's")
	case p.Named() && it.Entry.UID != "" && it.Entry.UID != it.Live.UID():
		it.warn("not-removed", "it is left alone: someone else created it anew")
	case !p.Named() && !p.Options.Adopt && owner != "":
		it.fail("foreign-object", nil, "it belongs to %s; delete that instead, or pass --adopt", owner)
	case !p.Named() && !p.Options.Adopt && !ssa.AppliedByKx(it.Live) && !ssa.OnlyKxWrote(it.Live):
		it.warn("not-removed", "it is left alone: kx never applied it (--adopt deletes it all the same)")
	case it.kept():
		p.letGo(it, "it is marked to be kept")
	case it.Entry.Preexisting || it.IsNamespace() && slices.Contains(systemNamespaces, it.Ref.Name):
		p.letGo(it, "it was there before the installation")
	case controller.Exists() && !members[controller.Get("uid").Str]:
		p.letGo(it, fmt.Sprintf("%s %s controls it", controller.Get("kind").Str, controller.Get("name").Str))
	default:
		it.Action, it.Entry.UID = plan.Delete, it.Live.UID()
		if !p.Destroy {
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
