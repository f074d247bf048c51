package planner

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Health is the state of one installed object.
type Health struct {
	Object         object.Ref
	State, Message string
}

// Status reads what is installed: the members of the inventory if the bundle has a name, and else its objects.
func Status(ctx context.Context, cluster Cluster, diagnoser *readiness.Diagnoser, bundle *pipeline.Bundle, namespace string) ([]Health, []plan.Output, error) {
	p, err := newPlanner(ctx, cluster, bundle, namespace, plan.Options{})
	switch {
	case err != nil:
		return nil, nil, err
	case !p.Named():
		if p.stored.Entries, _, err = p.inputEntries(); err != nil {
			return nil, nil, err
		}
	case p.InventoryVersion == "":
		return nil, nil, fmt.Errorf("there is no installation %q in namespace %q; if it lives elsewhere, pass -n",
			p.Installation.Name, p.Installation.Namespace)
	}
	members := p.leaving()
	p.graph, _ = graph.Build(graph.Input{Namespace: p.Installation.Namespace, Scope: p.API.Scope})
	for i, it := range members {
		it.node = &graph.Node{Index: i, ID: it.ID()}
	}
	p.items = members[:len(members):len(members)]
	p.addOutputs(p.outputDefinitions())
	if err := p.Findings.Err(); err != nil {
		return nil, nil, err
	}
	if err := p.observe(ctx, nil); err != nil {
		return nil, nil, err
	}

	health := make([]Health, len(members))
	diagnoser.Secrets = p.Secrets
	var judging errgroup.Group
	judging.SetLimit(p.Server.Concurrency())
	for i, it := range members {
		judging.Go(func() error {
			state, message := p.healthOf(ctx, diagnoser, it)
			health[i] = Health{it.Ref, state, p.Secrets.Text(message)}
			return ctx.Err()
		})
	}
	if err := judging.Wait(); err != nil {
		return nil, nil, err
	}
	lookup := plan.LiveLookup(ctx, p.Server)
	for i := range p.Outputs {
		output := &p.Outputs[i]
		obj := p.items[output.Step].Live.Map()
		if values := output.Find(obj); len(values) > 0 {
			output.Set(values, secret.Sensitive(obj, output.Find, lookup), p.Secrets)
		}
	}
	return health, p.Outputs, nil
}

func (p *planner) healthOf(ctx context.Context, diagnoser *readiness.Diagnoser, it *item) (state, message string) {
	switch {
	case it.unreadable != nil:
		return "unknown", it.unreadable.Error()
	case it.Resource == nil && p.API.GroupFailed(it.Group):
		return "unknown", "discovery of its group failed"
	case it.Resource == nil:
		return "missing", "its kind is not served"
	case it.Live == nil && it.Entry.Lasting && it.Entry.UID != "":
		return "missing", "a hook that is meant to stay, and is gone"
	case it.Live == nil && it.Entry.Finished:
		return "ready", "it completed and is gone"
	case it.Live == nil && it.Entry.UID == "" && it.Entry.Digest != "":
		return "ready", "a hook that has not been due"
	case it.Live == nil:
		return "missing", "it does not exist"
	}
	options, _ := annotation.Parse(annotation.Of(it.Live))
	verdict := diagnoser.Judge(ctx, it.Resource, it.Live, options)
	if verdict.State == readiness.Pending || verdict.State == readiness.Failed {
		verdict.Message = strings.Join(append([]string{verdict.Message}, diagnoser.Clues(ctx, it.Live)...), "\n")
	}
	return map[readiness.State]string{
		readiness.Inert: "ready", readiness.Ready: "ready", readiness.Unknown: "unknown",
		readiness.Pending: "progressing", readiness.Failed: "failed",
	}[verdict.State], verdict.Message
}
