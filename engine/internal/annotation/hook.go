package annotation

import (
	"slices"
	"strconv"
	"strings"
)

// Hook is a Helm install or upgrade hook.
type Hook struct {
	events, deletePolicies []string
	Weight                 int
}

func parseHook(annotations map[string]string) *Hook {
	words := func(key string) []string {
		return strings.Fields(strings.ToLower(strings.ReplaceAll(annotations[key], ",", " ")))
	}
	hook := &Hook{events: words("helm.sh/hook"), deletePolicies: words("helm.sh/hook-delete-policy")}
	if !hook.RunsOn("install") && !hook.RunsOn("upgrade") {
		return nil
	}
	// Helm reads a weight that is no number as 0.
	hook.Weight, _ = strconv.Atoi(strings.TrimSpace(annotations["helm.sh/hook-weight"]))
	return hook
}

// RunsOn reports whether the hook belongs to "install" or to "upgrade".
func (h *Hook) RunsOn(operation string) bool {
	return slices.Contains(h.events, "pre-"+operation) || slices.Contains(h.events, "post-"+operation)
}

// Pre reports whether the hook goes before the rest of its chart. One that is both goes before.
func (h *Hook) Pre() bool {
	return slices.Contains(h.events, "pre-install") || slices.Contains(h.events, "pre-upgrade")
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
