package plan

import (
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/inventory"
)

// Owner names the other installation or tool that manages a live object, or is empty.
func (p *Plan) Owner(live cluster.Object) string {
	switch set := live.Label(inventory.PartOfLabel); {
	case p.Named() && set == p.Installation.ID():
		return ""
	case set != "" && fields.AppliedByKx(live):
		return "another kx installation (" + set + ")"
	case set != "":
		return "another ApplySet (" + set + ")"
	case fields.AppliedByKx(live) && !p.Named():
		// An earlier run adopted it, and some of the old marks may remain.
		return ""
	}
	for _, mark := range []struct{ owner, value string }{
		{"Flux HelmRelease", live.Label("helm.toolkit.fluxcd.io/name")},
		{"Flux Kustomization", live.Label("kustomize.toolkit.fluxcd.io/name")},
		{"Helm release", live.Annotation("meta.helm.sh/release-name")},
		{"Argo CD application", live.Annotation("argocd.argoproj.io/tracking-id")},
		{"Argo CD application", live.Label("argocd.argoproj.io/instance")},
		{"Argo CD, as manager", live.Field(`metadata.managedFields.#(manager%"argocd-*controller").manager`).Str},
		{"kapp app", live.Label("kapp.k14s.io/app")},
		{"inventory", live.Annotation("config.k8s.io/owning-inventory")},
	} {
		if mark.value != "" {
			name, _, _ := strings.Cut(mark.value, ":")
			return fmt.Sprintf("%s %q", mark.owner, name)
		}
	}
	return ""
}

// ownerOf is Owner, with another installation's name in place of its ID where the user may see that.
func (p *planner) ownerOf(it *item) string {
	owner := p.Owner(it.Live)
	if other := p.others[it.Live.Label(inventory.PartOfLabel)]; owner != "" && other.Name != "" {
		return fmt.Sprintf("the kx installation %q (--name %s -n %s)", other.Name, other.Name, other.Namespace)
	}
	return owner
}

// takeOver notes that the live object is not kx's yet, and reports whether kx may take it.
func (p *planner) takeOver(it *item) bool {
	switch owner := p.ownerOf(it); {
	case owner != "" && !p.Options.Adopt:
		it.fail("foreign-object", nil, "it belongs to %s; pass --adopt to take it over", owner)
		return false
	case owner != "":
		it.because("adopts it from %s", owner)
	case !fields.AppliedByKx(it.Live) && !onlyKxWrote(it.Live) || p.Named() && p.previous[it.ID()].Kind == "" && !p.IsMember(it.Live):
		it.because("takes over the existing object")
	}
	return true
}
