package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// runFlags are those that apply --plan takes beside the connection's. Any other shapes a plan, which a saved one has
// behind it.
var runFlags = []string{"plan", "message", "yes", "wait", "timeout", "concurrency", "output", "detail", "env", "rollback-on-failure", "atomic", "rollback-timeout"}

func newApplyCommand(t *view.Terminal) *cobra.Command {
	e := execution{verb: "Apply"}
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Plan, ask, apply in dependency order, and wait",
		Example: `  kx apply -f vendor/ --name mesh       # named, so later runs prune
  kx apply --yes                        # as ./kx.yaml says
  kx apply --only web --atomic          # one source, and back again if it fails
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
	e.inputs.register(cmd)
	e.registerRun(cmd)
	e.registerMessage(cmd)
	e.registerPrune(cmd)
	e.registerTests(cmd)
	e.register(cmd)
	e.inputs.registerSelection(cmd)
	e.inputs.registerRegenerate(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&e.rollBack, "rollback-on-failure", false, "go back to the last good state if the run fails or times out")
	flags.BoolVar(&e.rollBack, "atomic", false, "the same as --rollback-on-failure")
	flags.DurationVar(&e.rollbackTimeout, "rollback-timeout", 0, "limit for the way back (default --timeout, and at least a minute)")
	flags.StringVar(&e.saved, "plan", "", "run the plan that kx plan --out saved to `file`")
	return cmd
}

func (e *execution) runSaved(cmd *cobra.Command, t *view.Terminal) error {
	connects := flagsOf(new(clusterFlags).register)
	if name, found := firstGiven(cmd, func(name string) bool {
		picksCluster := connects(name) || name == "config" && len(e.inputs.envs) > 0
		return !slices.Contains(runFlags, name) && !picksCluster
	}); found {
		return fmt.Errorf("--plan runs exactly what was saved, so it takes no --%s; pass that to kx plan", name)
	}
	return e.run(cmd.Context(), t, func(_ *engine.Cluster, _ context.Context, in engine.Input, _ engine.PlanOptions) (*engine.Plan, error) {
		content, err := os.ReadFile(e.saved)
		if err != nil {
			return nil, err
		}
		plan, err := engine.LoadPlan(content, os.Getenv(planKeyVariable))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.saved, err)
		}
		// Two environments may share a cluster, so the cluster's identity does not tell them apart.
		if in.Environment != "" && in.Environment != plan.Environment {
			return nil, fmt.Errorf("%s was saved for %s, and not for %q; save one with kx plan --env %[3]s --out FILE",
				e.saved, describeEnvironment(plan.Environment), in.Environment)
		}
		return plan, nil
	})
}

func describeEnvironment(name string) string {
	if name == "" {
		return "no environment"
	}
	return fmt.Sprintf("the environment %q", name)
}
