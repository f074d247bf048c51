package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/change/graph"
)

// Node is an object of the input, an object outside it that one depends on, or a group of objects such as a source.
type Node struct {
	Name string
	// Source is the object's file and line, and empty for any other node.
	Source string
	After  []Edge
}

// Edge says why a node waits for an earlier one.
type Edge struct {
	// To indexes the nodes.
	To int
	// Ready is true where the earlier node must be ready, and false where it need only exist.
	Ready bool
	Why   string
}

// Graph returns the input's objects in an order of apply, and the warnings on them. It needs no cluster.
func Graph(ctx context.Context, in Input) ([]Node, []Finding, error) {
	bundle, err := load(ctx, in, loadOptions{})
	if err != nil {
		return nil, nil, err
	}
	g, problems := graph.Build(graph.Input{
		Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: bundle.Namespace,
	})
	if err := problems.Err(); err != nil {
		return nil, nil, publicError(err, bundle.Secrets)
	}
	nodes := make([]Node, len(g.Nodes))
	for i, node := range g.Nodes {
		nodes[i].Name = node.String()
		if node.Object != nil {
			nodes[i].Source = node.Object.Position().String()
		}
		for _, edge := range node.After {
			nodes[i].After = append(nodes[i].After, Edge{To: edge.To.Index, Ready: edge.Ready, Why: edge.Why})
		}
	}
	return nodes, maskedFindings(append(bundle.Findings, problems...), bundle.Secrets), nil
}
