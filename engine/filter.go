package engine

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
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// PostRender is Render for the stream that Helm gives a post-renderer on Input.Stdin, which takes the place of the
// project's sources. It runs the project's checks too, and leaves names and repeated objects to Helm.
func PostRender(ctx context.Context, in Input) (*Rendered, error) {
	data, err := source.ReadStream(ctx, in.Stdin)
	if err != nil {
		return nil, err
	}
	p, err := in.filterProject(ctx)
	if err != nil {
		return nil, publicError(err, nil)
	}
	return in.filter(ctx, p, manifest.File{Name: source.Stdin, SharedAnchors: true}, data)
}

// RunFunction acts as a KRM function: it reads a ResourceList from Input.Stdin, transforms and checks its items, and
// writes one to w. A functionConfig of kind Project takes the place of Input.Project, and the data of a ConfigMap sets
// variables. If the run fails, the ResourceList has the items unchanged and the reasons as results.
func RunFunction(ctx context.Context, in Input, w io.Writer) (Findings, error) {
	data, err := source.ReadStream(ctx, in.Stdin)
	if err != nil {
		return nil, err
	}
	file := manifest.File{Name: source.Stdin, Generated: true}
	documents, problems := file.Documents(data)
	if len(problems) > 0 {
		return nil, findings(problems)
	}
	if len(documents) != 1 || !documents[0].Value.Field("kind").Is("ResourceList") || documents[0].Value.Field("items") == nil {
		return nil, errors.New("a KRM function reads one ResourceList with items; for plain manifests, use kx render -f -")
	}
	p, err := in.functionProject(ctx, documents[0].Value.Field("functionConfig"))
	var rendered *Rendered
	if err == nil {
		rendered, err = in.filter(ctx, p, file, data)
	}
	if err == nil {
		return rendered.Findings, writeResourceList(w, rendered.Objects, rendered.Findings)
	}
	reasons, ok := errors.AsType[Findings](publicError(err, nil))
	if !ok {
		reasons = Findings{{Severity: SeverityError, Message: err.Error()}}
	}
	given, _ := file.Parse(data) // its findings are among the reasons
	return nil, errors.Join(publicError(err, nil), writeResourceList(w, newRendered(&pipeline.Bundle{Objects: given}).Objects, reasons))
}

// filterProject drops the project's sources, so that one kx.yaml serves both kx and the other tool.
func (in Input) filterProject(ctx context.Context) (*project.Project, error) {
	p, err := in.readProject(ctx, toInstall)
	if err == nil {
		p.Sources = p.Sources[len(p.Sources)-len(in.Files)-len(in.Kustomizations):]
		ofDroppedSources := func(s project.Step) bool { return len(s.Within) > 0 }
		p.Transforms, p.Checks = slices.DeleteFunc(p.Transforms, ofDroppedSources), slices.DeleteFunc(p.Checks, ofDroppedSources)
	}
	return p, err
}

func (in Input) functionProject(ctx context.Context, config object.JSON) (*project.Project, error) {
	ref := object.Ref{APIVersion: config.Field("apiVersion").Text(), Kind: config.Field("kind").Text()}
	if project.Is(ref) {
		return in.parseProject(ctx, toInstall, func(o project.Options) (*project.Project, error) {
			return project.Parse(manifest.File{Name: "functionConfig", Generated: true}, manifest.Emit(config), ".", o)
		})
	}
	if ref.Kind == "ConfigMap" {
		vars := map[string]string{}
		for key, value := range config.Field("data").Members() {
			if vars[key.Text()] = value.Text(); value.Type() != object.String {
				vars[key.Text()] = string(value)
			}
		}
		maps.Copy(vars, in.Vars)
		in.Vars = vars
	}
	return in.filterProject(ctx)
}

func (in Input) filter(ctx context.Context, p *project.Project, file manifest.File, data []byte) (*Rendered, error) {
	given, remarks := file.Parse(data)
	if err := remarks.Err(); err != nil {
		return nil, publicError(err, nil)
	}
	options := in.options()
	options.Stdin, options.Given, options.Filter = nil, given, true
	bundle, err := in.run(ctx, p, options)
	if err != nil {
		return nil, err
	}
	bundle.Findings = append(remarks, bundle.Findings...)
	return newRendered(bundle), nil
}

func writeResourceList(w io.Writer, objects []Object, results Findings) error {
	head := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n"
	if len(objects) == 0 {
		head = head[:len(head)-1] + " []\n"
	}
	tail, err := krmResults(results)
	if err != nil {
		return err
	}
	return writeObjects(w, objects, head, "", string(tail), func(o *manifest.Object) []byte { return asListItem(itemYAML(o)) })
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

func krmResults(findings Findings) ([]byte, error) {
	type field struct {
		Path string `json:"path"`
	}
	type result struct {
		Message  string            `json:"message"`
		Severity Severity          `json:"severity"`
		Object   Ref               `json:"resourceRef,omitzero"`
		Field    field             `json:"field,omitzero"`
		Tags     map[string]string `json:"tags,omitempty"`
	}
	var results []result
	for _, f := range findings {
		r := result{Message: f.Message, Severity: f.Severity, Object: f.Object, Field: field{f.Path}}
		if f.Object == (Ref{}) { // the specification has no field without an object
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
