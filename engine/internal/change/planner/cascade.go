package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// guardAll says of each deletion and replacement what it takes along, and refuses those that go too far.
func (p *planner) guardAll(ctx context.Context) error {
	var containers, others []*item
	for _, it := range p.items {
		switch {
		case it.Action != plan.Delete && it.Action != plan.Replace || it.Live == nil:
		case it.IsContainer():
			containers = append(containers, it)
		default:
			others = append(others, it)
		}
	}
	needed := map[*item]string{}
	for _, it := range containers {
		if it.Action == plan.Delete {
			needed[it] = p.stillNeeded(it)
		}
	}
	containers = slices.DeleteFunc(containers, func(it *item) bool {
		switch {
		case needed[it] != "":
			it.warn("not-removed", "it is no longer in the input, but is not pruned while it holds %s", needed[it])
			p.Retained = append(p.Retained, it.Entry)
			it.Action, it.Reason, it.Entry = plan.Unchanged, "not pruned: it holds "+needed[it], installation.Entry{}
		case it.Action == plan.Replace && it.Step == p.Home():
			it.fail("cascade", nil, "it holds the inventory, so kx cannot replace it")
		default:
			return false
		}
		return true
	})

	items := slices.Concat(containers, others)
	inspector, fallouts := guard.New(p.Plan, p.Server, p.API), make([]guard.Fallout, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers())
	for i, it := range items {
		group.Go(func() (err error) {
			if !it.Live.Terminating() {
				fallouts[i], err = inspector.Inspect(ctx, it.Step, it.Live, object.JSON(it.Body))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("looking at what the deletions would take along: %w", err)
	}
	for i, it := range items {
		p.judgeFallout(it, fallouts[i])
	}
	return nil
}

func (p *planner) judgeFallout(it *item, fallout guard.Fallout) {
	objection := fallout.Objection(p.Options.AllowCascade)
	switch {
	case len(fallout.Kept) > 0 && it.Action == plan.Delete:
		it.warn("not-removed", "it is not deleted: %s", objection)
		p.letGo(it, objection)
		return
	case objection != "":
		it.fail("cascade", nil, "%s", objection)
	case it.IsClaim() && it.Action == plan.Replace && !p.Options.AllowCascade:
		it.fail("cascade", nil, "replacing a claim may destroy its data; pass --allow-cascade to allow that")
	}
	it.TakesAlong, it.Spares = fallout.TakesAlong(), fallout.Spared
	switch {
	case len(it.TakesAlong) > 0:
		it.because("takes along %s", phrase.Some(it.TakesAlong))
	case it.IsNamespace():
		it.because("everything in the namespace goes with it")
	case it.IsDefinition():
		it.because("every object of its kind goes with it")
	}
	if it.IsClaim() {
		it.because("its data may be lost")
	}
	if len(it.Spares) > 0 {
		it.because("leaves %s in place", phrase.Some(it.Spares))
	}
	// Most users may not list every kind, so only those that hold data are worth a word.
	if !it.IsContainer() && slices.Contains(fallout.Unlisted, "persistentvolumeclaims") {
		it.because("kx cannot list claims, so it cannot tell whether it owns any")
	}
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
		if it.Role == plan.RoleObject && !p.Destroy && holds(it.Ref) {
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
