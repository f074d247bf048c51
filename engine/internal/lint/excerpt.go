package lint

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/nearest"
)

// Excerpts finds the line of source that a finding is about.
type Excerpts struct {
	byFile     map[string][]*manifest.Object // in the order of their lines
	secrets    *secret.Set
	secretKind *regexp.Regexp
}

// NewExcerpts indexes the objects' sources.
func NewExcerpts(objects []*manifest.Object, secrets *secret.Set) *Excerpts {
	e := &Excerpts{map[string][]*manifest.Object{}, secrets, regexp.MustCompile(`(?i)kind["']?\s*:\s*["']?secret(list)?\b`)}
	for _, o := range objects {
		e.byFile[o.Position().File] = append(e.byFile[o.Position().File], o)
	}
	for _, objects := range e.byFile {
		slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return a.Position().Line - b.Position().Line })
	}
	return e
}

// Line returns a line of an object with Secret values masked. Masking knows a value but not every way to write it in
// YAML, so there is no line from a Secret, from what may be a misspelt one, or from a List that has one on that line.
func (e *Excerpts) Line(kind, file string, number int) (string, bool) {
	objects := e.byFile[file]
	i := sort.Search(len(objects), func(i int) bool { return objects[i].Position().Line > number }) - 1
	if i < 0 || mayBeSecret(kind) || mayBeSecret(objects[i].Original().Ref().Kind) {
		return "", false
	}
	line, ok := objects[i].SourceLine(number)
	if !ok || e.secretKind.MatchString(line) {
		return "", false
	}
	return e.secrets.Text(strings.TrimRight(line, "\r")), true
}

func mayBeSecret(kind string) bool {
	_, near := nearest.Match(kind, []string{"Secret"})
	return near
}
