package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// inspection is what the commands share that only read an installation.
type inspection struct {
	inputs  inputFlags
	cluster clusterFlags
	format  string
}

// register adds the flags of a command that goes by the input's objects where the installation has no name.
func (i *inspection) register(cmd *cobra.Command) {
	i.inputs.registerSources(cmd)
	i.cluster.register(cmd)
	outputFlag(cmd, &i.format, "text", "json")
}

// registerNamed adds the flags of a command that reads an installation's revisions, and no source.
func (i *inspection) registerNamed(cmd *cobra.Command, formats ...string) {
	i.inputs.registerSelection(cmd)
	i.inputs.registerIdentity(cmd)
	i.cluster.register(cmd)
	outputFlag(cmd, &i.format, formats...)
}

// open returns the one cluster to read.
func (i *inspection) open(t *view.Terminal) (connection, engine.Input, error) {
	targets, err := connectAll(t, &i.inputs, &i.cluster, i.inputs.in.Name != "")
	if err != nil {
		return connection{}, engine.Input{}, err
	}
	if len(targets) > 1 {
		return connection{}, engine.Input{}, fmt.Errorf("--env picks %d environments, and this takes one", len(targets))
	}
	return targets[0].connection, targets[0].Input, nil
}

func (i *inspection) read(ctx context.Context, t *view.Terminal) (*engine.Status, error) {
	cluster, in, err := i.open(t)
	if err != nil {
		return nil, err
	}
	return cluster.Status(ctx, in)
}

// inspectAll asks the cluster of each environment, and writes a line for each. One that fails does not hide the others.
func inspectAll[T any](ctx context.Context, t *view.Terminal, i *inspection,
	ask func(*engine.Cluster, context.Context, engine.Input) (T, error), summarise func(T) string,
) ([]T, error) {
	targets, err := connectAll(t, &i.inputs, &i.cluster, false)
	if err != nil {
		return nil, err
	}
	results, errs := askEach(targets, func(t target) (T, error) { return ask(t.Cluster, ctx, t.Input) })
	answers := make([]report.Answer, len(targets))
	for n, target := range targets {
		if err := errs[n]; err != nil {
			answers[n], errs[n] = report.Answer{Environment: target.Name, Summary: "could not be read", Error: err.Error()}, target.blame(err)
		} else {
			answers[n] = report.Answer{Environment: target.Name, Summary: summarise(results[n]), Result: results[n]}
		}
	}
	return results, errors.Join(append(errs, report.WriteAnswers(t, answers, i.format))...)
}
