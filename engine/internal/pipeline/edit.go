package pipeline

import "context"

// runEdit runs a step that kx has made itself, such as Flux's substitution of variables.
func runEdit(_ context.Context, b *batch) error {
	bodies, findings := b.step.Edit(b.step.With, b.inputs)
	b.findings = findings
	return b.each(func(i int, o *outcome) error {
		if bodies[i] == nil {
			return nil
		}
		return o.keep(b.step.Name, bodies[i])
	})
}
