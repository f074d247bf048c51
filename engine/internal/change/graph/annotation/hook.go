package annotation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/internal/object"
)

// HookKey makes an object of a chart a hook, and lists the events at which it runs.
const HookKey = "helm.sh/hook"

// The operations on a chart.
const (
	Install  = "install"
	Upgrade  = "upgrade"
	Rollback = "rollback"
	Delete   = "delete"
)

// Hook is an object that Helm creates before or after the rest of its chart.
type Hook struct {
	events, deletePolicies []string
	Weight                 int
	// Runs is true for a Job or a Pod: Helm waits for those to finish, and for no other kind.
	Runs bool
}

// HookOf returns what an object's annotations say of it as a hook, or nil if it is none.
func HookOf(obj []byte) *Hook { return parseHook(Of(obj)) }

func parseHook(annotations map[string]string) *Hook {
	events, isHook := annotations[HookKey]
	if !isHook {
		return nil
	}
	hook := &Hook{events: words(strings.ToLower(events)), deletePolicies: words(strings.ToLower(annotations["helm.sh/hook-delete-policy"]))}
	// Helm reads a weight that is no number as 0.
	hook.Weight, _ = strconv.Atoi(strings.TrimSpace(annotations["helm.sh/hook-weight"]))
	return hook
}

// ForKind settles the options that depend on whether the object counts as a hook, and on its kind.
func (o Options) ForKind(id object.ID, isHook bool) Options {
	if !isHook || o.Hook == nil {
		o.Hook = nil
		return o
	}
	o.Hook = new(*o.Hook)
	o.Hook.Runs = id.Group == "batch" && id.Kind == "Job" || id.Group == "" && id.Kind == "Pod"
	o.NoWait = o.NoWait || !o.Hook.Runs && len(o.WaitFor) == 0
	return o
}

// Events lists when the hook runs, for messages.
func (h *Hook) Events() string { return strings.Join(h.events, ",") }

// RunsOn reports whether the hook belongs to one of the operations.
func (h *Hook) RunsOn(operations ...string) bool {
	return slices.ContainsFunc(operations, func(operation string) bool { return h.Pre(operation) || h.Post(operation) })
}

// IsTest reports whether the hook is part of its chart's tests. Helm still accepts the earlier name test-success.
func (h *Hook) IsTest() bool {
	return slices.Contains(h.events, "test") || slices.Contains(h.events, "test-success")
}

// Pre reports whether an operation runs the hook before the rest of its chart.
func (h *Hook) Pre(operation string) bool { return slices.Contains(h.events, "pre-"+operation) }

// Post reports whether an operation runs the hook after the rest of its chart.
func (h *Hook) Post(operation string) bool { return slices.Contains(h.events, "post-"+operation) }

// DeleteBefore reports whether an earlier copy is deleted before the hook runs, which is Helm's default.
func (h *Hook) DeleteBefore() bool {
	return len(h.deletePolicies) == 0 || slices.Contains(h.deletePolicies, "before-hook-creation")
}

// DeleteAfter reports whether the hook is deleted once it has succeeded, or once it has failed.
func (h *Hook) DeleteAfter(succeeded bool) bool {
	if succeeded {
		return slices.Contains(h.deletePolicies, "hook-succeeded")
	}
	return slices.Contains(h.deletePolicies, "hook-failed")
}

// Lasts reports whether the hook is meant to stay in the cluster once it has run.
func (h *Hook) Lasts() bool { return !h.Runs && !h.DeleteAfter(true) }

// KeptByKx is Kept without the other tools' annotations.
func KeptByKx(annotations map[string]string) bool {
	_, set := annotations[KeepKey]
	return set && Kept(annotations)
}
