package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// result is a guest's finding, in the form of the KRM Functions Specification.
type result struct {
	message, rule, field string
	severity             manifest.Severity
	obj                  object.Ref
}

func parseResults(list object.JSON) (results []result, _ error) {
	if !list.Unset() && list.Type() != object.Array {
		return nil, fmt.Errorf(`"results" must be a list, not %s`, list.Type())
	}
	for _, value := range list.Elements() {
		ref := value.Field("resourceRef")
		r := result{
			message: value.Field("message").Text(), rule: value.Get("tags", "rule").Text(),
			field:    value.Get("field", "path").Text(),
			severity: manifest.Severity(cmp.Or(value.Field("severity").Text(), string(manifest.Error))),
			obj: object.Ref{
				APIVersion: ref.Field("apiVersion").Text(), Kind: ref.Field("kind").Text(),
				Namespace: ref.Field("namespace").Text(), Name: ref.Field("name").Text(),
			},
		}
		if value.Field("message").Type() != object.String {
			return nil, errors.New(`a result needs a "message"`)
		}
		if r.severity != manifest.Error && r.severity != manifest.Warning && r.severity != manifest.Info {
			return nil, fmt.Errorf("a result's severity is error, warning or info, not %q", r.severity)
		}
		results = append(results, r)
	}
	return results, nil
}

// finding places a result on its object, which may be nil.
func (s *step) finding(r result, o *manifest.Object) manifest.Finding {
	rule, message := cmp.Or(r.rule, strings.TrimSuffix(s.Name, path.Ext(s.Name))), r.message
	if s.translate != nil {
		message = s.translate(message)
	}
	if !strings.Contains(message, s.Name+":") { // as it does where a script fails
		message = s.Name + ": " + message
	}
	if slices.Contains(valueFree, rule) { // a guest's words are always masked
		rule = "guest-" + rule
	}
	if o == nil {
		finding := manifest.Finding{Rule: rule, Severity: r.severity, Message: message, Position: s.Locate()}
		if r.obj.Kind != "" {
			finding.Object = &r.obj
		}
		return finding
	}
	var field fieldpath.Path
	if r.field != "" {
		field = fieldIn(o, r.field)
		if field == nil {
			message += " (at " + r.field + ")"
		}
	}
	return o.Finding(r.severity, rule, field, message)
}

// fieldIn reads a guest's path, which may also be a JSON pointer.
func fieldIn(o *manifest.Object, text string) fieldpath.Path {
	if pointer, ok := strings.CutPrefix(text, "/"); ok {
		text = ""
		for token := range strings.SplitSeq(pointer, "/") {
			text += fmt.Sprintf("[%q]", strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
		}
	}
	pattern, err := fieldpath.ParsePattern(text)
	if err != nil {
		return nil
	}
	return pattern.Nearest(o.Map())
}

// directory finds the object that a result names. Guests often leave out the apiVersion or the namespace.
type directory map[object.ID][]*manifest.Object // each object by kind and name, with and without its namespace

func newDirectory(objects []*manifest.Object) directory {
	d := directory{}
	for _, o := range objects {
		ref := o.Ref()
		for _, namespace := range []string{ref.Namespace, anyNamespace} {
			key := object.ID{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
			d[key] = append(d[key], o)
		}
	}
	return d
}

const anyNamespace = "*"

func (d directory) find(ref object.Ref) *manifest.Object {
	candidates := d[object.ID{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}]
	if loose := d[object.ID{Kind: ref.Kind, Namespace: anyNamespace, Name: ref.Name}]; ref.Namespace == "" && len(loose) == 1 {
		candidates = loose
	}
	for _, o := range candidates {
		if ref.APIVersion == "" || ref.ID().Group == o.ID().Group {
			return o
		}
	}
	return nil
}
