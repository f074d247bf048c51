package origin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// marked is a setting with the value that an experiment gives it.
type marked struct {
	setting
	// mark is a value that no other setting of the experiment has, so that output which shows it names its origin. A
	// boolean can have no such value, and is flipped.
	mark any
}

func mark(settings []setting) []marked {
	all, numbers := make([]marked, len(settings)), 0
	for i, s := range settings {
		all[i] = marked{s, fmt.Sprintf("kxm%dq", i)}
		switch value := s.value.(type) {
		case bool:
			all[i].mark = !value
		case float64, int64:
			// Small, since a template may loop that many times. Apart, since it may add one.
			numbers++
			number := int64(211 + 7*numbers)
			if fmt.Sprint(number) == s.text() {
				number -= 3
			}
			all[i].mark = number
			if _, isFloat := value.(float64); isFloat {
				all[i].mark = float64(number)
			}
		case map[string]any:
			all[i].mark = map[string]any{fmt.Sprint(all[i].mark): "x"}
		case []any:
			all[i].mark = []any{all[i].mark}
		}
	}
	return all
}

// shownIn reports whether a text has the mark more often than it did before.
func (m marked) shownIn(after, before string) bool {
	if _, isBool := m.mark.(bool); isBool {
		return false
	}
	token := strings.Trim(string(object.Encode(m.mark)), `"[]{}`)
	token, _, _ = strings.Cut(token, `"`)
	return count(strings.ToLower(after), token) > count(strings.ToLower(before), token)
}

// count is strings.Count, except that a number does not count as part of a longer one.
func count(text, token string) (n int) {
	isDigit := func(at int) bool { return at >= 0 && at < len(text) && text[at] >= '0' && text[at] <= '9' }
	for from := 0; token != ""; from += len(token) {
		i := strings.Index(text[from:], token)
		if i < 0 {
			break
		}
		from += i
		end := from + len(token)
		if longer := isDigit(from) && isDigit(from-1) || isDigit(end-1) && isDigit(end); !longer {
			n++
		}
	}
	return n
}

// text returns a setting as a template would print it. It is empty for null and for collections.
func (s setting) text() string {
	if value := object.Encode(s.value); !value.Unset() && value.Type() < object.Array {
		return scalarText(value)
	}
	return ""
}

func (s setting) isBool() bool {
	_, is := s.value.(bool)
	return is
}

// withMarks returns a copy of some values in which the settings have their marks.
func withMarks(values map[string]any, group []marked) map[string]any {
	values = cloneValues(values)
	for _, m := range group {
		if keys := keysOf(m.path); m.list != nil && !overrides(values, keys) {
			fieldpath.Put(values, keys, fieldpath.Clone(map[string]any{"": m.list})[""])
		}
		fieldpath.Put(values, m.path, m.mark)
	}
	return values
}

// without returns a copy of some values without the paths, which are in document order, and without the mappings that
// this leaves empty.
func without(values map[string]any, paths ...fieldpath.Path) map[string]any {
	values = cloneValues(values)
	for _, path := range slices.Backward(paths) {
		fieldpath.Remove(values, path)
		for parent := path[:len(path)-1]; len(parent) > 0 && !isIndex(parent[len(parent)-1]); parent = parent[:len(parent)-1] {
			value, _ := fieldpath.Get(values, parent)
			if mapping, isMapping := value.(map[string]any); !isMapping || len(mapping) > 0 {
				break
			}
			fieldpath.Remove(values, parent)
		}
	}
	return values
}

func cloneValues(values map[string]any) map[string]any {
	if len(values) == 0 {
		return map[string]any{}
	}
	return fieldpath.Clone(values)
}

// split parts a group by a test.
func split[T any](group []T, test func(T) bool) (passed, failed []T) {
	for _, item := range group {
		if test(item) {
			passed = append(passed, item)
		} else {
			failed = append(failed, item)
		}
	}
	return passed, failed
}
