package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

// planAgainst makes the plan of kx plan --against, and says what it compares with.
func planAgainst(ctx context.Context, cmd *cobra.Command, in engine.Input, revision string) (*engine.Plan, string, error) {
	if err := checkAgainst(cmd, revision); err != nil {
		return nil, "", err
	}
	plan, err := engine.PlanAgainst(ctx, in, revision)
	return plan, againstLabel(revision), err
}

func checkAgainst(cmd *cobra.Command, revision string) error {
	if revision == "" {
		return errors.New("--against takes a git revision, such as origin/main; is a shell variable unset?")
	}
	for _, flag := range []string{"offline", "out"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--against compares two revisions of the whole input, so it cannot be used with --%s", flag)
		}
	}
	return nil
}

func againstLabel(revision string) string { return "top of " + revision + ", without a cluster" }

// pickAllByDefault stands in for --env '*' where the project has environments and none is picked.
func (f *inputFlags) pickAllByDefault() {
	declared, _ := engine.Environments(engine.Input{Project: f.project()}) // reading the input reports a broken project
	if len(f.envs) == 0 && len(declared) > 0 {
		f.envs = []string{"*"}
	}
}

func newErrors(all []planned) (count int) {
	for _, p := range all {
		for _, finding := range p.plan.Findings {
			if finding.Severity == engine.SeverityError {
				count++
			}
		}
	}
	return count
}
