// Package filter runs an input's steps on objects that another tool hands over: Helm, kustomize or a kyaml pipeline.
package filter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/render"
	"github.com/kx-engine/kx/internal/object"
)

// PostRender transforms the stream that Helm gives a post-renderer.
func PostRender(ctx context.Context, in loader.Input) (*pipeline.Bundle, error) {
	data, err := source.ReadStream(ctx, in.Pipeline.Stdin)
	if err != nil {
		return nil, err
	}
	p, err := withoutSources(ctx, in)
	if err != nil {
		return nil, err
	}
	return run(ctx, in, p, manifest.File{Name: source.Stdin, SharedAnchors: true}, data)
}

// Function acts as a KRM function, and returns the warnings that it wrote as results.
func Function(ctx context.Context, in loader.Input, w io.Writer) (manifest.Findings, error) {
	data, err := source.ReadStream(ctx, in.Pipeline.Stdin)
	if err != nil {
		return nil, err
	}
	file := manifest.File{Name: source.Stdin, Generated: true}
	documents, problems := file.Documents(data)
	if len(problems) > 0 {
		return nil, problems
	}
	if len(documents) != 1 || !documents[0].Value.Field("kind").Is("ResourceList") || documents[0].Value.Field("items") == nil {
		return nil, errors.New("a KRM function reads one ResourceList with items; for plain manifests, use kx render -f -")
	}
	p, err := functionProject(ctx, in, documents[0].Value.Field("functionConfig"))
	var bundle *pipeline.Bundle
	if err == nil {
		bundle, err = run(ctx, in, p, file, data)
	}
	if err == nil {
		return bundle.Findings, writeResourceList(w, bundle.Objects, bundle.Findings)
	}
	reasons, ok := errors.AsType[manifest.Findings](err)
	if !ok {
		reasons = manifest.Findings{{Severity: manifest.Error, Message: err.Error()}}
	}
	given, _ := file.Parse(data) // its findings are among the reasons
	return nil, errors.Join(err, writeResourceList(w, given, reasons))
}

// withoutSources drops the project's sources, so that one kx.yaml serves both kx and the other tool.
func withoutSources(ctx context.Context, in loader.Input) (*project.Project, error) {
	p, err := in.ReadProject(ctx, loader.ToInstall)
	if err == nil {
		p.Sources = p.Sources[len(p.Sources)-len(in.Files)-len(in.Kustomizations):]
		ofDroppedSources := func(s project.Step) bool { return len(s.Within) > 0 }
		p.Transforms, p.Checks = slices.DeleteFunc(p.Transforms, ofDroppedSources), slices.DeleteFunc(p.Checks, ofDroppedSources)
	}
	return p, err
}

func functionProject(ctx context.Context, in loader.Input, config object.JSON) (*project.Project, error) {
	ref := object.Ref{APIVersion: config.Field("apiVersion").Text(), Kind: config.Field("kind").Text()}
	if project.Is(ref) {
		return in.ParseProject(ctx, loader.ToInstall, func(o project.Options) (*project.Project, error) {
			return project.Parse(manifest.File{Name: "functionConfig", Generated: true}, manifest.Emit(config), ".", o)
		})
	}
	if ref.Kind == "ConfigMap" {
		vars := map[string]string{}
		for key, value := range config.Field("data").Members() {
			vars[key.Text()] = value.Text()
			if value.Type() != object.String {
				vars[key.Text()] = string(value)
			}
		}
		maps.Copy(vars, in.Vars)
		in.Vars = vars
	}
	return withoutSources(ctx, in)
}

func run(ctx context.Context, in loader.Input, p *project.Project, file manifest.File, data []byte) (*pipeline.Bundle, error) {
	given, remarks := file.Parse(data)
	if err := remarks.Err(); err != nil {
		return nil, err
	}
	in.Pipeline.Stdin, in.Pipeline.Given, in.Pipeline.Filter = nil, given, true
	bundle, err := in.Run(ctx, p)
	if err != nil {
		return nil, err
	}
	bundle.Findings = append(remarks, bundle.Findings...)
	return bundle, nil
}

func writeResourceList(w io.Writer, objects []*manifest.Object, results manifest.Findings) error {
	head := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n"
	if len(objects) == 0 {
		head = head[:len(head)-1] + " []\n"
	}
	tail, err := krmResults(results)
	if err != nil {
		return err
	}
	return render.Each(w, objects, head, "", string(tail), func(o *manifest.Object) []byte { return asListItem(itemYAML(o)) })
}

func asListItem(document []byte) (item []byte) {
	lead := "- "
	for line := range bytes.Lines(document) {
		if bytes.HasPrefix(line, []byte("...")) && len(bytes.Fields(line)[0]) == len("...") {
			break
		}
		if len(line) > 1 {
			item, lead = append(item, lead...), "  "
		}
		item = append(item, line...)
	}
	return item
}

func krmResults(findings manifest.Findings) ([]byte, error) {
	type field struct {
		Path string `json:"path"`
	}
	type result struct {
		Message  string            `json:"message"`
		Severity manifest.Severity `json:"severity"`
		Object   *object.Ref       `json:"resourceRef,omitzero"`
		Field    field             `json:"field,omitzero"`
		Tags     map[string]string `json:"tags,omitempty"`
	}
	var results []result
	for _, f := range findings {
		r := result{Message: f.Message, Severity: f.Severity, Object: f.Object, Field: field{f.Path}}
		if f.Object == nil { // the specification has no field without an object
			r.Message, r.Field = f.String(), field{}
		}
		if f.Rule != "" {
			r.Tags = map[string]string{"rule": f.Rule}
		}
		results = append(results, r)
	}
	if results == nil {
		return nil, nil
	}
	value, err := object.Marshal(map[string]any{"results": results})
	return manifest.Emit(value), err
}
