// Package risk picks out of a plan what a reviewer must not miss, such as deletions and new permissions.
package risk

import (
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// change is a step of the plan, with what the assessors ask about it.
type change struct {
	*plan.Step
	secrets *secret.Set
}

// assessor returns a message for each risk of one category that a change has.
type assessor struct {
	category string
	assess   func(change) []string
}

// Assess returns a plan's risks, the gravest category first. It needs the steps' live objects, which a plan that was
// read from a file does not have.
func Assess(p *plan.Plan) []plan.Risk {
	var all, writes []change
	for _, step := range p.Steps {
		if step.Role == plan.RoleObject || step.Role == plan.RoleRemoval {
			all = append(all, change{step, p.Secrets})
		}
		if step.Writes() {
			writes = append(writes, change{step, p.Secrets})
		}
	}
	var risks []plan.Risk
	for _, a := range []assessor{
		{"delete", removal(plan.Delete, "is deleted")},
		{"replace", removal(plan.Replace, "is deleted and created again")},
		{"permission", newPermissions(all).gained},
		{"privilege", newPrivileges},
		{"webhook", webhookChanges},
		{"secret", secretReads},
		{"crd", versionChanges},
		{"image", imageChanges},
		{"restart", restart},
	} {
		if a.category == "secret" {
			risks = append(risks, chartSecretReads(p.Charts, writes)...)
		}
		for _, c := range writes {
			for _, message := range a.assess(c) {
				risks = append(risks, plan.Risk{Category: a.category, Object: c.Ref, Message: p.Secrets.Text(message)})
			}
		}
	}
	return risks
}

func removal(action plan.Action, what string) func(change) []string {
	return func(c change) []string {
		switch {
		case c.Action != action:
			return nil
		case len(c.TakesAlong) > 0:
			return []string{what + ", and takes along " + phrase.Some(c.TakesAlong)}
		}
		return []string{what}
	}
}

func (c change) is(group string, kinds ...string) bool {
	return c.Group == group && slices.Contains(kinds, c.Ref.Kind)
}

// before returns the object as it is now, or nil.
func (c change) before() object.JSON {
	if c.Action == plan.Unchanged {
		return c.after()
	}
	return concealed(c.Live)
}

// after returns the object as the plan leaves it, or nil. For an object that is written, that is only what kx sends.
func (c change) after() object.JSON {
	switch {
	case c.Action == plan.Delete:
		return nil
	case c.Role == plan.RoleRemoval, c.Action == plan.Unchanged && c.Live != nil:
		return concealed(c.Live)
	}
	return concealed(object.JSON(c.Body))
}

// concealed masks the fields that are filled from other objects, any of which may be a Secret.
func concealed(obj object.JSON) object.JSON {
	if obj.Annotation(annotation.MutationKey) == "" {
		return obj
	}
	tree := obj.Map()
	secret.Conceal(tree, false, annotation.MutationsOf(tree))
	shown, _ := diff.Show(tree, nil)
	return object.JSON(shown)
}

// touches reports whether the change alters a field, or anything in it.
func (c change) touches(path string) bool {
	return slices.ContainsFunc(c.Diff, func(field diff.Field) bool {
		return fieldpath.Within(field.Path, path) || fieldpath.Within(path, field.Path)
	})
}

// without returns the items of a list that another lacks, each once.
func without(list, other []string) (rest []string) {
	for _, item := range list {
		if !slices.Contains(other, item) && !slices.Contains(rest, item) {
			rest = append(rest, item)
		}
	}
	return rest
}

func texts(list object.JSON) (items []string) {
	for _, item := range list.Elements() {
		items = append(items, item.Text())
	}
	return items
}

func commas(items []string) string { return strings.Join(items, ", ") }
