package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/render"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Rendered holds transformed objects.
type Rendered struct {
	// Objects are in input order. Their Secret values are not masked.
	Objects []Object
	// Findings are the warnings and infos.
	Findings Findings

	bundle *pipeline.Bundle
}

// Object is one rendered object.
type Object struct{ obj *manifest.Object }

// Ref names the object.
func (o Object) Ref() Ref { return Ref(o.obj.Ref()) }

// Source gives the file and line that the object came from.
func (o Object) Source() string { return o.obj.Position().String() }

// JSON returns the object as compact JSON.
func (o Object) JSON() []byte { return bytes.Clone(o.obj.JSON()) }

// YAML returns the object as one YAML document, with the comments and layout of its source.
func (o Object) YAML() []byte { return bytes.Clone(o.obj.YAML()) }

// Render reads and transforms the input, with no cluster. It runs Input.Checks, but leaves the project's checks to
// Lint and to planning.
func Render(ctx context.Context, in Input) (*Rendered, error) {
	return publishRendered(in.internal().LoadSelected(ctx, loader.GivenChecks))
}

func publishRendered(bundle *pipeline.Bundle, err error) (*Rendered, error) {
	if err != nil {
		return nil, publicError(err, nil)
	}
	r := &Rendered{Objects: make([]Object, len(bundle.Objects)), Findings: findings(bundle.Findings), bundle: bundle}
	for i, o := range bundle.Objects {
		r.Objects[i] = Object{o}
	}
	return r, nil
}

// WriteYAML writes the objects as a stream of documents.
func (r *Rendered) WriteYAML(w io.Writer) error { return render.YAML(w, r.objects()) }

// WriteJSON writes the objects as one v1 List.
func (r *Rendered) WriteJSON(w io.Writer) error { return render.JSON(w, r.objects()) }

// WriteDir writes a file for each object, in the format "yaml" or "json", named so that sorted order is apply order.
// It removes the files that it wrote before and that are now stale, and never changes another.
func (r *Rendered) WriteDir(dir, format string) error {
	return publicError(render.Dir(r.bundle, dir, format), r.bundle.Secrets)
}

func (r *Rendered) objects() []*manifest.Object {
	objects := make([]*manifest.Object, len(r.Objects))
	for i, o := range r.Objects {
		objects[i] = o.obj
	}
	return objects
}

// Edit is what one step did to one object.
type Edit struct {
	Step string `json:"step"`
	// Action is "create", "update" or "delete".
	Action string `json:"action"`
	Object Ref    `json:"object"`
	// Source is the file and line that the object came from.
	Source string        `json:"source"`
	Fields []FieldChange `json:"fields,omitempty"`
}

// Explain lists what each step did, in the order in which the steps ran, with Secret values masked.
func (r *Rendered) Explain() []Edit {
	edits := []Edit{}
	for _, change := range r.bundle.Changes() {
		edit := Edit{Step: change.Step, Action: change.Action, Object: Ref(change.Object.Ref()), Source: change.Object.Position().String()}
		for _, field := range change.Fields {
			edit.Fields = append(edit.Fields, FieldChange{
				Path: fieldpath.Path(field.Path).String(), Before: rawCopy(field.Before), After: rawCopy(field.After),
			})
		}
		edits = append(edits, edit)
	}
	return edits
}

func rawCopy(value object.JSON) json.RawMessage { return bytes.Clone(value) }
