package planner

import (
	"fmt"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
)

// ownerOf is Owner, with another installation's name in place of its ID where the user may see that.
func (p *planner) ownerOf(it *item) string {
	owner := p.Owner(it.Live)
	if other := p.others[it.Live.Label(installation.PartOfLabel)]; owner != "" && other.Name != "" {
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
	case !ssa.AppliedByKx(it.Live) && !ssa.OnlyKxWrote(it.Live) || p.Named() && p.previous[it.ID()].Kind == "" && !p.IsMember(it.Live):
		it.because("takes over the existing object")
	}
	return true
}
