package engine

import (
	"context"
	"io"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kx-engine/kx/engine/internal/filter"
)

// PostRender is Render for the stream that Helm gives a post-renderer on Input.Stdin, which takes the place of the
// project's sources. It runs the project's checks too, and leaves names and repeated objects to Helm.
func PostRender(ctx context.Context, in Input) (*Rendered, error) {
	return publishRendered(filter.PostRender(ctx, in.internal()))
}

// RunFunction acts as a KRM function: it reads a ResourceList from Input.Stdin, transforms and checks its items, and
// writes one to w. A functionConfig of kind Project takes the place of Input.Project, and the data of a ConfigMap sets
// variables. If the run fails, the ResourceList has the items unchanged and the reasons as results.
func RunFunction(ctx context.Context, in Input, w io.Writer) (Findings, error) {
	remarks, err := filter.Function(ctx, in.internal(), w)
	return findings(remarks), publicError(err, nil)
}

// AsFilter offers the input's transforms and checks as one stage of a kio.Pipeline. As with PostRender, the stage's nodes
// take the place of the project's sources. Warnings reach Input.OnEvent, and an error about the objects is Findings.
func AsFilter(ctx context.Context, in Input) kio.Filter {
	return kio.FilterFunc(func(nodes []*yaml.RNode) ([]*yaml.RNode, error) {
		results, err := filter.Nodes(ctx, in.internal(), nodes)
		return results, publicError(err, nil)
	})
}
