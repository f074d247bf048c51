package plan

import (
	"bytes"
	"encoding/json"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Output is one output's definition and what is known of its value.
type Output struct {
	installation.Output
	Step      int             `json:"step"`
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// Find returns the values at the output's path that are set.
func (o *Output) Find(obj map[string]any) []any {
	find, err := annotation.JSONPath(o.JSONPath)
	if err != nil {
		return nil
	}
	return find(obj)
}

// Set records what Find found: one value, or a list of several.
func (o *Output) Set(values []any, sensitive bool, secrets *secret.Set) {
	var value any = values
	if len(values) == 1 {
		value = values[0]
	}
	// A script must not take a value with a masked part for the real one.
	if o.Sensitive = sensitive || !bytes.Equal(ssa.Show(value, secrets), ssa.Show(value, nil)); o.Sensitive {
		value = secret.Hidden{}
	}
	o.Value = ssa.Show(value, secrets)
}
