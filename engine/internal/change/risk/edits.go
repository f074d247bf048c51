package risk

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// Edit is an object before and after a transform. Before is nil for one that the transform made.
type Edit struct {
	// Was and Is are its names on either side.
	Was, Is       object.Ref
	Before, After object.JSON
}

// Gain is a permission, a privilege or a webhook that an edit adds.
type Gain struct {
	Category, Message string
}

// Gains judges a transform's edits as Assess judges a plan's changes. It returns the gains of each edit.
func Gains(edits []Edit) [][]Gain {
	var access []change
	for _, e := range edits {
		if e.Is.ID().Group == rbacv1.GroupName {
			access = append(access, e.asChange())
		}
	}
	assessors := []assessor{{"permission", newPermissions(access).gained}, {"privilege", newPrivileges}, {"webhook", webhookChanges}}
	gains := make([][]Gain, len(edits))
	parallel.For(len(edits), func(i int) {
		c := edits[i].asChange()
		for _, a := range assessors {
			for _, message := range a.assess(c) {
				gains[i] = append(gains[i], Gain{a.category, message})
			}
		}
	})
	return gains
}

// CanGain reports whether a write to a field could give an object a gain. It rules out only the commonest writes, so that
// Gains need not look at them.
func CanGain(id object.ID, path []object.Level) bool {
	if id.Group == rbacv1.GroupName || id.Kind == "Namespace" { // their labels and names count
		return true
	}
	return !path[0].Key.Is("metadata") && !path[len(path)-1].Key.Is("image")
}

// wholeObject is a difference that touches every field.
var wholeObject = []diff.Field{{}}

func (e Edit) asChange() change {
	step := &plan.Step{
		Role: plan.RoleObject, Ref: e.Is, Group: e.Is.ID().Group, Action: plan.Update, Diff: wholeObject, Live: e.Before, Body: []byte(e.After),
	}
	// Under another name or in another namespace, a role or a binding grants something else.
	if step.Group == rbacv1.GroupName && e.Was.ID() != e.Is.ID() {
		step.Live = nil
	}
	return change{Step: step}
}
