package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// replans bounds how often a run plans again because another got there first.
const replans = 10

// execution is what apply, rollback and delete share: show a plan, ask, run it and report.
type execution struct {
	inputs  inputFlags
	cluster clusterFlags
	planFlags
	verb, format string
	yes, wait    bool
	timeout      time.Duration
	// rollBack goes back after a failure, within rollbackTimeout.
	rollBack        bool
	rollbackTimeout time.Duration
	// saved is the file of a plan to run as it is, and dryRun stops after showing the plan.
	saved  string
	dryRun bool
}

func (e *execution) registerRun(cmd *cobra.Command) {
	e.inputs.register(cmd)
	e.cluster.register(cmd)
	outputFlag(cmd, &e.format, "text", "json")
	flags := cmd.Flags()
	flags.BoolVarP(&e.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&e.wait, "wait", true, "wait at the end; waits that a later object depends on always happen")
	flags.DurationVar(&e.timeout, "timeout", 5*time.Minute, "limit for planning and the run together")
}

type planner func(*engine.Cluster, context.Context, engine.Input, engine.PlanOptions) (*engine.Plan, error)

func (e *execution) run(ctx context.Context, t *view.Terminal, makePlan planner) error {
	in, inputErr := e.inputs.input(t)
	options, optionsErr := e.planOptions()
	if err := errors.Join(inputErr, optionsErr); err != nil {
		return err
	}
	if e.timeout <= 0 || e.rollbackTimeout < 0 {
		return errors.New("--timeout and --rollback-timeout must be more than 0")
	}
	cluster, err := e.cluster.connect()
	if err != nil {
		return err
	}
	// The time that the user takes to answer does not count.
	var spent time.Duration
	next := func(ctx context.Context) (*engine.Plan, error) { return makePlan(cluster.Cluster, ctx, in, options) }
	for attempt := 0; ; attempt++ {
		started := time.Now()
		plan, err := planWithin(ctx, e.timeout, spent, next)
		if spent += time.Since(started); err != nil {
			return err
		}
		if proceed, err := e.review(ctx, t, cluster, plan); !proceed {
			return err
		}
		started = time.Now()
		if err = e.execute(ctx, t, cluster, plan, spent); !errors.Is(err, engine.ErrStalePlan) || e.saved != "" || attempt == replans {
			return err
		}
		t.Warn("the cluster changed after the plan was made, so kx plans again")
		spent += time.Since(started)
		next = func(ctx context.Context) (*engine.Plan, error) { return cluster.Replan(ctx, plan) }
	}
}

func (e *execution) execute(ctx context.Context, t *view.Terminal, cluster connection, plan *engine.Plan, spent time.Duration) error {
	progress := view.StartProgress(t, plan, e.format == "json")
	result, err := cluster.Apply(ctx, plan, engine.ApplyOptions{
		NoWait: !e.wait, Timeout: e.timeout, Spent: spent, RollbackOnFailure: e.rollBack, RollbackTimeout: e.rollbackTimeout,
		Concurrency: e.options.Concurrency, Immediate: true, OnEvent: progress.Event,
	})
	elapsed := progress.Stop()
	switch {
	case result == nil:
		return err
	case e.format == "json":
		return errors.Join(err, view.NewJSONEncoder(t.Out).Encode(report.JSONSummary(result, err)))
	}
	return errors.Join(err, view.WriteSummary(t, result, err == nil, elapsed), view.WriteNotes(t, result.Notes), view.WriteRollback(t, result.Rollback))
}

// review shows the plan and reports whether to run it.
func (e *execution) review(ctx context.Context, t *view.Terminal, cluster connection, plan *engine.Plan) (bool, error) {
	t.Warnings(plan.Warnings)
	if e.dryRun {
		return false, report.WritePlan(t, plan, cluster.label, e.format, e.detail)
	}
	var answers *os.File
	if !e.yes {
		var closeAnswers func()
		if answers, closeAnswers = t.Keyboard(); answers == nil {
			return false, errors.New("there is no terminal to ask on; review the plan with kx plan, then pass --yes")
		}
		defer closeAnswers()
	}
	var err error
	if shown := *plan; e.format == "text" {
		// The summary has the outputs, and without changes they are the same.
		if !plan.HasChanges() {
			shown.Outputs = nil
		}
		err = report.WritePlan(t, &shown, cluster.label, e.format, e.detail)
	}
	if e.yes || !plan.HasChanges() || err != nil {
		return err == nil, err
	}
	// Whoever is asked must see the plan, wherever stdout goes.
	if _, seen := view.TerminalFD(t.Out); !seen || e.format != "text" {
		if err := view.WritePlan(t.Err, t.ErrColor, plan, cluster.label, e.detail); err != nil {
			return false, err
		}
	}
	err = t.Confirm(ctx, answers, fmt.Sprintf("%s on %s?", e.verb, cluster.label))
	return err == nil, err
}
