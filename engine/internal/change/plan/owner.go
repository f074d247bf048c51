package plan

import (
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object"
)

// Owner names the other installation or tool that manages a live object, or is empty.
func (p *Plan) Owner(live object.JSON) string {
	switch set := live.Label(installation.PartOfLabel); {
	case p.Named() && set == p.Installation.ID():
		return ""
	case set != "" && ownership.AppliedByKx(live):
		return "another kx installation (" + set + ")"
	case set != "":
		return "another ApplySet (" + set + ")"
	case ownership.AppliedByKx(live) && !p.Named():
		// An earlier run adopted it, and some of the old marks may remain.
		return ""
	}
	if tool, managed := ownership.ManagedBy(live); managed {
		return tool.String()
	}
	return ""
}

// IsMember reports whether a live object carries the installation's label, put there by kx.
func (p *Plan) IsMember(live object.JSON) bool {
	return p.Named() && live.Label(installation.PartOfLabel) == p.Installation.ID() && ownership.AppliedByKx(live)
}
