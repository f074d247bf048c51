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
	"github.com/kx-engine/kx/internal/atomicfile"
)

const planKeyVariable = "KX_PLAN_KEY"

type planCommand struct {
	inputs  inputFlags
	cluster clusterFlags
	planFlags
	// paths are those of a repository to review.
	paths                                       []string
	timeout                                     time.Duration
	format, out, against                        string
	offline, detailedExitCode, plaintextSecrets bool
}

func newPlanCommand(t *view.Terminal) *cobra.Command {
	var c planCommand
	cmd := &cobra.Command{
		Use:     "plan [PATH...]",
		Aliases: []string{"diff"},
		Short:   "Show what apply would do, and write nothing",
		Example: `  kx plan -f vendor/
  kx plan --offline -f vendor/          # for a cluster that does not exist yet
  kx plan --against origin/main         # what this branch changes, with no cluster
  kx plan . --against origin/main       # the same for a whole repository
  kx plan -o rbac                       # the least roles that the plan needs
  kx plan -o markdown --out plan.kx     # review now, then: kx apply --plan plan.kx`,
		Args: func(cmd *cobra.Command, paths []string) error {
			if !cmd.Flags().Changed("against") {
				return noArguments(cmd, paths)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			c.paths = paths
			return c.run(cmd, t)
		},
	}
	c.inputs.register(cmd)
	c.inputs.registerNetwork(cmd)
	c.cluster.register(cmd)
	c.register(cmd)
	c.registerPrune(cmd)
	c.registerTests(cmd)
	c.inputs.registerSelection(cmd)
	c.inputs.registerRegenerate(cmd)
	outputFlag(cmd, &c.format, "text", "json", "markdown", "html", "rbac")
	flags := cmd.Flags()
	flags.DurationVar(&c.timeout, "timeout", 0, "limit for planning (default none)")
	flags.BoolVar(&c.offline, "offline", false, "plan for a cluster that does not exist yet")
	flags.StringVar(&c.against, "against", "", "compare with the input at a git `revision`, with no cluster")
	flags.StringVar(&c.out, "out", "", "save the plan to `file`, encrypted if "+planKeyVariable+" is set")
	flags.BoolVar(&c.plaintextSecrets, "allow-plaintext-secrets", false, "let --out write Secret values without encryption")
	flags.BoolVar(&c.detailedExitCode, "detailed-exitcode", false, "exit with 2 if there are changes")
	return cmd
}

func (c *planCommand) run(cmd *cobra.Command, t *view.Terminal) error {
	if c.out != "" && c.inputs.several() {
		return errors.New("a saved plan is for one cluster; give --out with one --env")
	}
	if c.plaintextSecrets && c.out == "" {
		return errors.New("--allow-plaintext-secrets has an effect only with --out")
	}
	if c.format == "rbac" && (c.inputs.several() || cmd.Flags().Changed("against")) {
		return errors.New("-o rbac prints the roles for one cluster; give one --env, and no --against")
	}
	all, err := c.make(cmd, t)
	if err != nil {
		return err
	}
	t.WarningsOf(placed(all))
	if c.out != "" {
		if err := c.save(all[0].plan); err != nil {
			return err
		}
	}
	if c.format == "rbac" {
		err = writeRoles(t, all[0].plan)
	} else {
		err = report.WritePlans(t, placed(all), c.inputs.several() || len(c.paths) > 0, c.format, c.detail)
	}
	if count := newErrors(all); err == nil && count > 0 {
		return fmt.Errorf("the change brings %s, which the plan lists under its new findings", view.Counted(count, "error"))
	}
	if err == nil && c.detailedExitCode && anyChanges(all) {
		return exitCode(2)
	}
	return err
}

func writeRoles(t *view.Terminal, plan *engine.Plan) error {
	roles, err := plan.RBAC()
	if err == nil {
		_, err = t.Out.Write(roles)
	}
	return err
}

func (c *planCommand) make(cmd *cobra.Command, t *view.Terminal) ([]planned, error) {
	options, err := c.planOptions()
	if err != nil {
		return nil, err
	}
	if c.offline || cmd.Flags().Changed("against") {
		return c.makeWithoutCluster(cmd, t)
	}
	targets, err := connectAll(t, &c.inputs, &c.cluster, false)
	if err != nil {
		return nil, err
	}
	return planAll(cmd.Context(), targets, c.timeout, func(ctx context.Context, t target) (*engine.Plan, error) { return t.Plan(ctx, t.Input, options) })
}

func (c *planCommand) makeWithoutCluster(cmd *cobra.Command, t *view.Terminal) ([]planned, error) {
	if c.inputs.in.Only != nil || c.inputs.in.Skip != nil {
		return nil, errors.New("--only and --skip need a cluster, where the other sources' objects are")
	}
	var unused planCommand
	needsCluster := flagsOf(unused.cluster.register, unused.register, unused.registerPrune, unused.registerTests, unused.inputs.registerRegenerate)
	if name, found := firstGiven(cmd, func(name string) bool { return needsCluster(name) && name != "detail" }); found {
		return nil, fmt.Errorf("a plan with --offline or --against uses no cluster, so it takes no --%s", name)
	}
	if len(c.paths) > 0 {
		return c.reviewRepository(cmd, t)
	}
	if cmd.Flags().Changed("against") {
		c.inputs.pickAllByDefault()
	}
	environments, err := c.inputs.environments(t)
	if err != nil {
		return nil, err
	}
	all := make([]planned, len(environments))
	for i, e := range environments {
		p := &all[i]
		p.Environment, p.label = e, "a new cluster"
		p.plan, err = planWithin(cmd.Context(), c.timeout, 0, func(ctx context.Context) (plan *engine.Plan, err error) {
			if !cmd.Flags().Changed("against") {
				return engine.PlanOffline(ctx, e.Input)
			}
			plan, p.label, err = planAgainst(ctx, cmd, e.Input, c.against)
			return plan, err
		})
		if err != nil {
			return nil, p.blame(err)
		}
	}
	return all, nil
}

func (c *planCommand) save(plan *engine.Plan) error {
	content, err := plan.Save(engine.SaveOptions{Key: os.Getenv(planKeyVariable), AllowPlaintextSecrets: c.plaintextSecrets})
	if errors.Is(err, engine.ErrPlanHoldsSecrets) {
		return fmt.Errorf("%w: set %s to an age identity or a passphrase to encrypt it, or pass --allow-plaintext-secrets", err, planKeyVariable)
	} else if err != nil {
		return err
	}
	if info, err := os.Stat(c.out); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out %s is not a regular file", c.out)
	}
	// A new file has mode 0600 from its first byte, whatever the mode of the one that it replaces.
	if err := atomicfile.Replace(c.out, content, 0o600); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return nil
}
