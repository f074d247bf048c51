package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/report"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

type historyCommand struct {
	inspection
	detail bool
}

func newHistoryCommand(t *view.Terminal) *cobra.Command {
	var c historyCommand
	cmd := &cobra.Command{
		Use:   "history [FROM TO]",
		Short: "List an installation's revisions, or compare two",
		Example: `  kx history --name mesh
  kx history 3 4                        # what revision 4 changed`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), t, args) },
	}
	c.registerNamed(cmd, "text", "json", "markdown")
	cmd.Flags().BoolVar(&c.detail, "detail", false, "show every object and field of a comparison")
	return cmd
}

func (c *historyCommand) run(ctx context.Context, t *view.Terminal, args []string) error {
	compared, err := parseRevisions(args)
	switch {
	case err != nil:
		return err
	case len(compared) != 0 && len(compared) != 2:
		return errors.New("give two revisions to compare them, or none to list them all")
	case len(compared) == 0 && c.detail:
		return errors.New("--detail is for a comparison; give two revisions")
	}
	cluster, in, err := c.open(t)
	if err != nil {
		return err
	}
	if len(compared) == 0 {
		revisions, err := cluster.History(ctx, in)
		if err != nil {
			return err
		}
		return report.WriteHistory(t, revisions, c.format)
	}
	difference, err := cluster.CompareRevisions(ctx, in, compared[0], compared[1])
	if err != nil {
		return err
	}
	t.Warnings(difference.Warnings)
	return report.WritePlan(t, difference, fmt.Sprintf("revision %d, to reach revision %d", compared[0], compared[1]), c.format, c.detail)
}

func parseRevisions(args []string) ([]int, error) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		var err error
		if numbers[i], err = strconv.Atoi(arg); err != nil || numbers[i] < 1 {
			return nil, fmt.Errorf("%q is not the number of a revision; kx history lists them, and --name names the installation", arg)
		}
	}
	return numbers, nil
}
