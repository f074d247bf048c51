package planner

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// charts returns the steps of each chart, by source.
func (o *observation) charts() map[string][]*item {
	charts := map[string][]*item{}
	for _, it := range o.items {
		if it.Role == plan.RoleObject && (it.IsHook || o.bundle.Charts[it.Entry.Source]) && !it.failed() {
			charts[it.Entry.Source] = append(charts[it.Entry.Source], it)
		}
	}
	return charts
}

// operationOn says what the run does to a chart.
func (o *observation) operationOn(source string, members []*item) string {
	if operation := o.operations[source]; operation == annotation.Rollback || operation == annotation.Delete {
		return operation
	}
	evidence := make([]hook.Member, len(members))
	for i, it := range members {
		previous := o.previous[it.ID()]
		// What an uninstall leaves behind does not make the chart installed.
		outlives := it.IsContainer() && previous.UID == "" || previous.Kept || it.MarkedKeep(it.Live) && !previous.Exists() && o.Owner(it.Live) == ""
		evidence[i] = hook.Member{IsHook: it.IsHook, State: hook.StateOf(previous), Installing: previous.Installing, Exists: it.Live != nil && !outlives}
	}
	return hook.OperationOn(evidence)
}

// correctedOperations returns the operations that the live objects show, and whether the steps were made for others.
func (o *observation) correctedOperations() (actual map[string]string, differs bool) {
	actual = maps.Clone(o.operations)
	for source, members := range o.charts() {
		if expected, ordersHooks := actual[source]; ordersHooks {
			actual[source] = o.operationOn(source, members)
			differs = differs || actual[source] != expected
		}
	}
	return actual, differs
}

// chartHooks decides the hooks of one chart, once its other objects are decided.
type chartHooks struct {
	*decisions
	source, operation string
	members           []*item
}

func (d *decisions) decideHooks(ctx context.Context) error {
	charts := d.charts()
	for _, source := range slices.Sorted(maps.Keys(charts)) {
		chart := chartHooks{d, source, d.operationOn(source, charts[source]), charts[source]}
		if err := chart.decide(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c chartHooks) decide(ctx context.Context) error {
	var hooks []*decision
	for _, it := range c.members {
		if it.IsHook {
			hooks = append(hooks, c.begin(ctx, it))
		}
	}
	if len(hooks) == 0 {
		return nil
	}
	situation := hook.Situation{Operation: c.operation, ChartChanges: c.changes(ctx, hooks), OnlyAdopts: c.onlyAdopts(), Disabled: c.Options.NoHooks}
	for _, h := range hooks {
		previous := c.previous[h.ID()]
		situation.Hook, situation.State = h.Options.Hook, c.stateOf(ctx, h.item)
		situation.Lost = hook.Lasting(previous) && h.Live == nil && h.unreadable == nil && !h.Repeat
		action, reason := hook.Decide(situation)
		if c.operation == annotation.Delete {
			action, reason = c.decideDeleteHook(h.item)
		}
		if err := c.take(ctx, h, action, reason); err != nil {
			return err
		}
		h.Entry.Hook, h.Entry.Lasting = string(action.Next(situation.State)), situation.Hook.Lasts()
		h.Entry.Installing = action == hook.Run && c.operation == annotation.Install
		h.Entry.Digest, h.changing = h.Digest(h.wanted.encoded), h.Writes()
		if c.carried[h.ID()] {
			// Which of several hooks of one name has the step depends on the operation, and must not count as a change.
			h.Entry.Digest = cmp.Or(previous.Digest, h.Entry.Digest)
		}
		switch {
		case h.Repeat:
			h.Entry = installation.Entry{Source: c.source}
		case h.IsDeleteHook():
			h.leaveInstallation(previous)
		}
	}
	return nil
}

// decideDeleteHook runs a hook of a chart that is uninstalled, unless the software is still in use under another owner.
func (c chartHooks) decideDeleteHook(it *item) (hook.Action, string) {
	moved := slices.IndexFunc(c.leaving, func(member *item) bool {
		if member.Entry.Source != c.source || member.Live == nil || member.IsContainer() || member.Entry.Kept || annotation.HookOf(member.Live) != nil {
			return false
		}
		_, takenOver := ownership.TakenOverBy(member.Live)
		return takenOver || c.Owner(member.Live) != ""
	})
	switch {
	case moved >= 0:
		return hook.Leave, "not run, since " + c.leaving[moved].Ref.String() + " of its chart has another owner now"
	case it.BeforeRemovals && slices.Contains(c.stored.Uninstalling, c.source):
		return hook.Leave, "it ran when an earlier run began to remove the chart"
	case !c.Named() && !slices.ContainsFunc(c.leaving, func(member *item) bool { return member.Entry.Source == c.source && member.Live != nil }):
		return hook.Leave, "not run, since the chart is not installed"
	}
	return hook.Run, "a Helm delete hook"
}

// leaveInstallation makes a delete hook no member: as under Helm, what its policy leaves behind is nobody's. One that was
// a member as an install hook keeps its entry until it has been written.
func (d *decision) leaveInstallation(previous installation.Entry) {
	d.Entry = installation.Entry{Source: d.Entry.Source}
	if d.Writes() && previous.Exists() {
		d.Entry = previous
	}
	body := object.JSON(d.Body).Map()
	fieldpath.Remove(body, partOfPath)
	d.Body = []byte(object.Encode(body))
	d.Diff = slices.DeleteFunc(d.Diff, func(change diff.Field) bool { return change.Path == partOfPath.String() })
}

// take plans what the state machine has decided.
func (c chartHooks) take(ctx context.Context, h *decision, action hook.Action, reason string) error {
	h.because("%s", reason)
	previous := c.previous[h.ID()]
	switch action {
	case hook.Run:
		return c.run(ctx, h)
	case hook.Restore:
		return h.decideObject(ctx)
	case hook.Abandon:
		if c.IsMember(h.Live) && !h.Repeat {
			abandoned := &item{Step: plan.RemovalOf(previous, c.API, c.Installation.Namespace)}
			abandoned.Live, abandoned.Reason, abandoned.Entry.UID = h.Live, reason, h.Live.UID()
			c.abandoned = append(c.abandoned, abandoned)
		}
	default:
		h.Entry.UID = previous.UID
	}
	h.Action, h.Checked, h.Dormant = plan.Unchanged, plan.CheckedNone, action != hook.Await || h.Repeat
	return nil
}

// run plans a hook that is due. One that the deletion rules protect, such as a claim, is updated in place.
func (c chartHooks) run(ctx context.Context, h *decision) error {
	replaces := hook.Replaces(h.Options.Hook) &&
		c.screen.Screen(guard.Request{Step: h.Step, Cause: guard.Replacement, Live: h.Live}).Outcome == guard.Delete
	switch {
	case h.Repeat:
		// The server cannot judge it against an object that an earlier step has yet to write.
		h.Action, h.Checked = plan.Update, h.checkLocally(ctx)
		if replaces {
			h.Action = plan.Replace
		}
		if h.Resource == nil {
			h.late()
		}
		h.describeCreation(nil)
		return nil
	case !replaces || h.Live == nil || h.Live.Terminating() || h.newContainer() != nil:
		return h.decideObject(ctx)
	// Helm leaves a release's hooks behind, and they came along when the chart was adopted.
	case c.previous[h.ID()].Exists() && annotation.HookOf(h.Live) != nil && h.Live.Label(installation.PartOfLabel) == "", h.takeOver():
		return h.decideReplace(ctx, h.Reason)
	}
	return nil
}

func (c chartHooks) stateOf(ctx context.Context, it *item) hook.State {
	previous := c.previous[it.ID()]
	state := hook.StateOf(previous)
	if previous.Kept {
		return hook.NotRun
	} else if state != hook.Running || it.unreadable != nil {
		return state
	}
	if it.Live.UID() != previous.UID {
		return state.Observed(false, readiness.Unknown)
	}
	return state.Observed(true, readiness.Judge(ctx, c.Server, it.Live, it.Options, c.healthRules()).State)
}

// changes reports whether Helm's user would have had a reason to run the operation. Without one no hook is due, so that a
// chart with hooks can plan as unchanged.
func (c chartHooks) changes(ctx context.Context, hooks []*decision) bool {
	prunes := !c.Options.NoPrune && slices.ContainsFunc(c.leaving, func(it *item) bool {
		return it.Entry.Source == c.source && it.Live != nil && !it.Entry.Kept
	})
	writes := slices.ContainsFunc(c.members, func(it *item) bool { return !it.IsHook && it.Writes() })
	switch {
	case prunes || writes:
		return true
	case !c.Named():
		return len(hooks) == len(c.members)
	case c.Mode != plan.ModeApply:
		return false
	}
	return slices.ContainsFunc(hooks, func(h *decision) bool { return h.Options.Hook.RunsOn(c.operation) && c.hookChanged(ctx, h) })
}

// hookChanged reports whether a hook differs from what the last run had. The inventory has a digest of one hook for each
// name, with no secret value in it. What that cannot tell, the live object or the current revision does.
func (c chartHooks) hookChanged(ctx context.Context, h *decision) bool {
	previous := c.previous[h.ID()]
	sharesName := c.carried[h.ID()]
	switch {
	case !previous.Exists(), !sharesName && previous.Digest != h.Digest(h.wanted.encoded):
		return true
	case !sharesName && !h.HasUnhashed(h.wanted.body):
		return false
	}
	stored := c.currentHooks()[h.ID()]
	if len(stored) == 0 || len(h.Feeds) > 0 {
		return !sharesName && h.Live != nil && !h.HasUnhashedValues(h.wanted.body)
	}
	return !slices.ContainsFunc(stored, func(o *manifest.Object) bool {
		body := o.Map()
		c.bodies.Finish(ctx, h.Subject(), body)
		return bytes.Equal(object.Encode(body), h.wanted.encoded)
	})
}

// readCurrentHooks returns the hooks of the current revision, by identity. It is empty where there is none to read.
func (o *observation) readCurrentHooks(ctx context.Context) map[object.ID][]*manifest.Object {
	hooks := map[object.ID][]*manifest.Object{}
	if o.stored.Current() == nil {
		return hooks
	}
	if restored, err := o.restoreSources(ctx, o.stored.Current(), o.stored.SourceNames()); err == nil {
		for _, stored := range slices.Concat(restored.Objects, restored.Reserve) {
			if _, isHook := stored.Annotation(annotation.HookKey); isHook {
				id := o.whole.Settle(stored.ID(), "")
				hooks[id] = append(hooks[id], stored)
			}
		}
	}
	return hooks
}

// onlyAdopts reports whether a chart joins the installation as it stands, but for its objects' labels and annotations.
func (c chartHooks) onlyAdopts() bool {
	isContent := func(change diff.Field) bool { return !strings.HasPrefix(change.Path, "metadata.") }
	return c.operation == annotation.Upgrade && c.Named() && c.Options.Adopt && !slices.ContainsFunc(c.members, func(it *item) bool {
		return c.previous[it.ID()].Exists() || !it.IsHook && it.Writes() && (it.Action != plan.Update || slices.ContainsFunc(it.Diff, isContent))
	})
}
