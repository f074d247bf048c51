package rules

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// SkipPlaceholders spares the fields that apply fills from other objects. What they hold until then says nothing. The
// body must not be normalised yet, since the annotation names fields as they are written.
func (r *Report) SkipPlaceholders() {
	text, ok := r.obj.Annotation(annotation.MutationKey)
	if !ok {
		return
	}
	options, _ := annotation.Parse(map[string]string{annotation.MutationKey: text}) // the graph reports its mistakes
	for _, mutation := range options.Mutations {
		if target, err := mutation.Target(r.root.fields()); err == nil {
			r.markPath(target, true)
			r.placeholders = append(r.placeholders, target.String())
		}
	}
}

// withoutPlaceholders drops the remarks on placeholders. A CEL rule further up may have read one, so it only warns.
func (r *Report) withoutPlaceholders(remarks []remark) []remark {
	for _, placeholder := range r.placeholders {
		remarks = slices.DeleteFunc(remarks, func(m remark) bool { return fieldpath.Within(m.path.String(), placeholder) })
		for i, m := range remarks {
			if m.rule == ruleCEL && fieldpath.Within(placeholder, m.path.String()) {
				remarks[i].severity = manifest.Warning
			}
		}
	}
	return remarks
}
