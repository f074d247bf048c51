package planner

import (
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
)

// addOutputs ties each output to the step of the object that it reads.
func (s *selection) addOutputs() {
	steps := make([]*plan.Step, len(s.items))
	for i, it := range s.items {
		steps[i] = it.Step
	}
	for _, definition := range s.bundle.Outputs {
		output, problem := plan.ResolveOutput(definition, steps, s.API, s.Installation.Namespace)
		if problem != nil {
			s.findings = append(s.findings, *problem)
			continue
		}
		if output.Step < 0 {
			output.Step = len(s.items)
			outside := s.addItem(&graph.Node{Index: output.Step, ID: output.From()})
			outside.resolveExternal(s.API)
			steps = append(steps, outside.Step)
		}
		s.items[output.Step].read = true
		s.outputs = append(s.outputs, output)
	}
}

func (r reviewer) foreseeOutputs() {
	for i := range r.result.Outputs {
		output := &r.result.Outputs[i]
		it := r.items[output.Step]
		if values, known := it.forecast.values(output.Find); known {
			output.Set(values, it.ReadsSecret(it.forecast.obj, output.Find, r.flow), r.Secrets)
		}
		if it.Role == plan.RoleExternal && it.Live == nil && !r.offline() {
			it.warn("dangling-output", "output %q reads it, but it is neither in the input nor in the cluster; apply will wait for it", output.Name)
		}
	}
}
