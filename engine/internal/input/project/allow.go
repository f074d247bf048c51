package project

import (
	"fmt"
	"slices"

	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Allow is all that a step may do to the objects. Package allow enforces it.
type Allow struct {
	// Write has the paths of the fields that the step may add, change or remove, with all that is below them.
	Write []string `json:"write,omitempty"`
	// Create and Drop have globs of kinds, each as Kind or Kind.group.
	Create []string `json:"create,omitempty"`
	Drop   []string `json:"drop,omitempty"`
	// Risks has those of GuardedRisks that the step may add.
	Risks []string `json:"risks,omitempty"`
	// Secrets lets the step see secret values.
	Secrets bool `json:"secrets,omitempty"`
}

// GuardedRisks are the categories of a plan's risks that a confined step may add only with consent.
var GuardedRisks = []string{"permission", "privilege", "webhook"}

var allowKeys = []string{"write", "create", "drop", "risks", "secrets"}

// Check reports the first malformed entry, and the key that it stands under.
func (a Allow) Check() (key string, _ error) {
	if _, err := fieldpath.NewMatcher(a.Write); err != nil {
		return "write", err
	}
	for _, list := range []struct {
		key   string
		kinds []string
	}{{"create", a.Create}, {"drop", a.Drop}} {
		for _, kind := range list.kinds {
			if err := glob.Check(kind); err != nil {
				return list.key, err
			}
		}
	}
	for _, risk := range a.Risks {
		if !slices.Contains(GuardedRisks, risk) {
			return "risks", fmt.Errorf("unknown risk %q%s", risk, Suggest(risk, GuardedRisks))
		}
	}
	return "", nil
}

// allowance reads an allow. One with no value allows nothing, so that lines lost to wrong indentation do not free a step.
func (n node) allowance() *Allow {
	if n.value == nil {
		return nil
	}
	n.allow(allowKeys)
	a := &Allow{
		Write: n.child("write").texts(), Create: n.child("create").texts(), Drop: n.child("drop").texts(),
		Risks: n.child("risks").texts(), Secrets: n.child("secrets").boolean(),
	}
	if key, err := a.Check(); err != nil {
		n.child(key).errorf("%v", err)
	}
	return a
}
