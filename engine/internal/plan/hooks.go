package plan

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/inventory"
)

// decideHooks runs a chart's hooks when it is installed or changed, as Helm would on install or upgrade, and otherwise
// leaves them alone, so that a chart with hooks can plan as unchanged.
func (p *planner) decideHooks(ctx context.Context) error {
	charts := map[string][]*item{}
	for _, it := range p.items {
		if it.Role == RoleObject && p.bundle.Charts[it.node.Object.Source()] && !it.failed() {
			charts[it.node.Object.Source()] = append(charts[it.node.Object.Source()], it)
		}
	}
	for _, members := range charts {
		if err := p.decideChartHooks(ctx, members); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) decideChartHooks(ctx context.Context, members []*item) error {
	operation, changed := "install", false
	desires := map[*item]desire{}
	for _, it := range members {
		previous := p.previous[it.ID()]
		if it.IsHook {
			desires[it] = p.desire(ctx, it)
			changed = changed || p.Named() && previous.Digest != inventory.Digest(desires[it].encoded)
		} else {
			changed = changed || it.Writes()
		}
		if !it.IsHook && !it.IsContainer() && it.Live != nil || it.IsHook && previous.Finished {
			operation = "upgrade"
		}
	}
	changed = changed || !p.Named() && !slices.ContainsFunc(members, func(it *item) bool { return !it.IsHook })
	for _, it := range members {
		if !it.IsHook {
			continue
		}
		previous := p.previous[it.ID()]
		// A hook's entry has a digest only once a run with it has succeeded.
		interrupted := previous.Kind != "" && previous.Digest == ""
		if !interrupted && (!changed || !it.Options.Hook.RunsOn(operation)) {
			it.Action, it.Checked, it.Reason, it.Dormant = Unchanged, CheckedNone, "a hook that is not due", true
			it.Entry.UID, it.Entry.Digest, it.Entry.Finished = previous.UID, inventory.Digest(desires[it].encoded), previous.Finished
			continue
		}
		if err := p.decideDueHook(ctx, it, desires[it], operation); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) decideDueHook(ctx context.Context, it *item, d desire, operation string) error {
	defer func() { it.changing = it.Writes() }()
	it.because("a Helm %s hook", operation)
	exists := it.Live != nil && !it.Live.Terminating() && p.newContainer(it) == nil
	// A Job or Pod runs again only as a new object, whatever its policy.
	runs := it.IsJob() || it.Group == "" && it.Ref.Kind == "Pod"
	if exists && (it.Options.Hook.DeleteBefore() || runs) && !it.kept() {
		if !p.takeOver(it) {
			return nil
		}
		return p.decideReplace(ctx, it, d, it.Reason)
	}
	return p.decideObject(ctx, it, d)
}
