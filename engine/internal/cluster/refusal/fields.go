package refusal

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Field is what the server says of one field.
type Field struct {
	// Path is in the server's spelling, as in spec.ports[0].port or data[tls.crt].
	Path    string
	Message string
}

// Fields returns the fields that a refusal lists, each with the verdict on it.
func Fields(err error) (fields []Field) {
	status, _ := statusOf(err)
	for _, cause := range causesIn(status) {
		fields = append(fields, Field{Path: cause.Field, Message: cause.Message})
	}
	return fields
}

var schemaErrorField = regexp.MustCompile(`\s\.(\S+): |unknown field "([^"]+)"`)

// SchemaFields returns the paths of the fields that the text of a refusal names as not fitting the schema.
func SchemaFields(err error) (paths []string) {
	status, _ := statusOf(err)
	for _, match := range schemaErrorField.FindAllStringSubmatch(status.Message, -1) {
		paths = append(paths, match[1]+match[2])
	}
	return paths
}

// NamesKey reports whether one of SchemaFields ends in the same key as a printed path. Only that key can be compared, since
// the server names list items by their content.
func NamesKey(err error, path string) bool {
	return slices.ContainsFunc(SchemaFields(err), func(field string) bool { return lastKey(field) == lastKey(path) })
}

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

// OnlyAbout reports whether a refusal is about the fields at the given paths and no others, so that other values in those
// fields might pass.
func OnlyAbout(err error, paths []fieldpath.Path) bool {
	status, _ := statusOf(err)
	anyPath := func(match func(fieldpath.Path) bool) bool { return slices.ContainsFunc(paths, match) }
	if fields := Fields(err); len(fields) > 0 {
		return !slices.ContainsFunc(fields, func(field Field) bool { return !anyPath(field.concerns) })
	}
	switch CauseOf(err) {
	case SchemaMismatch:
		if fields := SchemaFields(err); len(fields) > 0 {
			return !slices.ContainsFunc(fields, func(field string) bool {
				return !anyPath(func(path fieldpath.Path) bool { return mentions(field, "."+keyOf(path)) })
			})
		}
		fallthrough
	case Other:
		// The decoder names a field by its Go type, and does not name one that it cannot read as base64.
		return anyPath(func(path fieldpath.Path) bool {
			return strings.Contains(status.Message, "illegal base64") ||
				strings.Contains(status.Message, "cannot unmarshal") && mentions(status.Message, "."+keyOf(path))
		})
	case Denied:
		return anyPath(func(path fieldpath.Path) bool { return mentions(webhookVerdict(err), keyOf(path)) })
	}
	return false
}

// keyOf returns the last key of a path.
func keyOf(path fieldpath.Path) (key string) {
	for _, step := range path {
		if name, isKey := step.(string); isKey {
			key = name
		}
	}
	return key
}

// mentions reports whether a text has a name that is not just part of a longer word.
func mentions(text, name string) bool {
	start := `(^|[^\w-])`
	if strings.HasPrefix(name, ".") {
		start, text = "", "."+text
	}
	return regexp.MustCompile(start + regexp.QuoteMeta(name) + `($|[^\w-])`).MatchString(text)
}

var withDots = strings.NewReplacer(`["`, ".", `"]`, "", "[", ".", "]", "")

// concerns reports whether the verdict is on the field at a path, on a part of it, or on a parent below the top level. The
// server blames all of spec or data for any change to some kinds.
func (f Field) concerns(path fieldpath.Path) bool {
	blamed, field := withDots.Replace(f.Path), withDots.Replace(path.String())
	// The server copies clusterIP into clusterIPs, and validates that.
	return fieldpath.Within(blamed, field) || fieldpath.Within(blamed, field+"s") ||
		strings.Contains(blamed, ".") && fieldpath.Within(field, blamed)
}

// Conflict is a field that another manager owns, with another value.
type Conflict struct{ Manager, Field string }

var conflictManager = regexp.MustCompile(`conflict with "((?:\\.|[^"])*)"`)

// Conflicts returns the ownership conflicts that an error reports.
func Conflicts(err error) []Conflict {
	var conflicts []Conflict
	status, _ := statusOf(err)
	for _, cause := range causesIn(status) {
		if match := conflictManager.FindStringSubmatch(cause.Message); match != nil &&
			cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, Conflict{Manager: match[1], Field: strings.TrimPrefix(cause.Field, ".")})
		}
	}
	return conflicts
}

var echoedObject = regexp.MustCompile(`(?s)(Invalid value: )(\{.*\}|[\w.]+\{.*\}):`)

// Abridge drops the whole struct that the server echoes with some errors.
func Abridge(message string) string { return echoedObject.ReplaceAllString(message, "${1}{...}:") }
