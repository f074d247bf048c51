package engine

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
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
	p, err := in.readProject(ctx, toInstall)
	if err != nil {
		return nil, publicError(err, nil)
	}
	p.Checks = p.Checks[len(p.Checks)-len(in.Checks):]
	bundle, err := in.run(ctx, p, in.options())
	if err != nil {
		return nil, err
	}
	return newRendered(bundle), nil
}

func newRendered(bundle *pipeline.Bundle) *Rendered {
	r := &Rendered{Objects: make([]Object, len(bundle.Objects)), Findings: findings(bundle.Findings), bundle: bundle}
	for i, o := range bundle.Objects {
		r.Objects[i] = Object{o}
	}
	return r
}

// WriteYAML writes the objects as a stream of documents.
func (r *Rendered) WriteYAML(w io.Writer) error {
	return writeObjects(w, r.Objects, "", "---\n", "", func(o *manifest.Object) []byte {
		switch {
		case o.Preamble() == nil:
			return o.YAML()
		case o == r.Objects[0].obj:
			return slices.Concat(o.Preamble(), []byte("---\n"), o.YAML())
		}
		// Further on, a separator after the comments would make an empty document of them.
		return slices.Concat(o.Preamble(), o.YAML())
	})
}

// WriteJSON writes the objects as one v1 List.
func (r *Rendered) WriteJSON(w io.Writer) error {
	const head, indent = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [", "    "
	return writeObjects(w, r.Objects, head, ",", "\n  ]\n}\n", func(o *manifest.Object) []byte {
		return append([]byte("\n"+indent), indentJSON(o, indent)...)
	})
}

func indentJSON(o *manifest.Object, prefix string) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, o.JSON(), prefix, "  ") // an object's JSON is valid
	return out.Bytes()
}

// writeObjects formats in parallel, a batch at a time, so that the whole output is never in memory.
func writeObjects(w io.Writer, objects []Object, head, separator, tail string, format func(*manifest.Object) []byte) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 256<<10)
	_, _ = out.WriteString(head)
	before := ""
	for batch := range slices.Chunk(objects, 2048) {
		texts := make([][]byte, len(batch))
		parallel.For(len(batch), func(i int) { texts[i] = format(batch[i].obj) })
		for _, text := range texts {
			_, _ = out.WriteString(before)
			if _, err := out.Write(text); err != nil {
				return err
			}
			before = separator
		}
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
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
