package annotation

import (
	"slices"
	"strconv"
	"strings"
)

// The operations on a chart.
const (
	Install = "install"
	Upgrade = "upgrade"
)

// Hook is a Helm install or upgrade hook.
type Hook struct {
	events, deletePolicies []string
	Weight                 int
}

func parseHook(annotations map[string]string) *Hook {
	hook := &Hook{
		events:         words(strings.ToLower(annotations["helm.sh/hook"])),
		deletePolicies: words(strings.ToLower(annotations["helm.sh/hook-delete-policy"])),
	}
	if !hook.RunsOn(Install) && !hook.RunsOn(Upgrade) {
		return nil
	}
	// Helm reads a weight that is no number as 0.
	hook.Weight, _ = strconv.Atoi(strings.TrimSpace(annotations["helm.sh/hook-weight"]))
	return hook
}

// RunsOn reports whether the hook belongs to an operation.
func (h *Hook) RunsOn(operation string) bool {
	return slices.Contains(h.events, "pre-"+operation) || slices.Contains(h.events, "post-"+operation)
}

// Pre reports whether the hook goes before the rest of its chart in an operation. One that is both pre and post goes
// before, and one that the operation does not run stands where the other has it.
func (h *Hook) Pre(operation string) bool {
	if h.RunsOn(operation) {
		return slices.Contains(h.events, "pre-"+operation)
	}
	return slices.Contains(h.events, "pre-"+Install) || slices.Contains(h.events, "pre-"+Upgrade)
}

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
