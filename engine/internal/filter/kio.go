package filter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// Nodes transforms the nodes of a kio.Pipeline. Warnings go to the input's log.
func Nodes(ctx context.Context, in loader.Input, nodes []*yaml.RNode) ([]*yaml.RNode, error) {
	var stream bytes.Buffer
	for _, node := range nodes {
		text, err := node.String()
		if err != nil {
			return nil, err
		}
		stream.WriteString("---\n" + text)
	}
	p, err := withoutSources(ctx, in)
	if err != nil {
		return nil, err
	}
	bundle, err := run(ctx, in, p, manifest.File{Name: "<kio>", Generated: true}, stream.Bytes())
	if err != nil {
		return nil, err
	}
	for _, finding := range bundle.Findings {
		if finding.Severity == manifest.Warning {
			in.Pipeline.Log(finding.String())
		}
	}
	results := make([]*yaml.RNode, len(bundle.Objects))
	for i, o := range bundle.Objects {
		if results[i], err = yaml.Parse(string(itemYAML(o))); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// itemYAML is an object's text for a tool that tracks objects by annotations.
func itemYAML(o *manifest.Object) []byte {
	if !o.Created() {
		return o.YAML()
	}
	// A copy must not pass for the object that it was made from.
	return manifest.Emit(pipeline.Untagged(o.Body().Delete("metadata", "annotations", "kustomize.config.k8s.io/id"), nil))
}

// StepFunc makes a Step.Func of a Step.Filter.
func StepFunc(filter kio.Filter) func(context.Context, []map[string]any) ([]map[string]any, error) {
	return func(_ context.Context, objects []map[string]any) (_ []map[string]any, err error) {
		nodes, given := make([]*yaml.RNode, len(objects)), map[*yaml.RNode]map[string]any{}
		for i, tree := range objects {
			if nodes[i], err = yaml.FromMap(tree); err != nil {
				return nil, err
			}
			given[nodes[i]] = tree
		}
		if nodes, err = filter.Filter(nodes); err != nil {
			return nil, err
		}
		results := make([]map[string]any, len(nodes))
		for i, node := range nodes {
			if results[i], err = treeOf(node); err != nil {
				return nil, fmt.Errorf("item %d of its result is not an object: %w", i+1, err)
			}
			// The map that went in must come out, for the object to keep its file, line and comments.
			if tree := given[node]; tree != nil {
				delete(given, node)
				clear(tree)
				maps.Copy(tree, results[i])
				results[i] = tree
			}
		}
		return results, nil
	}
}

func treeOf(node *yaml.RNode) (map[string]any, error) {
	if yaml.IsMissingOrNull(node) {
		return nil, errors.New("it is empty")
	}
	text, err := node.MarshalJSON()
	if err != nil {
		return nil, err
	}
	value, err := object.Parse(text)
	return value.Map(), err
}
