package secret

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Contains reports whether text is a secret value, or shows one.
func (s *Set) Contains(text string) bool { return s.Text(text) != text }

// Text returns free text, such as a message, with Mask in place of each secret value. Values that overlap get one mask.
func (s *Set) Text(text string) string { return s.mask(text, inFreeText) }

func (s *Set) mask(text string, kind textKind) string {
	if s == nil {
		return text
	}
	matches := append(s.held.search(text, kind), s.searchSensitive(text, kind)...)
	if len(matches) == 0 {
		return text
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, m := range matches {
		if m.start >= done {
			out.WriteString(text[done:m.start] + Mask)
		}
		done = max(done, m.end)
	}
	return out.String() + text[done:]
}

func (s *Set) searchSensitive(text string, kind textKind) []match {
	if s == nil || s.sensitive.Load() == nil {
		return nil
	}
	return s.sensitive.Load().values.search(text, kind)
}

// readings returns the texts that a scalar can be read as: first itself, and then what it holds if it is base64.
func readings(scalar any) []string {
	switch scalar := scalar.(type) {
	case string:
		// Charts often put a whole file into base64, where a value that it holds is no longer to be seen.
		if plain, err := base64.StdEncoding.DecodeString(scalar); err == nil && len(plain) >= substringLength {
			return []string{scalar, string(plain)}
		}
		return []string{scalar}
	case int64, float64:
		return []string{fmt.Sprint(scalar)}
	}
	return nil
}

// Value returns a copy of a decoded value in which all that is Hidden, and every secret value, is masked.
func (s *Set) Value(value any) any {
	switch value := value.(type) {
	case Hidden:
		return Mask
	case string:
		if texts := readings(value); len(texts) > 1 && s.searchSensitive(texts[1], inField) != nil {
			return Mask
		}
		return s.mask(value, inField)
	case int64, float64:
		if s.searchSensitive(fmt.Sprint(value), inField) != nil {
			return Mask
		}
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = s.Value(item)
		}
		return masked
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, child := range value {
			masked[key] = s.Value(child)
		}
		return masked
	}
	return value
}

// Shows reports whether an object holds a secret value, or a field that depends on a sensitive one.
func (s *Set) Shows(obj object.JSON) bool {
	if s == nil || obj == nil || s.held.empty() && s.sensitive.Load() == nil {
		return false
	}
	decoded := obj.Map()
	// Only an object can have known fields. Anything else, such as a chart's values, is searched for short values too.
	found := false
	if key, _ := identify(decoded); key.kind == "" || key.name == "" {
		fieldpath.EachLeaf(decoded, func(_ fieldpath.Path, leaf any) {
			found = found || slices.ContainsFunc(readings(leaf), func(text string) bool { return s.searchSensitive(text, inFreeText) != nil })
		})
	}
	return found || len(s.DependentPaths(decoded)) > 0 || !reflect.DeepEqual(s.Value(decoded), any(decoded))
}

// Field returns a copy of one field of an object, or reports that any part of it is secret.
func (s *Set) Field(obj object.JSON, path fieldpath.Path) (value object.JSON, isSecret bool) {
	value = obj.Get(path...)
	if value == nil {
		return nil, false
	}
	concealed := obj.Map()
	s.Conceal(concealed)
	Conceal(concealed, IsSecret(concealed), nil)
	shown, reachable := fieldpath.Get(concealed, path)
	if !reachable || !reflect.DeepEqual(s.Value(shown), value.Decode()) {
		return nil, true
	}
	return slices.Clone(value), false
}
