package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
	"github.com/kx-engine/kx/transforms"
)

func bindBuiltin(s *step, files stepFiles) (func(context.Context, *batch) error, error) {
	builtins := transforms.Builtins()
	definition, ok := builtins[s.Use]
	switch {
	case s.check:
		return nil, errors.New("a check is a script (.py, .ts, .js, .star), a .wasm file, an https:// address or an oci:// reference")
	case !ok:
		return nil, fmt.Errorf("this is no built-in, script or .wasm file%s", project.Suggest(s.Use, slices.Sorted(maps.Keys(builtins))))
	case s.Protocol != "" || s.SHA256 != "":
		return nil, errors.New("a built-in takes no protocol or sha256")
	}
	for key := range s.With.Members() {
		if name := key.Text(); !definition.AnyKey && !slices.Contains(definition.Keys, name) {
			return nil, builtin.KeyErrorf(name, "unknown key%s", project.Suggest(name, definition.Keys))
		}
	}
	transform, err := definition.New(builtin.Config{
		With: s.With, HasSelect: s.Select != nil, ParseYAML: parseYAML,
		ReadFile: files.read,
	})
	s.follows = definition.Follows
	return func(_ context.Context, b *batch) error { return runBuiltin(transform, b) }, err
}

func runBuiltin(transform builtin.Transform, b *batch) error {
	edit, err := transform(builtin.Scope{Objects: b.view, Namespace: b.namespace})
	if err != nil {
		return err
	}
	return b.each(func(i int, o *outcome) error {
		body, err := edit(b.view[b.indexes[i]], o)
		if err != nil || body == nil {
			return err
		}
		return o.keep(b.step.Name, body)
	})
}

// outcome is what a step makes of one object.
type outcome struct {
	input    *manifest.Object
	outputs  []*manifest.Object
	findings manifest.Findings
	err      error
}

func (o *outcome) keep(step string, body object.JSON) error {
	edited, err := o.input.Edit(step, body)
	if err != nil {
		return fmt.Errorf("in its result, %w", err)
	}
	o.outputs = append(o.outputs, edited)
	return nil
}

func (o *outcome) Info(rule string, path fieldpath.Path, message string) {
	o.findings = append(o.findings, o.input.Finding(manifest.Info, rule, path, message))
}

func (o *outcome) Error(rule string, path fieldpath.Path, message string) {
	o.findings = append(o.findings, o.input.Finding(manifest.Error, rule, path, message))
}

// each fills in the batch from every input's outcome, and returns the error of the earliest that failed.
func (b *batch) each(do func(i int, o *outcome) error) (err error) {
	outcomes := make([]outcome, len(b.inputs))
	parallel.For(len(outcomes), func(i int) {
		outcomes[i].input = b.inputs[i]
		outcomes[i].err = do(i, &outcomes[i])
	})
	b.outputs = make([][]*manifest.Object, len(outcomes))
	for i, o := range outcomes {
		b.outputs[i], b.findings = o.outputs, append(b.findings, o.findings...)
		if err == nil && o.err != nil {
			err = objectError{o.input, o.err}
		}
	}
	return err
}
