package ssa

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// A field manager is known only by the name that its client gave.
var (
	// manualManagers change single fields.
	manualManagers = []string{"kubectl-edit", "kubectl-patch", "kubectl-label", "kubectl-annotate", "kubectl-set"}
	// kubectlManagers write whole objects.
	kubectlManagers = []string{
		"kubectl", "kubectl-client-side-apply", "kubectl-last-applied", "kubectl-create", "kubectl-replace", "kubectl-run",
		"kubectl-expose", "kubectl-autoscale", "before-first-apply",
	}
	// markingTools label or annotate what they manage, so kx refuses their objects without --adopt.
	markingTools = regexp.MustCompile(`^(helm\d?(\.exe)?|helm-controller|kustomize-controller|argocd(-application)?-controller|kapp)$`)
	// silentTools leave no such mark. They also patch single fields of objects that are not theirs.
	silentTools = regexp.MustCompile(`(?i)^(pulumi|terraform|hashicorp$|opentofu)`)
)

// Adoption says whose fields, beside kubectl's, may pass to kx.
type Adoption struct {
	// Allowed is --adopt.
	Allowed bool
	// Marked is true where the object bears the mark of another tool.
	Marked bool
}

// succession sorts the managers of a live object. All the fields of a predecessor pass to kx, which happens when kx takes
// the object over. Later on, a sharer only gives up the fields that kx owns too.
func succession(live map[string]any, adoption Adoption) (predecessors, sharers []string) {
	first := !slices.ContainsFunc(entries(live), entry.isOurs)
	for _, e := range entries(live) {
		name := e.manager()
		if e.isOurs() || !e.isDirect() || slices.Contains(predecessors, name) || slices.Contains(sharers, name) {
			continue
		}
		// kubectl and Helm can be made to use any name, but each leaves an annotation.
		wrote := func(key string) bool {
			field, _ := e.set().At(live, fieldpath.Path{"metadata", "annotations", key})
			return field != nil && !slices.Contains(manualManagers, name)
		}
		writesWhole := slices.Contains(kubectlManagers, name) || adoption.Allowed && silentTools.MatchString(name)
		adopted := adoption.Allowed && adoption.Marked && (markingTools.MatchString(name) || wrote("meta.helm.sh/release-name"))
		adopted = adopted || adoption.Allowed && strings.HasPrefix(name, "helm") && markingTools.MatchString(name) && unmarkedByHelm(live)
		switch {
		// kx's own patches are recorded apart from its applies.
		case name == kube.Manager, adopted, first && (writesWhole || wrote(annotation.LastAppliedKey)):
			predecessors = append(predecessors, name)
		case writesWhole:
			sharers = append(sharers, name)
		}
	}
	return predecessors, sharers
}

// unmarkedByHelm reports whether an object is of a sort that Helm installs without its marks: a CRD or a hook.
func unmarkedByHelm(live map[string]any) bool {
	_, isHook := fieldpath.Get(live, fieldpath.Path{"metadata", "annotations", "helm.sh/hook"})
	return isHook || live["kind"] == "CustomResourceDefinition"
}

// Unadopted names the tools whose fields would pass to kx with --adopt, and do not.
func (h *Handover) Unadopted() (managers []string) {
	if slices.ContainsFunc(entries(h.live), entry.isOurs) {
		return nil
	}
	for _, e := range entries(h.live) {
		if e.isDirect() && silentTools.MatchString(e.manager()) && !slices.Contains(h.Predecessors, e.manager()) {
			managers = append(managers, e.manager())
		}
	}
	return managers
}

// inherited returns the fields of kx and of its predecessors.
func (h *Handover) inherited() *Set {
	return owned(h.live, func(e entry) bool { return e.isOurs() || e.isOneOf(h.Predecessors) })
}

func (h *Handover) willOwn(path fieldpath.Path) bool {
	field, _ := h.inherited().At(h.live, path)
	return field != nil
}

// managersOf names the managers, other than kx and its predecessors, that own a live field or a part of it.
func (h *Handover) managersOf(path fieldpath.Path) (managers []string) {
	for _, e := range entries(h.live) {
		if e.isOurs() || e.isOneOf(h.Predecessors) || e.isOneOf(h.sharers) && h.willOwn(path) || slices.Contains(managers, e.manager()) {
			continue
		}
		if field, atomic := e.set().At(h.live, path); field != nil || atomic {
			managers = append(managers, e.manager())
		}
	}
	return managers
}
