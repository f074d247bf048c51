package installation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/nearest"
)

// Selection limits a run to some sources, by globs on their names. The zero value selects all.
type Selection struct {
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
}

// Partial reports whether it may leave a source out.
func (s Selection) Partial() bool { return len(s.Only)+len(s.Skip) > 0 }

// Selects reports whether a source takes part.
func (s Selection) Selects(source string) bool {
	source = SourceName(source)
	return (len(s.Only) == 0 || glob.MatchAny(s.Only, source)) && !glob.MatchAny(s.Skip, source)
}

// Check refuses a pattern that matches none of the sources, since a slip would otherwise do too much or nothing.
func (s Selection) Check(sources []string) error {
	for _, pattern := range slices.Concat(s.Only, s.Skip) {
		if pattern == "" {
			return errors.New("Input.Only and Input.Skip take the name of a source, and one of them is empty")
		}
		if err := glob.Check(pattern); err != nil {
			return err
		}
		if slices.ContainsFunc(sources, func(name string) bool { return glob.Match(pattern, name) }) {
			continue
		}
		if match, near := nearest.Match(pattern, sources); near {
			return fmt.Errorf("no source matches %q; did you mean %q?", pattern, match)
		}
		return fmt.Errorf("no source matches %q; the sources are %s", pattern, strings.Join(slices.Compact(slices.Sorted(slices.Values(sources))), ", "))
	}
	return nil
}
