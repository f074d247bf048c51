// Package fieldpath names fields inside an object, and reads the paths that users write.
package fieldpath

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Path leads to one field: string keys and int indexes.
type Path []any

// String gives a form that ParsePattern reads back: a.b[0]["c.d"].
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		key, isKey := step.(string)
		switch {
		case !isKey:
			fmt.Fprintf(&b, "[%v]", step)
		case !bare(key):
			fmt.Fprintf(&b, "[%q]", key)
		case b.Len() > 0:
			b.WriteString("." + key)
		default:
			b.WriteString(key)
		}
	}
	return b.String()
}

// Within reports whether a printed path is another or lies below it.
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func bare(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// Pattern is a path that may lead to several fields.
type Pattern struct {
	text  string
	steps []any // string, int, wildcard or filter
}

type (
	wildcard struct{}
	filter   struct{ key, value string }
)

// ParsePattern reads a.b[0], a["x.y"], a[*].b and a[name=web].c. It also takes a leading "." or "$.", a.0.b for an
// index, and x\.y for a key with a dot.
func ParsePattern(text string) (Pattern, error) {
	pattern := Pattern{text: text}
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = rest[1:]
	}
	if strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "{") {
		return Pattern{}, fmt.Errorf("path %q: write it with dots, as in spec.containers[0].image", text)
	}
	for first := true; first || rest != ""; first = false {
		var step any
		var err error
		switch name, dotted := strings.CutPrefix(rest, "."); {
		case strings.HasPrefix(name, "["):
			step, rest, err = parseBracket(name[1:])
		case dotted || first:
			step, rest, err = parseName(name)
		default:
			err = errors.New(`expected "." or "[" after "]"`)
		}
		if err != nil {
			return Pattern{}, fmt.Errorf("path %q: %w", text, err)
		}
		pattern.steps = append(pattern.steps, step)
	}
	return pattern, nil
}

func parseName(text string) (step any, rest string, err error) {
	end := 0
	for ; end < len(text) && text[end] != '.' && text[end] != '['; end++ {
		if strings.HasPrefix(text[end:], `\.`) {
			end++
		}
	}
	switch name := strings.ReplaceAll(text[:end], `\.`, "."); {
	case name == "":
		return nil, "", errors.New("a field name is missing")
	case strings.ContainsAny(name, `]"`):
		return nil, "", errors.New(`write a key with special characters as ["key"]`)
	case name == "*":
		return wildcard{}, text[end:], nil
	default:
		return name, text[end:], nil
	}
}

func parseBracket(text string) (step any, rest string, err error) {
	if key, rest, ok := cutQuoted(text); ok {
		return key, rest, nil
	}
	inside, rest, closed := strings.Cut(text, "]")
	if !closed {
		return nil, "", errors.New(`a "[" is not closed`)
	}
	if index, err := strconv.Atoi(inside); err == nil && index >= 0 {
		return index, rest, nil
	}
	if inside == "*" {
		return wildcard{}, rest, nil
	}
	key, value, ok := strings.Cut(inside, "=")
	if !ok || !bare(key) {
		return nil, "", errors.New(`brackets hold an index, *, key=value or a "quoted key"`)
	}
	if quoted, after, ok := cutQuoted(text[len(key)+1:]); ok {
		value, rest = quoted, after
	}
	return filter{key, value}, rest, nil
}

// cutQuoted reads a quoted string and the bracket that closes it.
func cutQuoted(text string) (content, rest string, ok bool) {
	if strings.HasPrefix(text, "'") {
		return strings.Cut(text[1:], "']")
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", false
	}
	content, err = strconv.Unquote(quoted)
	rest, ok = strings.CutPrefix(text[len(quoted):], "]")
	return content, rest, ok && err == nil
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.text }

// Find returns the path of every field of body that the pattern matches, with indexes in rising order.
func (p Pattern) Find(body map[string]any) []Path {
	if len(p.steps) == 0 {
		return nil
	}
	return find(nil, nil, body, p.steps)
}

// Nearest returns the first match. Without one, it follows the pattern as far as body goes and adds the keys that
// remain, so that a missing field can be named too.
func (p Pattern) Nearest(body map[string]any) Path {
	for n := len(p.steps); n >= 0; n-- {
		found := find(nil, nil, body, p.steps[:n])
		if len(found) == 0 {
			continue
		}
		path := found[0]
		for _, step := range p.steps[n:] {
			switch step.(type) {
			case wildcard, filter:
				return path
			}
			path = append(path, step)
		}
		return path
	}
	return nil
}

func find(found []Path, path Path, value any, steps []any) []Path {
	if len(steps) == 0 {
		return append(found, slices.Clone(path))
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range matchingKeys(value, steps[0]) {
			found = find(found, append(path, key), value[key], steps[1:])
		}
	case []any:
		for i, element := range value {
			if matchesElement(steps[0], i, element) {
				found = find(found, append(path, i), element, steps[1:])
			}
		}
	}
	return found
}

func matchingKeys(object map[string]any, step any) []string {
	switch step := step.(type) {
	case wildcard:
		return slices.Sorted(maps.Keys(object))
	case string:
		if _, ok := object[step]; ok {
			return []string{step}
		}
	}
	return nil
}

func matchesElement(step any, index int, element any) bool {
	switch step := step.(type) {
	case int:
		return step == index
	case string:
		return step == strconv.Itoa(index)
	case filter:
		object, _ := element.(map[string]any)
		value, ok := object[step.key]
		return ok && fmt.Sprint(value) == step.value
	}
	return true
}
