package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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
	message      string
	yes, wait    bool
	timeout      time.Duration
	// rollBack goes back after a failure, within rollbackTimeout.
	rollBack        bool
	rollbackTimeout time.Duration
	// saved is the file of a plan to run as it is, and dryRun stops after showing the plan.
	saved  string
	dryRun bool
	// byName is true for a command that needs nothing from the project once it has --name.
	byName bool
	// parallel is how many environments run at a time. They take turns at asking.
	parallel int
	asking   sync.Mutex
}

func (e *execution) registerRun(cmd *cobra.Command) {
	e.cluster.register(cmd)
	outputFlag(cmd, &e.format, "text", "json")
	flags := cmd.Flags()
	flags.BoolVarP(&e.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&e.wait, "wait", true, "wait at the end; waits that a later object depends on always happen")
	flags.DurationVar(&e.timeout, "timeout", 5*time.Minute, "limit for planning and the run together, on each cluster")
	flags.IntVar(&e.parallel, "parallel", 1, "environments to run at a time")
}

func (e *execution) registerMessage(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&e.message, "message", "m", "", "`text` to show with this run in the history")
}

type planner func(*engine.Cluster, context.Context, engine.Input, engine.PlanOptions) (*engine.Plan, error)

func (e *execution) run(ctx context.Context, t *view.Terminal, makePlan planner) error {
	options, err := e.planOptions()
	switch {
	case err != nil:
		return err
	case e.timeout <= 0 || e.rollbackTimeout < 0:
		return errors.New("--timeout and --rollback-timeout must be more than 0")
	case e.rollbackTimeout > 0 && !e.rollBack:
		return errors.New("--rollback-timeout has an effect only with --rollback-on-failure")
	case e.parallel < 1:
		return errors.New("--parallel must be at least 1")
	case e.saved != "" && e.inputs.several():
		return errors.New("a saved plan is for one cluster; give --plan with one --env")
	}
	targets, err := connectAll(t, &e.inputs, &e.cluster, e.saved != "" || e.byName && e.inputs.in.Name != "")
	if err != nil {
		return err
	}
	all, err := planAll(ctx, targets, e.timeout, func(ctx context.Context, t target) (*engine.Plan, error) {
		return makePlan(t.Cluster, ctx, t.Input, options)
	})
	if err != nil {
		return err
	}
	if proceed, err := e.review(ctx, t, all); !proceed {
		return err
	}
	if e.inputs.several() {
		return e.executeAll(ctx, t, all)
	}
	return e.executeAfresh(ctx, t, t, all[0])
}

// executeAll runs the plans in their order, and starts no more once one has failed.
func (e *execution) executeAll(ctx context.Context, t *view.Terminal, all []planned) error {
	names, states, errs := make([]string, len(all)), make([]string, len(all)), make([]error, len(all))
	var running errgroup.Group
	var failed atomic.Bool
	running.SetLimit(e.parallel)
	for i, p := range all {
		names[i], states[i] = p.Name, "not started"
		running.Go(func() error {
			if failed.Load() {
				return nil
			}
			own := t.For(p.Name, e.format == "json")
			if e.parallel == 1 && e.format == "text" {
				own = t
				fmt.Fprintf(t.Out, "\n%s\n", t.OutColor.Bold(view.OneLine(e.verb+" on "+p.place())))
			}
			states[i], errs[i] = "done", p.blame(e.executeAfresh(ctx, t, own, p))
			if errs[i] != nil {
				states[i] = "failed"
				failed.Store(true)
			}
			return nil
		})
	}
	_ = running.Wait() // each has its own error
	fmt.Fprintln(t.Err)
	return errors.Join(append(errs, view.WriteEnvironmentLines(t.Err, names, states))...)
}

// executeAfresh runs a plan, and if it has gone stale plans and asks again. Progress goes to own.
func (e *execution) executeAfresh(ctx context.Context, t, own *view.Terminal, p planned) error {
	for attempt := 0; ; attempt++ {
		started := time.Now()
		err := e.execute(ctx, own, p)
		if !errors.Is(err, engine.ErrStalePlan) || e.saved != "" || attempt == replans {
			return err
		}
		own.Warn("the cluster changed after the plan was made, so kx plans again")
		p.plan, err = planWithin(ctx, e.timeout, p.spent+time.Since(started), func(ctx context.Context) (*engine.Plan, error) { return p.Replan(ctx, p.plan) })
		p.spent += time.Since(started)
		if err != nil {
			return err
		}
		if proceed, err := e.review(ctx, t, []planned{p}); !proceed {
			return err
		}
	}
}

func (e *execution) execute(ctx context.Context, t *view.Terminal, p planned) error {
	progress := view.StartProgress(t, p.plan, e.format == "json")
	result, err := p.Apply(ctx, p.plan, engine.ApplyOptions{
		NoWait: !e.wait, Timeout: e.timeout, Spent: p.spent, RollbackOnFailure: e.rollBack, RollbackTimeout: e.rollbackTimeout,
		Concurrency: e.options.Concurrency, Immediate: true, Message: e.message, OnEvent: progress.Event,
	})
	elapsed := progress.Stop()
	switch {
	case result == nil:
		return err
	case e.format == "json":
		return errors.Join(err, view.NewJSONEncoder(t.Out).Encode(report.JSONSummary(result, err)))
	}
	return errors.Join(err, view.WriteSummary(t, p.plan, result, err == nil, elapsed), view.WriteNotes(t, result.Notes), view.WriteRollback(t, result.Rollback))
}

// review shows the plans and reports whether to run them.
func (e *execution) review(ctx context.Context, t *view.Terminal, all []planned) (bool, error) {
	e.asking.Lock()
	defer e.asking.Unlock()
	plans := placed(all)
	t.WarningsOf(plans)
	if e.dryRun {
		return false, report.WritePlans(t, plans, e.inputs.several(), e.format, e.detail)
	}
	var answers *os.File
	if !e.yes {
		var closeAnswers func()
		answers, closeAnswers = t.Keyboard()
		if answers == nil {
			return false, errors.New("there is no terminal to ask on; review the plan with kx plan, then pass --yes")
		}
		defer closeAnswers()
	}
	var places []string
	for i, p := range plans {
		places = append(places, p.Place)
		// The summary has the outputs, and without changes they are the same.
		if !p.Plan.HasChanges() {
			plans[i].Plan = new(*p.Plan)
			plans[i].Plan.Outputs = nil
		}
	}
	var err error
	if e.format == "text" {
		err = report.WritePlans(t, plans, false, "text", e.detail)
	}
	if e.yes || !anyChanges(all) || err != nil {
		return err == nil, err
	}
	// Whoever is asked must see the plan, wherever stdout goes.
	if _, seen := view.TerminalFD(t.Out); !seen || e.format != "text" {
		if err := report.WritePlans(&view.Terminal{Out: t.Err, OutColor: t.ErrColor}, plans, false, "text", e.detail); err != nil {
			return false, err
		}
	}
	err = t.Confirm(ctx, answers, fmt.Sprintf("%s on %s?", e.verb, strings.Join(places, ", ")))
	return err == nil, err
}
