package engine

import "github.com/kx-engine/kx/engine/internal/change/rights"

// RBAC returns, as YAML, the least ClusterRole and Roles with which a user can make this plan and apply it. It fails for a
// plan that only compares two inputs.
func (p *Plan) RBAC() ([]byte, error) {
	if !p.valid() {
		return nil, errNoPlan
	}
	return rights.Manifests(p.plan), nil
}
