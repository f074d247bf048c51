package planner

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/guard"
	"github.com/kx-engine/kx/engine/internal/plan"
	"github.com/kx-engine/kx/engine/internal/release"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// guardAll calls out each deletion or replacement of a Namespace, CRD or claim, and refuses those that go too far.
func (p *planner) guardAll(ctx context.Context) error {
	inspector := guard.New(p.Plan, p.Server, p.API)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers())
	needed := map[*item]string{}
	for _, it := range p.items {
		if it.IsContainer() && it.Action == plan.Delete {
			needed[it] = p.stillNeeded(it)
		}
	}
	for _, it := range p.items {
		switch {
		case it.Action != plan.Delete && it.Action != plan.Replace:
		case it.IsClaim():
			it.because("its data may be lost")
			if it.Action == plan.Replace && !p.Options.AllowCascade {
				it.fail("cascade", nil, "replacing a claim may destroy its data; pass --allow-cascade to allow that")
			}
		case needed[it] != "":
			it.warn("not-removed", "it is no longer in the input, but is not pruned while it holds %s", needed[it])
			p.Retained = append(p.Retained, it.Entry)
			it.Action, it.Reason, it.Entry = plan.Unchanged, "not pruned: it holds "+needed[it], release.Entry{}
		case it.Action == plan.Replace && it.Step == p.Home():
			it.fail("cascade", nil, "it holds the inventory, so kx cannot replace it")
		case it.IsContainer():
			group.Go(func() error { return p.guardContainer(ctx, inspector, it) })
		}
	}
	return group.Wait()
}

// stillNeeded names something of the installation that stays, and lives in the container.
func (p *planner) stillNeeded(container *item) string {
	if !p.Destroy && container.Step == p.Home() {
		return "the inventory"
	}
	_, group, _ := strings.Cut(container.Ref.Name, ".")
	kind := container.Live.Query("spec.names.kind").Str
	holds := func(ref object.Ref) bool {
		if container.IsNamespace() {
			return ref.Namespace == container.Ref.Name
		}
		return ref.Kind == kind && ref.ID().Group == group
	}
	for _, it := range p.items {
		if it.Role == plan.RoleObject && holds(it.Ref) {
			return it.Ref.String()
		}
	}
	for _, entry := range p.Retained {
		if holds(entry.Ref()) {
			return entry.Ref().String()
		}
	}
	return ""
}

func (p *planner) guardContainer(ctx context.Context, inspector *guard.Guard, it *item) error {
	if it.Live.Terminating() {
		return nil
	}
	contents, err := inspector.Inspect(ctx, it.Step)
	if err != nil {
		return fmt.Errorf("listing what %s holds: %w", it.Ref, err)
	}
	switch objection := contents.Objection(p.Options.AllowCascade); {
	case len(contents.Kept) > 0 && it.Action == plan.Delete:
		it.warn("not-removed", "it is not deleted: %s", objection)
		p.letGo(it, objection)
	case objection != "":
		it.fail("cascade", nil, "%s", objection)
	case len(contents.Others) > 0:
		it.because("takes along %s", phrase.Some(contents.Others))
	case it.IsNamespace():
		it.because("everything in the namespace goes with it")
	default:
		it.because("every object of its kind goes with it")
	}
	return nil
}
