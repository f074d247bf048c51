package planner

import (
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
)

// addInherited lets an adoption prune what a Helm release has and its chart no longer does. Those objects leave as members
// would, under the same deletion rules.
func (s *selection) addInherited() {
	if s.Mode != plan.ModeApply || !s.Options.Adopt {
		return
	}
	for _, source := range s.bundle.Sources {
		for _, entry := range source.Inherited {
			entry.Wave = graph.FinalizerWave
			step := plan.RemovalOf(entry, s.API, s.Installation.Namespace)
			node := s.whole.Find(step.ID(), "")
			if s.Options.Selects(source.Name) && !s.previous[step.ID()].Exists() && !s.carried[step.ID()] && (node == nil || node.Object == nil) {
				step.Reason = "Helm installed it, and the chart no longer has it"
				s.leaving = append(s.leaving, &item{Step: step})
			}
		}
	}
}
