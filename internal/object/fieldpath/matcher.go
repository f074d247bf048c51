package fieldpath

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
)

// Matcher follows several patterns down into an object, a key or an element at a time. Beyond what ParsePattern reads, a
// key may be a glob, and "**" stands for any number of steps. The zero value matches nothing.
type Matcher struct {
	// rests has what is left of each pattern that still matches.
	rests [][]any
	// matched says that a pattern has ended here or above.
	matched bool
}

// anyDepth is the step "**".
type anyDepth struct{}

// keyGlob is a key with wildcards in it.
type keyGlob string

// NewMatcher returns a matcher that stands at the top of an object.
func NewMatcher(patterns []string) (m Matcher, _ error) {
	for _, text := range patterns {
		pattern, err := ParsePattern(text)
		if err != nil {
			return Matcher{}, err
		}
		depths := 0
		for i, step := range pattern.steps {
			switch key, _ := step.(string); {
			case key == "**":
				pattern.steps[i] = anyDepth{}
				depths++
			case strings.ContainsAny(key, globCharacters):
				if err := glob.Check(key); err != nil {
					return Matcher{}, fmt.Errorf("path %q: %w", text, err)
				}
				pattern.steps[i] = keyGlob(key)
			}
		}
		if depths > maxAnyDepths {
			return Matcher{}, fmt.Errorf("path %q: it may have ** at most %d times", text, maxAnyDepths)
		}
		m.add(pattern.steps)
	}
	return m, nil
}

const (
	globCharacters = `*?[\`
	// maxAnyDepths bounds the work of matching, since a fetched module brings patterns too.
	maxAnyDepths = 3
)

func (m *Matcher) add(rest []any) {
	switch {
	case len(rest) == 0:
		m.matched = true
	case !slices.ContainsFunc(m.rests, func(other []any) bool { return &other[0] == &rest[0] }):
		m.rests = append(m.rests, rest)
		if rest[0] == (anyDepth{}) {
			m.add(rest[1:])
		}
	}
}

// Matched reports whether a pattern names this field, or one that it lies in.
func (m Matcher) Matched() bool { return m.matched }

// Key steps into a member of a mapping.
func (m Matcher) Key(quoted object.JSON) Matcher {
	return m.next(func(step any) bool { return matchesKey(step, quoted) })
}

func matchesKey(step any, quoted object.JSON) bool {
	switch step := step.(type) {
	case string:
		return quoted.Is(step)
	case keyGlob:
		return glob.Match(string(step), quoted.Text())
	}
	return step == wildcard{}
}

// Element is one version of a list's element.
type Element struct {
	Index int
	Value object.JSON
}

// Element steps into an element of a list. An index or a filter must match each version that has a value.
func (m Matcher) Element(versions ...Element) Matcher {
	return m.next(func(step any) bool {
		return !slices.ContainsFunc(versions, func(e Element) bool { return e.Value != nil && !e.matches(step) })
	})
}

func (e Element) matches(step any) bool {
	switch step := step.(type) {
	case filter:
		value := e.Value.Field(step.key)
		return value.Is(step.value) || bytes.Equal(value, []byte(step.value)) && value != nil
	case keyGlob:
		return false
	}
	return matchesElement(step, e.Index, nil)
}

// Names reports whether the field at a path is matched. A filter matches nothing here, since it would need the element.
func (m Matcher) Names(path []object.Level) bool {
	return m.matched || slices.ContainsFunc(m.rests, func(rest []any) bool { return names(rest, path) })
}

func names(steps []any, path []object.Level) bool {
	switch {
	case len(steps) == 0:
		return true
	case steps[0] == anyDepth{}:
		return names(steps[1:], path) || len(path) > 0 && names(steps, path[1:])
	case len(path) == 0:
		return false
	case path[0].Key != nil:
		return matchesKey(steps[0], path[0].Key) && names(steps[1:], path[1:])
	}
	return Element{Index: path[0].Index}.matches(steps[0]) && names(steps[1:], path[1:])
}

func (m Matcher) next(matches func(step any) bool) (next Matcher) {
	if m.matched {
		return m
	}
	for _, rest := range m.rests {
		if rest[0] == (anyDepth{}) {
			next.add(rest)
		} else if matches(rest[0]) {
			next.add(rest[1:])
		}
	}
	return next
}

// AsPattern returns the pattern for a Matcher that names this field in every element of the lists on its way.
func (p Path) AsPattern() string {
	literal := make(Path, len(p))
	for i, step := range p {
		if key, isKey := step.(string); isKey {
			literal[i] = globEscaper.Replace(key)
		} else {
			literal[i] = anyIndex{}
		}
	}
	return literal.String()
}

var globEscaper = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)

type anyIndex struct{}

func (anyIndex) String() string { return "*" }
