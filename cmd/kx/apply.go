package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// replans bounds how often a run plans again because another got there first.
const replans = 10

// execution is what apply and delete share: show a plan, ask, run it and report.
type execution struct {
	inputs  inputFlags
	cluster clusterFlags
	planFlags
	verb, format string
	yes, wait    bool
	timeout      time.Duration
	// saved is the file of a plan to run as it is, and dryRun stops after showing the plan.
	saved  string
	dryRun bool
}

// runFlags are those that apply --plan takes. Any other shapes a plan, which a saved one has behind it.
var runFlags = []string{"plan", "yes", "wait", "timeout", "concurrency", "output", "detail", "kubeconfig", "context", "as", "as-group"}

func (e *execution) registerRun(cmd *cobra.Command) {
	e.inputs.register(cmd)
	e.cluster.register(cmd)
	outputFlag(cmd, &e.format, "text", "json")
	flags := cmd.Flags()
	flags.BoolVarP(&e.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&e.wait, "wait", true, "wait at the end; waits that a later object depends on always happen")
	flags.DurationVar(&e.timeout, "timeout", 5*time.Minute, "limit for the whole run")
}

func newApplyCommand(t *view.Terminal) *cobra.Command {
	e := execution{verb: "Apply"}
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Plan, ask, apply in dependency order, and wait",
		Example: `  kx apply -f vendor/ --name mesh       # named, so later runs prune
  kx apply --yes                        # as ./kx.yaml says
  helm template chart/ | kx apply -f - -t fix.star
  kx apply --plan plan.kx --yes`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.saved != "" {
				return e.runSaved(cmd, t)
			}
			return e.run(cmd.Context(), t, (*engine.Cluster).Plan)
		},
	}
	e.registerRun(cmd)
	e.register(cmd)
	cmd.Flags().StringVar(&e.saved, "plan", "", "run the plan that kx plan --out saved to `file`")
	return cmd
}

func newDeleteCommand(t *view.Terminal) *cobra.Command {
	e := execution{verb: "Delete"}
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Remove an installation, in reverse order",
		Example: `  kx delete --name mesh                 # by its inventory
  kx delete -f vendor/                  # the objects of the input
  kx delete --dry-run                   # only show the plan for ./kx.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return e.run(cmd.Context(), t, (*engine.Cluster).PlanDelete)
		},
	}
	e.registerRun(cmd)
	e.registerRemoval(cmd)
	cmd.Flags().BoolVar(&e.dryRun, "dry-run", false, "show the plan and stop")
	return cmd
}

type planner func(*engine.Cluster, context.Context, engine.Input, engine.PlanOptions) (*engine.Plan, error)

func (e *execution) run(ctx context.Context, t *view.Terminal, makePlan planner) error {
	in, inputErr := e.inputs.input(t)
	options, optionsErr := e.planOptions()
	if err := errors.Join(inputErr, optionsErr); err != nil {
		return err
	}
	if e.timeout <= 0 {
		return errors.New("--timeout must be more than 0")
	}
	cluster, err := e.cluster.connect()
	if err != nil {
		return err
	}
	plan, err := makePlan(cluster.Cluster, ctx, in, options)
	for attempt := 0; err == nil; attempt++ {
		if err = e.execute(ctx, t, cluster, plan); !errors.Is(err, engine.ErrStalePlan) || e.saved != "" || attempt == replans {
			break
		}
		t.Warn("the cluster changed after the plan was made, so kx plans again")
		plan, err = cluster.Replan(ctx, plan)
	}
	return err
}

func (e *execution) runSaved(cmd *cobra.Command, t *view.Terminal) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(runFlags, flag.Name) {
			err = fmt.Errorf("--plan runs exactly what was saved, so it takes no --%s; pass that to kx plan", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	return e.run(cmd.Context(), t, func(*engine.Cluster, context.Context, engine.Input, engine.PlanOptions) (*engine.Plan, error) {
		content, err := os.ReadFile(e.saved)
		if err != nil {
			return nil, err
		}
		plan, err := engine.LoadPlan(content, os.Getenv(planKeyVariable))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.saved, err)
		}
		return plan, nil
	})
}

func (e *execution) execute(ctx context.Context, t *view.Terminal, cluster connection, plan *engine.Plan) error {
	if proceed, err := e.review(ctx, t, cluster, plan); !proceed {
		return err
	}
	progress := view.StartProgress(t, plan, e.format == "json")
	result, err := cluster.Apply(ctx, plan, engine.ApplyOptions{
		NoWait: !e.wait, Timeout: e.timeout, Concurrency: e.options.Concurrency, Immediate: true, OnEvent: progress.Event,
	})
	elapsed := progress.Stop()
	switch {
	case result == nil:
		return err
	case e.format == "json":
		return errors.Join(err, json.NewEncoder(t.Out).Encode(report.JSONSummary(result, err)))
	}
	return errors.Join(err, view.WriteSummary(t, result, err == nil, elapsed))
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
