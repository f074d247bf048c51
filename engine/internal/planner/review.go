package planner

import "context"

// review adds what a reviewer needs to know to a plan whose steps are all decided.
func (p *planner) review(ctx context.Context) {
	p.checkDefinitionUpgrades(ctx)
}
