package review

import "github.com/kx-engine/kx/engine/internal/change/plan"

// Stages returns, for each step of a plan, the length of the longest chain of objects that it waits for.
func Stages(p *plan.Plan) map[*plan.Step]int {
	stages := make(map[*plan.Step]int, len(p.Steps))
	for _, step := range p.Steps {
		for _, edge := range step.After {
			earlier := p.Steps[edge.Step]
			stage := stages[earlier]
			if earlier.Action != "" { // a group of objects is no stage of its own
				stage++
			}
			stages[step] = max(stages[step], stage)
		}
	}
	return stages
}
