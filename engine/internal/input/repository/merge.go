package repository

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/lintrule"
	"github.com/kx-engine/kx/internal/phrase"
)

// Merger gathers the findings of several units. The zero value is ready.
type Merger struct {
	findings manifest.Findings
	// seen has the index of each finding, and environments the environments that have it.
	seen         map[sameness]int
	environments map[int][]string
}

// sameness is what is left of a finding without the names and namespaces that overlays give to its object.
type sameness struct {
	rule, kind, name, path, message string
	position                        manifest.Position
}

// Add adds the findings of one unit, less those that an earlier unit had. environment is the unit's, if it has one.
func (m *Merger) Add(findings manifest.Findings, environment string) {
	if m.seen == nil {
		m.seen, m.environments = map[sameness]int{}, map[int][]string{}
	}
	earlier := len(m.findings)
	for _, f := range findings {
		key := samenessOf(f)
		at, seen := m.seen[key]
		if !seen || at >= earlier && !lacksSchema(f) {
			at = len(m.findings)
			m.findings, m.seen[key] = append(m.findings, f), at
		}
		if environment != "" && !slices.Contains(m.environments[at], environment) {
			m.environments[at] = append(m.environments[at], environment)
		}
	}
}

// lacksSchema finds the warning that a kind has no schema, which is said once however many objects have the kind.
func lacksSchema(f manifest.Finding) bool {
	return f.Object != nil && f.Rule == RuleNotChecked && f.Severity == manifest.Warning
}

func samenessOf(f manifest.Finding) sameness {
	key := sameness{rule: f.Rule, path: f.Path, message: f.Message, position: f.Position}
	switch {
	case f.Object == nil:
	case lacksSchema(f):
		key = sameness{rule: f.Rule, kind: f.Object.APIVersion + " " + f.Object.Kind}
	case f.Position.Line == 0:
		key.kind, key.name = f.Object.Kind, f.Object.Name
	case lintrule.Summary(f.Rule) != "":
		// One of kx's own rules says one thing about one place, though an overlay may rename what it speaks of.
		key.path, key.message = listIndex.ReplaceAllString(f.Path, ""), string(f.Severity)
	}
	return key
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Sorted returns the findings in the order of their files and lines. Each names the environments that have it.
func (m *Merger) Sorted() manifest.Findings {
	sorted := slices.Clone(m.findings)
	for at, names := range m.environments {
		sorted[at].Message += " (in " + phrase.Some(names) + ")"
	}
	slices.SortStableFunc(sorted, func(a, b manifest.Finding) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column)
	})
	return sorted
}
