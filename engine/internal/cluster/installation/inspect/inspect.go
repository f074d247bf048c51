// Package inspect reads an installation as it stands: its health, its history and its drift. It plans and writes nothing.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Cluster is a surveyed cluster.
type Cluster struct {
	Client kube.Reader
	API    *kube.API
}

// Installation is an opened installation.
type Installation struct {
	Cluster
	installation.Ref
	installation.Record
	// Selection says which sources to report on.
	installation.Selection
	// input has the installation's name and environment, and collects the values to mask.
	input *pipeline.Bundle
}

// Open reads the inventory of the installation that a bundle names.
func Open(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, ref installation.Ref, selection installation.Selection) (*Installation, error) {
	inventory, err := installation.Open(ctx, cluster.Client, ref)
	if err != nil {
		return nil, err
	}
	input := *bundle
	input.Namespace = ref.Namespace
	opened := &Installation{cluster, ref, inventory.Record, selection, &input}
	return opened, cmp.Or(inventory.CheckEnvironment(ref, cmp.Or(bundle.Environment, inventory.Environment)), selection.Check(inventory.SourceNames()))
}

// OpenOrInfer is Open, but also takes an installation without a name. The bundle's objects are then its members.
func OpenOrInfer(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, ref installation.Ref, selection installation.Selection) (*Installation, error) {
	if ref.Name != "" {
		return Open(ctx, cluster, bundle, ref, selection)
	}
	g, findings := graph.Build(graph.Input{
		Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: ref.Namespace, Scope: cluster.API.Scope,
	})
	return &Installation{cluster, ref, installation.Record{Entries: plan.EntriesOf(g)}, selection, bundle}, cmp.Or(findings.Err(), selection.Check(bundle.SourceNames()))
}

// Secrets has the values to mask, of all that has been read so far.
func (i *Installation) Secrets() *secret.Set { return i.input.Secrets }

// member is an entry of the inventory with its live object.
type member struct {
	*plan.Step
	// unreadable is why kx does not know whether the object exists.
	unreadable error
}

// read returns the live state of some entries, in their order.
func (i *Installation) read(ctx context.Context, entries []installation.Entry) ([]member, error) {
	members := make([]member, len(entries))
	reads := make([]*kube.Read, len(entries))
	for n, entry := range entries {
		members[n].Step = plan.RemovalOf(entry, i.API, i.Namespace)
		if members[n].Resource != nil {
			reads[n] = &kube.Read{Target: members[n].Target(), Labelled: i.Name != "" && entry.UID != "" && !entry.IsDependent()}
		} else if i.API.GroupFailed(members[n].Group) {
			members[n].unreadable = errors.New("discovery of its group failed")
		}
	}
	kube.ReadAll(ctx, i.Client, i.Selector(), slices.DeleteFunc(slices.Clone(reads), func(read *kube.Read) bool { return read == nil }))
	for n, read := range reads {
		if read == nil {
			continue
		}
		m := &members[n]
		if read.Err != nil && !apierrors.IsForbidden(read.Err) && !plan.BackendDown(m.Resource, read.Err) {
			return nil, fmt.Errorf("reading %s: %w", m.Ref, read.Err)
		}
		m.Live, m.unreadable = read.Live, read.Err
		if m.IsSecret() && m.Live != nil {
			i.input.Secrets.AddObject(m.Live.Map())
		}
	}
	return members, nil
}

// History returns the revisions, the oldest first. With a selection it returns those that changed a selected source or its
// state, and gives each the status of those sources.
func (i *Installation) History(ctx context.Context) (revisions []installation.Revision) {
	i.noteDeadRun(ctx)
	if !i.Partial() {
		return i.Revisions
	}
	var before []installation.SourceState
	for _, revision := range i.Revisions {
		listsSources := len(revision.Sources) > 0
		revision.Sources = slices.DeleteFunc(slices.Clone(revision.Sources), func(s installation.SourceState) bool { return !i.Selects(s.Name) })
		if len(revision.Sources) > 0 {
			revision.Status = installation.Succeeded
		}
		for _, source := range revision.Sources {
			if source.Status != installation.Succeeded {
				revision.Status = source.Status
			}
		}
		if !listsSources || !slices.Equal(before, revision.Sources) {
			revisions = append(revisions, revision)
		}
		before = revision.Sources
	}
	return revisions
}

// noteDeadRun marks the current revision as interrupted if nobody is at work on it.
func (i *Installation) noteDeadRun(ctx context.Context) {
	if current := i.Current(); current != nil && current.Status == installation.Running {
		if attended, err := i.Attended(ctx, i.Client); err == nil && !attended {
			*current = current.Abandoned()
		}
	}
}

func (i *Installation) restore(ctx context.Context, revision *installation.Revision) (*pipeline.Restored, error) {
	content, err := i.Load(ctx, i.Client, revision)
	if err != nil {
		return nil, err
	}
	return pipeline.Restore(content, fmt.Sprintf("revision %d", revision.Number), i.input)
}

// Bundles returns what some revisions hold. An object that one of them cannot give, for want of rights, is left out of
// all, so that it does not read as a difference.
func (i *Installation) Bundles(ctx context.Context, numbers ...int) (bundles []*pipeline.Bundle, _ error) {
	lost := map[object.ID]bool{}
	for _, number := range numbers {
		revision, err := i.Find(number)
		if err != nil {
			return nil, err
		}
		bundle, err := i.restore(ctx, revision)
		if err != nil {
			return nil, err
		}
		for _, o := range bundle.Lost {
			lost[o.Ref.ID()] = true
			bundle.Findings = append(bundle.Findings, o.Finding())
		}
		bundles = append(bundles, bundle.Bundle)
	}
	for _, bundle := range bundles {
		bundle.Objects = slices.DeleteFunc(bundle.Objects, func(o *manifest.Object) bool { return lost[o.ID()] || !i.Selects(o.Source()) })
	}
	return bundles, nil
}

// latest returns the current revision, or an earlier one if its run was killed before it had written it.
func (i *Installation) latest(ctx context.Context) *installation.Revision {
	if current := i.Current(); current == nil || current.Stored {
		return current
	}
	_, revision, _ := i.LoadLatest(ctx, i.Client, i.Record.History) // the caller reads it again, and reports an error
	return revision
}
