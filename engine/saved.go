package engine

import (
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// ErrPlanHoldsSecrets is Save's refusal to write Secret values in the clear.
var ErrPlanHoldsSecrets = plan.ErrHoldsSecrets

// SaveOptions says how a saved plan is protected.
type SaveOptions struct {
	// Key encrypts the plan with age. It is an identity (AGE-SECRET-KEY-...), a recipient (age1...) or a passphrase.
	Key string
	// AllowPlaintextSecrets permits saving a plan with Secret values and no key.
	AllowPlaintextSecrets bool
}

// Save returns the plan in a form that LoadPlan, in this and every later release, reads.
func (p *Plan) Save(options SaveOptions) ([]byte, error) {
	if !p.valid() {
		return nil, errNoPlan
	}
	return p.plan.Save(options.Key, options.AllowPlaintextSecrets)
}

// LoadPlan reads a saved plan. key is needed only for an encrypted one.
func LoadPlan(content []byte, key string) (*Plan, error) {
	loaded, err := plan.Load(content, key)
	if err != nil {
		return nil, err
	}
	return publish(loaded, &pipeline.Bundle{}, nil)
}
