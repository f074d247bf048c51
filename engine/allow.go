package engine

import (
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/allow"
)

// Allow is all that a step may do to the objects. The zero value allows nothing.
type Allow struct {
	// Write has the paths of the fields that the step may add, change or remove, with all that is below them. A key may
	// be a glob, "[*]" is any element of a list, and "**" any number of steps.
	Write []string `json:"write,omitempty"`
	// Create and Drop have globs of kinds, each as Kind or Kind.group.
	Create []string `json:"create,omitempty"`
	Drop   []string `json:"drop,omitempty"`
	// Risks has those of "permission", "privilege" and "webhook" that the step may add.
	Risks []string `json:"risks,omitempty"`
	// Secrets lets the step see secret values.
	Secrets bool `json:"secrets,omitempty"`
}

// String returns the line that gives a step this Allow in kx.yaml.
func (a Allow) String() string { return allow.Line(project.Allow(a)) }

// StepNeeds is the least Allow under which a step would have passed.
type StepNeeds struct {
	Step  string `json:"step"`
	Allow Allow  `json:"allow"`
}

// Needs returns the needs of each step that changed something, in order. They cannot show that a step only reads a
// secret value.
func (r *Rendered) Needs() []StepNeeds {
	needs := []StepNeeds{}
	for _, n := range r.bundle.Needs() {
		needs = append(needs, StepNeeds{n.Step, Allow(n.Allow)})
	}
	return needs
}
