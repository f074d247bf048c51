package transforms

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// patch is one document of a patch step.
type patch struct {
	body  object.JSON
	apply func(body, patch object.JSON) (object.JSON, error)
	// A patch that has a kind names its own target. Empty parts match anything.
	apiVersion string
	target     target
}

func newPatch(config builtin.Config) (builtin.Transform, error) {
	documents, err := patchDocuments(config)
	if err != nil {
		return nil, err
	}
	patchType, err := text(config, "type")
	if err != nil {
		return nil, err
	}
	patches := make([]patch, len(documents))
	for i, document := range documents {
		if patches[i], err = parsePatch(document, patchType, config.HasSelect && len(documents) == 1); err != nil {
			return nil, err
		}
	}
	return func(scope builtin.Scope) (builtin.Edit, error) {
		for _, p := range patches {
			found := slices.ContainsFunc(scope.Objects, func(o builtin.Object) bool { return o.Selected && p.matches(o, scope) })
			if !found && p.target.name != "" {
				return nil, fmt.Errorf("the patch is for %s %s, which is not in the input", p.target.kind, p.target.name)
			}
		}
		return func(o builtin.Object, _ builtin.Reporter) (body object.JSON, err error) {
			body = o.Body
			for _, p := range patches {
				if body != nil && err == nil && p.matches(o, scope) {
					body, err = p.apply(body, p.body)
				}
			}
			return body, err
		}, nil
	}, nil
}

func patchDocuments(config builtin.Config) (documents []object.JSON, err error) {
	inline := config.With.Field("patch")
	file, err := text(config, "file")
	switch {
	case err != nil:
	case inline.Unset() == (file == ""):
		err = errors.New("it needs either patch or file")
	case file != "":
		var data []byte
		if data, err = config.ReadFile(file); err != nil {
			return nil, builtin.KeyErrorf("file", "%v", err)
		}
		documents, err = config.ParseYAML(file, data)
	case inline.Type() == object.String:
		documents, err = config.ParseYAML("patch", []byte(inline.Text()))
	default:
		documents = []object.JSON{inline}
	}
	if err == nil && len(documents) == 0 {
		err = errors.New("the patch is empty")
	}
	return documents, err
}

func parsePatch(document object.JSON, patchType string, selected bool) (patch, error) {
	p, want := patch{body: document}, object.Mapping
	if patchType == "" && document.Type() == object.Array {
		patchType = "json"
	}
	switch patchType = cmp.Or(patchType, "strategic"); patchType {
	case "json":
		p.apply, want = object.JSON.Patch, object.Array
	case "merge":
		p.apply = func(body, patch object.JSON) (object.JSON, error) { return body.Merge(patch), nil }
	case "strategic":
		p.apply = strategicMerge
	default:
		return p, builtin.KeyErrorf("type", "use strategic, merge or json, not %q", patchType)
	}
	if document.Type() != want {
		return p, fmt.Errorf("a %s patch is %s, not %s", patchType, want, document.Type())
	}
	kind, name := document.Field("kind").Text(), document.Get("metadata", "name").Text()
	if kind == "" || name == "" && selected {
		return p, nil
	}
	// As in kustomize, a select overrides the name in the patch, and that name never renames.
	if !selected {
		p.apiVersion, p.target = document.Field("apiVersion").Text(), target{kind, document.Get("metadata", "namespace").Text(), name}
	}
	p.body = document.Delete("apiVersion").Delete("kind").Delete("metadata", "name").Delete("metadata", "namespace")
	return p, nil
}

func (p patch) matches(o builtin.Object, scope builtin.Scope) bool {
	like := func(want, have string) bool { return want == "" || want == have }
	return (p.apiVersion == "" || kinds.Group(p.apiVersion) == o.Group) && like(p.target.kind, o.Kind) &&
		like(p.target.name, o.Name) && like(p.target.namespace, cmp.Or(o.Namespace, scope.Namespace))
}
