package annotation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Mutation fills one field of its object from another object's live value.
type Mutation struct {
	// Source has no namespace where it shares the target's.
	Source                        object.ID
	SourcePath, TargetPath, Token string
	source, target                *jsonpath.Path
}

func parseMutations(value string) ([]Mutation, error) {
	var entries []struct {
		SourceRef                     struct{ APIVersion, Group, Kind, Name, Namespace string }
		SourcePath, TargetPath, Token string
	}
	if err := yaml.UnmarshalStrict([]byte(value), &entries); err != nil {
		return nil, fmt.Errorf("it must be a YAML list of {sourceRef, sourcePath, targetPath, token}: %w", err)
	}
	mutations := make([]Mutation, len(entries))
	for i, entry := range entries {
		ref := entry.SourceRef
		if ref.Kind == "" || ref.Name == "" {
			return nil, fmt.Errorf("entry %d: sourceRef needs a kind and a name", i+1)
		}
		ref.Group = cmp.Or(ref.Group, kinds.Group(ref.APIVersion))
		source, sourceErr := parsePath("sourcePath", entry.SourcePath)
		target, targetErr := parsePath("targetPath", entry.TargetPath)
		if err := errors.Join(sourceErr, targetErr); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		mutations[i] = Mutation{
			Source:     object.ID{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name},
			SourcePath: entry.SourcePath, TargetPath: entry.TargetPath, Token: entry.Token,
			source: source, target: target,
		}
	}
	return mutations, nil
}

// quotedOrDashed matches a string literal, to pass over it, or a name such as .db-host.
var quotedOrDashed = regexp.MustCompile(`"(?:\\.|[^"])*"|'(?:\\.|[^'])*'|\.[A-Za-z_]\w*[-/][\w/-]*`)

// parsePath reads RFC 9535, and also the dashed names after a dot that this annotation's other readers allow.
func parsePath(field, text string) (*jsonpath.Path, error) {
	path, err := jsonpath.Parse(quotedOrDashed.ReplaceAllStringFunc(text, func(match string) string {
		if name, dashed := strings.CutPrefix(match, "."); dashed {
			return "['" + name + "']"
		}
		return match
	}))
	if err != nil {
		return nil, fmt.Errorf("%s %q is not a JSONPath such as $.spec.clusterIP: %w", field, text, err)
	}
	return path, nil
}

// ReadsStatus reports whether the value is one that a controller reports.
func (m Mutation) ReadsStatus() bool {
	return strings.HasPrefix(m.source.String(), `$["status"]`)
}

// Read returns the values at the source path that are set.
func (m Mutation) Read(source map[string]any) []any {
	var values []any
	for _, value := range m.source.Select(source) {
		if value != nil && value != "" {
			values = append(values, value)
		}
	}
	return values
}

// Targets returns the fields of body that the target path matches.
func (m Mutation) Targets(body map[string]any) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, node := range m.target.SelectLocated(body) {
		path := make(fieldpath.Path, len(node.Path))
		for i, selector := range node.Path {
			switch selector := selector.(type) {
			case spec.Name:
				path[i] = string(selector)
			case spec.Index:
				path[i] = int(selector)
			}
		}
		paths = append(paths, path)
	}
	return paths
}

// Target returns the one field of body that the mutation fills, or why there is none.
func (m Mutation) Target(body map[string]any) (fieldpath.Path, error) {
	paths := m.Targets(body)
	if len(paths) != 1 || len(paths[0]) == 0 {
		return nil, fmt.Errorf("targetPath %s matches %d fields; it must match one, so give that field a placeholder",
			m.TargetPath, len(paths))
	}
	switch paths[0].String() {
	case "apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace":
		return nil, fmt.Errorf("targetPath %s is part of the object's identity, which the plan must know", m.TargetPath)
	}
	if text, _ := m.target.Select(body)[0].(string); !strings.Contains(text, m.Token) {
		return nil, fmt.Errorf("the field at %s must be a string that holds the token %s", m.TargetPath, m.Token)
	}
	return paths[0], nil
}

// Substitute returns what the target field becomes, given what it holds and the source's value.
func (m Mutation) Substitute(current, value any) any {
	if m.Token == "" {
		return value
	}
	text, isString := value.(string)
	if !isString {
		encoded, _ := json.Marshal(value) // decoded JSON always encodes
		text = string(encoded)
	}
	template, _ := current.(string)
	return strings.ReplaceAll(template, m.Token, text)
}

// MutationsOf returns the apply-time mutations of a decoded object.
func MutationsOf(obj map[string]any) []Mutation {
	text, _ := fieldpath.Get(obj, fieldpath.Path{"metadata", "annotations", MutationKey})
	value, _ := text.(string)
	if value == "" {
		return nil
	}
	options, _ := Parse(map[string]string{MutationKey: value})
	return options.Mutations
}
