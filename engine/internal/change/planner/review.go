package planner

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/change/risk"
)

// review adds what a reviewer needs to know to a plan whose steps are all decided.
func (p *planner) review(ctx context.Context) {
	p.checkDefinitionUpgrades(ctx)
	p.Risks = risk.Assess(p.Plan)
}
