package pipeline

import (
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// withoutUnusedHooks leaves out a chart's hooks for events that Helm no longer has, and its tests unless they are wanted.
func withoutUnusedHooks(objects []*manifest.Object, wantsTests bool) (kept []*manifest.Object, notes manifest.Findings) {
	for _, o := range objects {
		hook := annotation.HookOf(o.JSON())
		if hook == nil || wantsTests && hook.IsTest() || hook.RunsOn(annotation.Install, annotation.Upgrade, annotation.Rollback, annotation.Delete) {
			kept = append(kept, o)
			continue
		}
		notes = append(notes, o.Infof("helm-hook-skipped", nil, "this %s hook is left out; kx runs hooks for install, upgrade, rollback and delete, and tests on request", hook.Events()))
	}
	return kept, notes
}

func isOnlyTest(hook *annotation.Hook) bool {
	return hook.IsTest() && !hook.RunsOn(annotation.Install, annotation.Upgrade, annotation.Rollback, annotation.Delete)
}

// SetHooksAside moves to Reserve the charts' hooks that no install or upgrade runs, and those whose identity an ordinary
// object or another hook has. It moves test hooks to Tests. identify gives an object's identity with its namespace settled.
func (b *Bundle) SetHooksAside(objects []*manifest.Object, identify func(*manifest.Object) object.ID) []*manifest.Object {
	if len(b.Charts) == 0 {
		return objects
	}
	type claim struct {
		source string
		id     object.ID
	}
	// rank says which of several objects with one identity stays.
	const ordinary, installHook, upgradeHook, otherHook = 4, 3, 2, 1
	ranks, best := make([]int, len(objects)), map[claim]int{}
	for i, o := range objects {
		switch hook := annotation.HookOf(o.JSON()); {
		case hook == nil || !b.Charts[o.Source()]:
			ranks[i] = ordinary
		case hook.RunsOn(annotation.Install):
			ranks[i] = installHook
		case hook.RunsOn(annotation.Upgrade):
			ranks[i] = upgradeHook
		default:
			ranks[i] = otherHook
		}
		key := claim{o.Source(), identify(o)}
		best[key] = max(best[key], ranks[i])
	}
	var staying []*manifest.Object
	taken := map[claim]bool{}
	for i, o := range objects {
		key := claim{o.Source(), identify(o)}
		if ranks[i] == otherHook && isOnlyTest(annotation.HookOf(o.JSON())) {
			b.Tests = append(b.Tests, o)
		} else if ranks[i] == otherHook || ranks[i] < best[key] || ranks[i] != ordinary && taken[key] {
			b.Reserve = append(b.Reserve, o)
		} else {
			staying, taken[key] = append(staying, o), true
		}
	}
	return staying
}
