package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// desire is what a step wants its object to be.
type desire struct {
	body    map[string]any
	encoded object.JSON
	// unknown has the fields that still hold their placeholders.
	unknown []fieldpath.Path
}

// decide settles one step's action. Problems with the object become findings; an error ends the planning.
func (p *planner) decide(ctx context.Context, it *item) error {
	var err error
	switch {
	case it.failed():
	case it.Role == plan.RoleGate:
		it.changing = slices.ContainsFunc(it.After, func(edge plan.Edge) bool { return p.items[edge.Step].changing })
		it.upgrading = slices.ContainsFunc(it.After, func(edge plan.Edge) bool { return p.items[edge.Step].upgrading })
	case it.Role == plan.RoleExternal:
		p.decideExternal(ctx, it)
	default:
		err = p.decideObject(ctx, it, p.desire(ctx, it))
		it.changing = it.Writes()
		it.upgrading = it.changing && it.observed != nil && graph.ClassOf(it.node.ID) == graph.ClassWorkload
	}
	return err
}

func (p *planner) decideExternal(ctx context.Context, it *item) {
	if it.Live != nil {
		p.foreseeUnchanged(ctx, it)
		return
	}
	it.changing = true
	if p.offline() || it.unreadable != nil {
		return
	}
	// Only a controller that this run installs or instructs could still make it.
	possible := slices.ContainsFunc(p.graph.Actors, func(other *graph.Node) bool { return !other.Awaits(it.node) })
	for _, dependent := range it.node.Dependents {
		if dependent.Object == nil {
			it.fail(graph.RuleDangling, nil, "it is not in the cluster, and the run waits for %s, which was left out; apply that source too", dependent)
			continue
		}
		missing := "it depends on %s, which is neither in the input nor in the cluster; "
		if p.carried[it.ID()] {
			missing, possible = "it depends on %s, which was left out and is not in the cluster; ", false
		}
		path := fieldpath.Path{"metadata", "annotations", annotation.DependsOnKey}
		if possible {
			it.findings = append(it.findings, dependent.Object.Warnf(graph.RuleDangling, path, missing+"apply will wait for it", it.Ref))
		} else {
			it.findings = append(it.findings, dependent.Object.Errorf(graph.RuleDangling, path, missing+"add it, or correct the name", it.Ref))
		}
	}
}

// desire builds the step's body, with each mutation's value where that is known already.
func (p *planner) desire(ctx context.Context, it *item) desire {
	d := desire{body: it.node.Object.Map()}
	if label, set := fieldpath.Get(d.body, partOfPath); set && (!p.Named() || label != p.Installation.ID()) {
		it.fail("reserved-label", partOfPath, "the label %s marks the members of another installation; remove it with "+
			`-t 'remove-field,path=metadata.labels["%[1]s"]'`, installation.PartOfLabel)
	}
	for i, mutation := range it.Options.Mutations {
		values, known := p.items[it.Feeds[i]].outlook.values(mutation.Read)
		path, err := mutation.Target(d.body)
		switch {
		case len(values) > 1:
			it.fail("bad-annotation", fieldpath.Path{"metadata", "annotations", annotation.MutationKey},
				"sourcePath %s matches %d fields; it must match one", mutation.SourcePath, len(values))
		case err == nil && known:
			_, err = ssa.Fill(d.body, mutation, values[0])
		case err == nil:
			d.unknown = append(d.unknown, ssa.StoredAt(d.body, path))
		}
		if err != nil {
			it.fail("bad-annotation", fieldpath.Path{"metadata", "annotations", annotation.MutationKey}, "%v", err)
		}
	}
	p.bodies.Finish(ctx, it.Subject(), d.body)
	p.markApplied(it, d.body)
	d.encoded = object.Encode(d.body)
	it.Body = []byte(d.encoded)
	if p.checkReserved(it, d); !it.IsSecret() {
		it.Entry.Hidden = p.Secrets.Sensitive().Places(d.body)
	}
	if len(it.Feeds) > 0 {
		it.late()
		if it.IsSecret() {
			p.Secrets.AddObject(d.body)
		}
	}
	return d
}

// markApplied makes sure that an apply leaves a trace. The server records no manager for a body that sets no field, such
// as a bare ServiceAccount, and a later kx delete could not tell it from someone else's. An empty map is a field.
func (p *planner) markApplied(it *item, body map[string]any) {
	if p.Named() || slices.ContainsFunc(slices.Collect(maps.Keys(body)), func(key string) bool {
		return key != "apiVersion" && key != "kind" && key != "metadata"
	}) {
		return
	}
	content := fieldpath.Clone(body)
	if it.StripBookkeeping(content); len(content) == 0 {
		fieldpath.Put(body, fieldpath.Path{"metadata", "labels"}, map[string]any{})
	}
}

func (p *planner) decideObject(ctx context.Context, it *item, d desire) error {
	previous := p.previous[it.ID()]
	it.Entry.Preexisting = p.preexisting(it, previous)
	container := p.newContainer(it)
	switch {
	case it.failed():
	case it.Resource == nil:
		p.deferStep(it, d, plan.CheckedNone)
	case it.unreadable != nil:
		it.because("its live state cannot be read yet: %v", it.unreadable)
		p.deferStep(it, d, p.checkLocally(ctx, it, d))
	case container == nil && p.versionPending(it):
		it.because("waits for its CRD to serve %s", it.Resource.Version)
		p.deferStep(it, d, p.checkLocally(ctx, it, d))
	case p.restoring && p.isIrreversible(it, d):
		it.Action, it.Checked = plan.Unchanged, plan.CheckedNone
		it.Entry.UID, it.Entry.Digest, it.Entry.Owned = previous.UID, previous.Digest, previous.Owned
	case it.Live == nil && p.expired(it, d, previous):
		it.Action, it.Checked, it.Dormant, it.Entry.Finished = plan.Unchanged, plan.CheckedNone, true, true
		it.Entry.UID, it.Entry.Digest, it.Entry.Owned = previous.UID, previous.Digest, previous.Owned
		it.because("it completed and then expired")
	case it.Live == nil || it.Live.Terminating() || container != nil:
		return p.decideCreate(ctx, it, d, container)
	default:
		return p.decideExisting(ctx, it, d, previous)
	}
	return nil
}

func (p *planner) deferStep(it *item, d desire, checked string) {
	it.Action, it.Checked = plan.Deferred, checked
	it.late()
	if it.Live == nil && !it.Unreadable {
		p.describeCreation(it, d, nil)
	}
}

// preexisting reports a Namespace or CRD that this installation did not make.
func (p *planner) preexisting(it *item, previous installation.Entry) bool {
	if !it.IsContainer() || it.Live == nil || it.Live.Terminating() {
		return false
	}
	if previous.Kind == "" {
		// The inventory's own namespace is the one object that is written before it is recorded.
		return it.Step != p.Home() || !p.IsMember(it.Live) || p.InventoryVersion != ""
	}
	return previous.Preexisting || previous.UID != it.Live.UID() && !p.IsMember(it.Live)
}

// containers returns the steps of the object's Namespace and CRD, where those are in the input.
func (p *planner) containers(it *item) []*item {
	var containers []*item
	namespace := p.graph.Find(object.ID{Kind: "Namespace", Name: it.Ref.Namespace}, "")
	for _, node := range []*graph.Node{namespace, it.node.Definition} {
		if node != nil && node.Object != nil {
			containers = append(containers, p.items[node.Index])
		}
	}
	return containers
}

// newContainer returns the object's Namespace or CRD if this run makes that anew, so that the server cannot judge the
// object yet.
func (p *planner) newContainer(it *item) *item {
	for _, container := range p.containers(it) {
		waits := it.node.Awaits(container.node)
		if !waits && container.observed == nil {
			it.fail("dependency-cycle", nil, "it needs %s, which a declared dependency orders after it; move that to an earlier source", container.Ref)
		}
		if waits && (container.Live == nil || container.Live.Terminating() || container.Action == plan.Replace) {
			return container
		}
	}
	return nil
}

// versionPending reports whether only the CRD in the input, not the live one, serves the object's version.
func (p *planner) versionPending(it *item) bool {
	if it.node.Definition == nil || p.API.Find(it.Ref.APIVersion, it.Ref.Kind) != nil {
		return false
	}
	return !slices.ContainsFunc(kube.Defined(p.items[it.node.Definition.Index].observed), func(r *kube.Resource) bool {
		return r.Version == it.Resource.Version
	})
}

func (p *planner) expired(it *item, d desire, previous installation.Entry) bool {
	if !it.IsJob() || it.IsHook || !plan.Expires(d.encoded) || previous.Digest != it.Digest(d.encoded) || len(d.unknown) > 0 {
		return false
	}
	if !previous.Finished {
		it.because("it is gone and kx did not see it complete, so it runs again")
	}
	return previous.Finished && it.Options.Replace != annotation.ReplaceAlways
}

func (p *planner) decideCreate(ctx context.Context, it *item, d desire, container *item) error {
	it.Action = plan.Create
	var result object.JSON
	switch {
	case it.Live.Terminating():
		it.because("it is being deleted, and is created again once it is gone")
		fallthrough
	case container != nil || p.offline():
		if container != nil && it.Live != nil {
			it.because("it goes with %s", container.Ref)
		}
		if it.Checked = p.checkLocally(ctx, it, d); it.Ref.Namespace != "" && !p.namespaceInInput(it) &&
			!p.namespaceExists(ctx, it.Ref.Namespace) {
			p.missingNamespace(it)
		}
	default:
		var refusal error
		if result, refusal = p.dryRun(ctx, it, d.encoded, false); refusal == nil {
			refusal = p.checkStored(ctx, it, d.body, result.Map())
		}
		if refusal != nil {
			if err := p.refused(ctx, it, d, refusal); err != nil {
				return err
			}
		} else {
			p.accepted(ctx, it, d)
		}
	}
	p.describeCreation(it, d, result)
	return nil
}

func (p *planner) namespaceInInput(it *item) bool {
	return slices.ContainsFunc(p.containers(it), func(container *item) bool { return container.IsNamespace() })
}

// missingNamespace defers an object whose namespace a declared dependency may make, and refuses any other.
func (p *planner) missingNamespace(it *item) {
	for _, edge := range it.node.After {
		if edge.Declared && mayInstall(edge.To) && p.items[edge.To.Index].changing {
			it.Action = plan.Deferred
			it.because("waits for namespace %s, after %s", it.Ref.Namespace, edge.To)
			it.late()
			return
		}
	}
	it.fail("missing-namespace", fieldpath.Path{"metadata", "namespace"},
		"namespace %q is neither in the cluster nor in the input; add a Namespace object for it", it.Ref.Namespace)
}

func (p *planner) decideExisting(ctx context.Context, it *item, d desire, previous installation.Entry) error {
	it.Entry.UID = it.Live.UID()
	if it.Options.Replace == annotation.ReplaceAlways && !it.kept() {
		if p.takeOver(it) {
			return p.decideReplace(ctx, it, d, cmp.Or(it.Reason, "kx/replace is always"))
		}
		return nil
	}
	// The body is the one last applied, and every value that it set still stands: a dry run could say nothing else.
	if !p.Options.NoFastPath && len(d.unknown) == 0 && previous.UID == it.Live.UID() &&
		previous.Digest == it.Digest(d.encoded) && previous.Owned == it.OwnedDigest(it.Live) && it.HasUnhashedValues(d.body) {
		it.Action, it.Checked = plan.Unchanged, plan.CheckedServer
		it.Entry.Digest, it.Entry.Owned = previous.Digest, previous.Owned
	} else if p.takeOver(it) {
		if err := p.compare(ctx, it, d); err != nil {
			return err
		}
	}
	if it.Action == plan.Unchanged {
		it.NoteCompletion(it.Live)
		p.foreseeUnchanged(ctx, it)
	}
	if it.Action != plan.Replace && ssa.EditedByHand(it.Live) {
		if edits := ssa.ManualEdits(it.Live.Map()); len(edits) > 0 {
			it.warn("manual-edit", "fields set by hand stay as they are, since the manifest lacks them: %s", phrase.Some(edits))
		}
	}
	return nil
}

var partOfPath = fieldpath.Path{"metadata", "labels", installation.PartOfLabel}
