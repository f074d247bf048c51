package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// registerNetwork adds the flags of a command that can read a whole repository.
func (f *inputFlags) registerNetwork(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.in.Fetch, "fetch", false, "with a PATH or --mirror, let kx download charts and repositories")
	cmd.Flags().Func("mirror", "take addresses that start with FROM from the address or folder TO, as `FROM=TO` (repeatable)", func(text string) error {
		from, to, ok := strings.Cut(text, "=")
		if !ok || from == "" || to == "" {
			return errors.New("write it as FROM=TO, such as oci://ghcr.io=charts/")
		}
		f.in.Mirrors = append(f.in.Mirrors, engine.Mirror{From: from, To: to})
		return nil
	})
}

// repository returns the input for the units under a PATH.
func (f *inputFlags) repository(t *view.Terminal) (engine.Input, error) {
	if len(f.envs) > 0 {
		return engine.Input{}, errors.New("with a PATH, every environment is read; to pick some, give the project with -c")
	}
	in, err := f.common(t)
	if len(f.projects) == 0 {
		in.Project = "" // ./kx.yaml is the default only where no PATH is given
	}
	return in, err
}

func (o *renderOptions) runOnRepository(ctx context.Context, t *view.Terminal, paths []string) error {
	in, err := o.inputs.repository(t)
	if err != nil {
		return err
	}
	units, warnings, err := engine.RenderRepository(ctx, paths, in)
	if err != nil {
		return err
	}
	t.Warnings(warnings)
	if len(units) == 1 {
		return o.write(t, units[0].Rendered)
	}
	if o.dir != "" || o.explain {
		return fmt.Errorf("--output-dir and --explain take one unit, and this has %d; give the PATH of one", len(units))
	}
	if o.format == "json" {
		all := &engine.Rendered{}
		for _, unit := range units {
			all.Objects = append(all.Objects, unit.Objects...)
		}
		return all.WriteJSON(t.Out)
	}
	separator := ""
	for _, unit := range units {
		if len(unit.Objects) == 0 {
			continue
		}
		fmt.Fprintf(t.Out, "%s# Unit: %s\n", separator, view.OneLine(unit.Name))
		if err := unit.WriteYAML(t.Out); err != nil {
			return err
		}
		separator = "---\n"
	}
	return nil
}

// reviewRepository makes the plans of kx plan PATH --against.
func (c *planCommand) reviewRepository(cmd *cobra.Command, t *view.Terminal) (all []planned, _ error) {
	in, err := c.inputs.repository(t)
	if err != nil {
		return nil, err
	}
	if err := checkAgainst(cmd, c.against); err != nil {
		return nil, err
	}
	_, err = planWithin(cmd.Context(), c.timeout, 0, func(ctx context.Context) (*engine.Plan, error) {
		plans, err := engine.PlanRepository(ctx, c.paths, in, c.against)
		for _, unit := range plans {
			p := planned{plan: unit.Plan}
			p.Name, p.label = unit.Name, againstLabel(c.against)
			all = append(all, p)
		}
		return nil, err
	})
	return all, err
}
