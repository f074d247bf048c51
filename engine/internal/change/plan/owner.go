package plan

import (
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
)

// Owner names the other installation or tool that manages a live object, or is empty.
func (p *Plan) Owner(live object.JSON) string {
	switch set := live.Label(installation.PartOfLabel); {
	case p.Named() && set == p.Installation.ID():
		return ""
	case set != "" && ssa.AppliedByKx(live):
		return "another kx installation (" + set + ")"
	case set != "":
		return "another ApplySet (" + set + ")"
	case ssa.AppliedByKx(live) && !p.Named():
		// An earlier run adopted it, and some of the old marks may remain.
		return ""
	}
	for _, mark := range []struct{ owner, value string }{
		{"Flux HelmRelease", live.Label("helm.toolkit.fluxcd.io/name")},
		{"Flux Kustomization", live.Label("kustomize.toolkit.fluxcd.io/name")},
		{"Helm release", live.Annotation("meta.helm.sh/release-name")},
		{"Argo CD application", live.Annotation("argocd.argoproj.io/tracking-id")},
		{"Argo CD application", live.Label("argocd.argoproj.io/instance")},
		{"Argo CD, as manager", live.Query(`metadata.managedFields.#(manager%"argocd-*controller").manager`).Str},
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

// IsMember reports whether a live object carries the installation's label, put there by kx.
func (p *Plan) IsMember(live object.JSON) bool {
	return p.Named() && live.Label(installation.PartOfLabel) == p.Installation.ID() && ssa.AppliedByKx(live)
}
