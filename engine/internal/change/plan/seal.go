package plan

import (
	"bytes"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// isAsShown reports whether a step of a saved plan acts on the object that it names, in the way that it says.
func (s *Step) isAsShown() bool {
	actions := map[Role][]Action{
		RoleObject: {Create, Update, Replace, Unchanged, Deferred}, RoleRemoval: {Delete, Update, Keep, Unchanged}, RoleGate: {""}, RoleExternal: {""},
		RoleTest: {Create, Update, Replace, Unchanged, Deferred},
	}
	body := object.JSON(s.Body)
	return slices.Contains(actions[s.Role], s.Action) &&
		(s.Resource == nil || s.Resource.Kind == s.Ref.Kind && s.Resource.Group == s.Group) &&
		(body == nil || body.Name() == s.Ref.Name && body.Query("kind").Str == s.Ref.Kind)
}

// seal ties what a step shows to what it writes. It does not depend on how the file is indented, or its keys ordered.
func (s *Step) seal() string {
	parts := map[string]any{"action": s.Action, "object": s.Ref, "body": s.Body, "diff": s.Diff}
	return installation.Digest(object.Encode(object.Encode(parts).Map()))
}

// showEdits lists every field of each body that the stored differences no longer describe.
func (p *Plan) showEdits() {
	for _, step := range p.Steps {
		if step.Body == nil || !step.Writes() || step.Seal == step.seal() {
			continue
		}
		body := object.JSON(step.Body).Map()
		p.Secrets.Conceal(body)
		secret.Conceal(body, step.IsSecret(), nil)
		step.StripBookkeeping(body)
		whole := diff.Fields(nil, body, p.Secrets)
		// An older plan has no seals. There, the stored differences must at least agree with the body.
		if p.Draft == nil && step.Seal == "" && !contradicts(step, whole) {
			continue
		}
		step.Diff, step.Checked = whole, CheckedNone
		step.Reason = "edited after the plan was saved, so all the fields that it will write are listed"
		p.Findings = append(p.Findings, manifest.Finding{
			Rule: "edited-plan", Severity: manifest.Warning, Object: &step.Ref,
			Message: "the plan's file was edited, and nothing has checked the edit; read its fields in full before you apply it",
		})
	}
}

// contradicts reports whether a step says that a field gets another value than its body gives it.
func contradicts(step *Step, whole []diff.Field) bool {
	return slices.ContainsFunc(step.Diff, func(shown diff.Field) bool {
		i := slices.IndexFunc(whole, func(field diff.Field) bool { return field.Path == shown.Path })
		return i >= 0 && !step.Late && object.JSON(shown.After).Type() == object.String &&
			!bytes.Contains(shown.After, []byte(secret.Mask)) && !bytes.Equal(shown.After, whole[i].After)
	})
}
