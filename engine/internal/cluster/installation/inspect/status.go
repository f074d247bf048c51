package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/hook"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Health is the state of one installed object.
type Health struct {
	Object                 object.Ref
	Source, State, Message string
}

// Status returns the health of each member and of the kept data, and the outputs.
func (i *Installation) Status(ctx context.Context, diagnoser *readiness.Diagnoser) ([]Health, []plan.Output, error) {
	members, err := i.read(ctx, slices.DeleteFunc(slices.Concat(i.Entries, i.Kept), func(e installation.Entry) bool { return !i.Selects(e.Source) }))
	if err != nil {
		return nil, nil, err
	}
	members = slices.DeleteFunc(members, func(m member) bool { return m.Entry.Kept && m.Live == nil && m.unreadable == nil })
	secrets := i.input.Secrets
	diagnoser.Secrets, diagnoser.Rules = secrets, i.Health
	if len(i.input.Health) > 0 {
		diagnoser.Rules = i.input.Health
	}
	health := make([]Health, len(members))
	var judging errgroup.Group
	judging.SetLimit(i.Client.Concurrency())
	for n, m := range members {
		judging.Go(func() error {
			state, message := healthOf(ctx, diagnoser, m)
			health[n] = Health{m.Ref, installation.SourceName(m.Entry.Source), state, secrets.Text(message)}
			return ctx.Err()
		})
	}
	if err := judging.Wait(); err != nil {
		return nil, nil, err
	}
	outputs, err := i.outputs(ctx, members)
	return health, outputs, err
}

func healthOf(ctx context.Context, diagnoser *readiness.Diagnoser, m member) (state, message string) {
	switch {
	case m.unreadable != nil:
		return "unknown", m.unreadable.Error()
	case m.Entry.Kept:
		return "kept", "it has left the input, and stays until a run is allowed to delete it"
	case m.Resource == nil:
		return "missing", "its kind is not served"
	case m.Live == nil:
		return healthOfAbsent(m.Entry)
	}
	options, _ := annotation.Parse(annotation.Of(m.Live))
	verdict := diagnoser.Judge(ctx, m.Resource, m.Live, options)
	if verdict.State == readiness.Pending || verdict.State == readiness.Failed {
		diagnosis := diagnoser.Diagnose(ctx, m.Live)
		if diagnosis.DeadEnd != "" {
			verdict = readiness.Verdict{State: readiness.Failed, Message: diagnosis.DeadEnd}
		}
		verdict.Message = strings.Join(append([]string{verdict.Message}, diagnosis.Lines()...), "\n")
	}
	return map[readiness.State]string{
		readiness.Inert: "ready", readiness.Ready: "ready", readiness.Unknown: "unknown",
		readiness.Pending: "progressing", readiness.Failed: "failed",
	}[verdict.State], verdict.Message
}

func healthOfAbsent(entry installation.Entry) (state, message string) {
	switch ran := hook.StateOf(entry); {
	case hook.Lasting(entry):
		return "missing", "a hook that is meant to stay, and is gone"
	case entry.Finished, ran == hook.Succeeded:
		return "ready", "it completed and is gone"
	case ran == hook.NotRun:
		return "ready", "a hook that has not been due"
	case ran == hook.Failed:
		return "failed", "a hook that failed, and was deleted"
	}
	return "missing", "it does not exist"
}

// outputs reads those of kx.yaml, or without one those that the last apply stored.
func (i *Installation) outputs(ctx context.Context, members []member) (outputs []plan.Output, _ error) {
	definitions := i.input.Outputs
	if len(definitions) == 0 {
		definitions = pipeline.OutputDefinitions(i.Outputs)
	}
	steps := make([]*plan.Step, len(members))
	for n, m := range members {
		steps[n] = m.Step
	}
	flow := secret.NewFlow(plan.LiveLookup(ctx, i.Client))
	for _, definition := range definitions {
		output, problem := plan.ResolveOutput(definition, steps, i.API, i.Namespace)
		if problem != nil {
			return nil, manifest.Findings{*problem}
		}
		var source member
		if output.Step >= 0 {
			source = members[output.Step]
		} else {
			from := output.From()
			outside, err := i.read(ctx, []installation.Entry{{APIVersion: from.Group + "/", Kind: from.Kind, Namespace: from.Namespace, Name: from.Name}})
			if err != nil {
				return nil, err
			}
			source = outside[0]
		}
		obj := source.Live.Map()
		if values := output.Find(obj); len(values) > 0 {
			output.Set(values, source.ReadsSecret(obj, output.Find, flow), i.input.Secrets)
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// byGravity lists the states of an object, the worst last.
var byGravity = []string{"kept", "ready", "unknown", "progressing", "missing", "failed"}

// SourceHealth sums up the health of some objects by source, sorted by name.
func (i *Installation) SourceHealth(objects []Health) (sources []SourceSummary) {
	worst := map[string]int{}
	for _, health := range objects {
		worst[health.Source] = max(worst[health.Source], slices.Index(byGravity, health.State))
	}
	for _, name := range slices.Sorted(maps.Keys(worst)) {
		source := SourceSummary{i.Source(name), byGravity[worst[name]]}
		source.Name = name
		sources = append(sources, source)
	}
	return sources
}
