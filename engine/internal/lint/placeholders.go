package lint

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// placeholders returns the fields that apply fills from other objects. What they hold until then says nothing. The
// body must not be normalised yet, since the annotation names fields as they are written.
func (n *node) placeholders() (paths []string) {
	text, ok := n.obj.Annotation(annotation.MutationKey)
	if !ok {
		return nil
	}
	options, _ := annotation.Parse(map[string]string{annotation.MutationKey: text}) // the graph reports its mistakes
	for _, mutation := range options.Mutations {
		if target, err := mutation.Target(n.fields()); err == nil {
			n.markPath(target, true)
			paths = append(paths, target.String())
		}
	}
	return paths
}

// withoutPlaceholders drops the findings on placeholders. A CEL rule further up may have read one, so it only warns.
func withoutPlaceholders(findings manifest.Findings, placeholders []string) manifest.Findings {
	for _, placeholder := range placeholders {
		findings = slices.DeleteFunc(findings, func(f manifest.Finding) bool { return fieldpath.Within(f.Path, placeholder) })
		for i, f := range findings {
			if f.Rule == ruleCEL && fieldpath.Within(placeholder, f.Path) {
				findings[i].Severity = manifest.Warning
			}
		}
	}
	return findings
}
