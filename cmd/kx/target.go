package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// target is one environment that a command works on. Without --env there is one, which has no name.
type target struct {
	engine.Environment
	connection
}

// place names the target in a plan's title and in a question.
func (t target) place() string {
	if t.Name == "" {
		return t.label
	}
	return fmt.Sprintf("%s (%s)", t.Name, t.label)
}

// blame leads an error with the environment's name.
func (t target) blame(err error) error {
	if err == nil || t.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", t.Name, err)
}

// several reports whether --env can pick more than one environment. The shape of the output goes by this and not by the
// number that match, so that a script can rely on it.
func (f *inputFlags) several() bool {
	return len(f.envs) > 1 || strings.ContainsAny(strings.Join(f.envs, ""), "*?[,")
}

// connectAll returns the cluster of each environment that --env picks. selfContained says that the command takes
// nothing from the project, which then need not have one picked.
func connectAll(t *view.Terminal, inputs *inputFlags, cluster *clusterFlags, selfContained bool) ([]target, error) {
	environments, err := inputs.environments(t)
	if err == nil && len(inputs.envs) == 0 && !selfContained {
		err = refuseUnpicked(environments[0].Input)
	}
	if err != nil {
		return nil, err
	}
	overridden := cluster.overrides.CurrentContext+cluster.overrides.ClusterInfo.Server+cluster.overrides.Context.Cluster != ""
	if overridden && len(environments) > 1 {
		return nil, errors.New("--context, --cluster and --server would send every environment to one cluster; pick one environment with them")
	}
	targets := make([]target, len(environments))
	for i, e := range environments {
		flags := *cluster
		targets[i].Environment = e
		if e.Name != "" && e.Context == "" && !overridden {
			return nil, fmt.Errorf("the environment %q names no context, and kx does not guess; set its context in kx.yaml, or pass --context", e.Name)
		}
		if flags.overrides.CurrentContext == "" && e.Context != "" {
			flags.overrides.CurrentContext = e.Context
			// Inside a pod, client-go would fall back to the pod's own cluster.
			if config, err := flags.loader().RawConfig(); err == nil && config.Contexts[e.Context] == nil {
				return nil, fmt.Errorf("the environment %q needs the context %q, which the kubeconfig does not have; log in to that cluster, or pass --context", e.Name, e.Context)
			}
		}
		if targets[i].connection, err = flags.connect(); err != nil {
			return nil, targets[i].blame(err)
		}
	}
	return targets, nil
}

// refuseUnpicked keeps a forgotten --env from sending a project's defaults to the current context.
func refuseUnpicked(in engine.Input) error {
	declared, err := engine.Environments(in)
	if err != nil || len(declared) == 0 {
		return err
	}
	names := make([]string, len(declared))
	for i, e := range declared {
		names[i] = e.Name
	}
	return fmt.Errorf("%s has environments; pick one with --env: %s", in.Project, strings.Join(names, ", "))
}

// clustersAtOnce bounds how many clusters are read side by side.
const clustersAtOnce = 8

// askEach calls ask for every target, side by side, and returns the answers and errors in the targets' order.
func askEach[T any](targets []target, ask func(target) (T, error)) ([]T, []error) {
	answers, errs := make([]T, len(targets)), make([]error, len(targets))
	var asking errgroup.Group
	asking.SetLimit(clustersAtOnce)
	for i, target := range targets {
		asking.Go(func() error {
			answers[i], errs[i] = ask(target)
			return nil
		})
	}
	_ = asking.Wait() // each has its own error
	return answers, errs
}

// planned is a target with its plan.
type planned struct {
	target
	plan *engine.Plan
	// spent is the time that it has used of --timeout.
	spent time.Duration
}

// planAll plans for every target, and fails if any plan does.
func planAll(ctx context.Context, targets []target, timeout time.Duration, makePlan func(context.Context, target) (*engine.Plan, error)) ([]planned, error) {
	planOne := func(t target) (planned, error) {
		started := time.Now()
		plan, err := planWithin(ctx, timeout, 0, func(ctx context.Context) (*engine.Plan, error) { return makePlan(ctx, t) })
		if len(targets) > 1 {
			err = t.blame(err)
		}
		return planned{t, plan, time.Since(started)}, err
	}
	// The first goes alone, so that the others find its modules compiled.
	first, err := planOne(targets[0])
	if err != nil {
		return nil, err
	}
	others, errs := askEach(targets[1:], planOne)
	return append([]planned{first}, others...), errors.Join(errs...)
}

func placed(all []planned) []view.PlacedPlan {
	plans := make([]view.PlacedPlan, len(all))
	for i, p := range all {
		plans[i] = view.PlacedPlan{Environment: p.Name, Place: p.place(), Plan: p.plan}
	}
	return plans
}

func anyChanges(all []planned) bool {
	return slices.ContainsFunc(all, func(p planned) bool { return p.plan.HasChanges() })
}

// planWithin gives planning what is left of a timeout. A timeout of 0 sets no limit.
func planWithin(ctx context.Context, timeout, spent time.Duration, makePlan func(context.Context) (*engine.Plan, error)) (*engine.Plan, error) {
	if timeout == 0 {
		return makePlan(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout-spent)
	defer cancel()
	plan, err := makePlan(ctx)
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return plan, err
	}
	// A plan that was finished after the deadline may have passed over reads that failed.
	return nil, errors.Join(fmt.Errorf("timed out after %s while planning; nothing was written, and --timeout allows longer", timeout), err)
}
