package generated

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object"
)

// part is a field's text, or something inside it: what it decodes to, or a scalar of the YAML or JSON that it holds.
type part struct {
	// position says where the part is by keys and indexes. trail says so by keys, and by what list items are about.
	position, trail string
	text            string
	// inner is false for a part that has parts of its own.
	inner bool
}

// partsOf lists the parts of a text, the text itself first.
func partsOf(text string) (parts []part) {
	var add func(p part)
	var addScalars func(value object.JSON, at part, path []any, document object.JSON)
	add = func(p part) {
		decoded, isEncoded := decodeText(p.text)
		document := parseDocument(p.text)
		p.inner = !isEncoded && document == nil
		parts = append(parts, p)
		if isEncoded {
			add(part{position: p.position + "/base64", trail: p.trail, text: decoded})
		} else if document != nil {
			addScalars(document, p, nil, document)
		}
	}
	addScalars = func(value object.JSON, at part, path []any, document object.JSON) {
		switch value.Type() {
		case object.Mapping:
			for key, member := range value.Members() {
				addScalars(member, part{position: at.position + "/" + string(key), trail: at.trail}, append(path, key.Text()), document)
			}
		case object.Array:
			for i, element := range value.Elements() {
				addScalars(element, part{position: at.position + "/" + strconv.Itoa(i), trail: at.trail}, append(path, i), document)
			}
		case object.String:
			add(part{position: at.position, trail: at.trail + trailOf(document, path, true), text: value.Text()})
		default:
			parts = append(parts, part{at.position, at.trail + trailOf(document, path, true), string(value), true})
		}
	}
	add(part{text: text})
	return parts
}

// decodeText decodes base64 that holds text. Random letters can be valid base64 too, but hardly ever of text.
func decodeText(text string) (string, bool) {
	plain, err := base64.StdEncoding.DecodeString(text)
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return string(plain), err == nil && len(plain) >= minPassword && utf8.Valid(plain) && !strings.ContainsFunc(string(plain), isBinary)
}

// parseDocument returns the mapping or list that a text is in YAML or JSON, or nil.
func parseDocument(text string) object.JSON {
	if !strings.Contains(text, ": ") && !strings.Contains(text, `":`) {
		return nil
	}
	converted, err := yaml.YAMLToJSON([]byte(text))
	if document := object.JSON(converted); err == nil && (document.Type() == object.Mapping || document.Type() == object.Array) {
		return document
	}
	return nil
}

// trailOf says what the items on a path are about, since their indexes change when one is added.
func trailOf(value object.JSON, path []any, withKeys bool) string {
	var trail strings.Builder
	for i, step := range path {
		value = value.Get(step)
		if key, isKey := step.(string); !isKey && value.Type() == object.Mapping {
			trail.WriteString("[" + subjectOf(value, path[i+1]) + "]")
		} else if isKey && withKeys {
			trail.WriteString("/" + key)
		}
	}
	return trail.String()
}

// subjectOf says what an item of a list is about: its name, or else all its scalars but the one in question.
func subjectOf(item object.JSON, except any) string {
	var names, scalars string
	for key, member := range item.Sorted().Members() {
		if key.Text() == except || member.Type() == object.Mapping || member.Type() == object.Array {
			continue
		}
		scalars += string(key) + string(member)
		if key.Is("name") || key.Is("username") || key.Is("user") {
			names += string(key) + string(member)
		}
	}
	if names != "" {
		return names
	}
	return scalars
}

var sectionHeader = regexp.MustCompile(`^\s*\[.*\]\s*$`)

// sectionOf returns the header of the INI or TOML section that a line is in.
func sectionOf(lines []string, line int) string {
	for i := line - 1; i >= 0; i-- {
		if sectionHeader.MatchString(lines[i]) {
			return strings.TrimSpace(lines[i])
		}
	}
	return ""
}

// needle returns a text that shows wherever a value does. Of PEM it takes one line, since the indentation may vary.
func needle(value string) string {
	if lines := strings.Split(strings.TrimSpace(value), "\n"); len(lines) >= 3 && strings.HasPrefix(value, "-----") {
		return lines[max(1, len(lines)-3)]
	}
	return value
}
