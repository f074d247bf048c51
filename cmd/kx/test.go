package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/author"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/scaffold"
)

type testFlags struct {
	inputs inputFlags
	update bool
}

func newTestCommand(t *view.Terminal) *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Build a transform and run its test cases",
		Long: `Build the transform in DIR and run each case in DIR/tests. A case is a folder:

  input.yaml      the objects that go in
  expected.yaml   the objects that must come out; absent if the case must fail
  config.yaml     optional: the step's settings
  files.txt       optional: the step's data files, one a line, relative to DIR
  messages.txt    optional: the warnings and errors that must be reported

Building runs the project's own toolchain, which is not sandboxed.`,
		Example: `  kx test mirror
  kx test mirror --update`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.run(cmd.Context(), t, append(args, ".")[0])
		},
	}
	cmd.Flags().BoolVar(&flags.update, "update", false, "write the present output into the cases")
	var stepFlags cobra.Command
	flags.inputs.registerSteps(&stepFlags)
	for _, name := range []string{"runtime", "transform-timeout", "transform-memory", "transform-output"} {
		cmd.Flags().AddFlag(stepFlags.Flags().Lookup(name))
	}
	return cmd
}

func (f *testFlags) run(ctx context.Context, t *view.Terminal, dir string) error {
	in, err := f.inputs.input(t)
	if err != nil {
		return err
	}
	language, err := scaffold.Detect(dir)
	if err != nil {
		return err
	}
	cases, err := author.FindCases(dir)
	if err != nil {
		return err
	}
	if err := language.Build(ctx, dir, t.Err); err != nil {
		return err
	}
	in.Sandbox.FixedRandomValues = true
	base := engine.Input{NoDefaultTransforms: true, Sandbox: in.Sandbox, OnEvent: in.OnEvent}
	counts := map[author.Verdict]int{}
	for _, c := range cases {
		result, detail := c.Run(ctx, base, engine.Step{Dir: dir, Use: "./" + language.Step("")}, f.update)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		counts[result]++
		author.PrintCase(t, c.Name(), result, detail)
	}
	summary := fmt.Sprintf("%d passed, %d failed", counts[author.Passed], counts[author.Failed])
	if f.update {
		summary += fmt.Sprintf(", %d updated", counts[author.Updated])
	}
	fmt.Fprintln(t.Out, t.OutColor.Bold(summary))
	if counts[author.Failed] > 0 {
		return exitCode(1)
	}
	return nil
}
