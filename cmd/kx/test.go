package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/scaffold"
)

type testFlags struct {
	inputs inputFlags
	update bool
}

func newTestCommand(t *terminal) *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Build a transform and run its test cases",
		Long: `Build the transform in DIR and run each case in DIR/tests. A case is a folder:

  input.yaml      the objects that go in
  expected.yaml   the objects that must come out; absent if the case must fail
  config.yaml     optional: the step's settings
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

func (f *testFlags) run(ctx context.Context, t *terminal, dir string) error {
	in, err := f.inputs.input(t)
	if err != nil {
		return err
	}
	language, err := scaffold.Detect(dir)
	if err != nil {
		return err
	}
	cases, err := findCases(dir)
	if err != nil {
		return err
	}
	if err := language.Build(ctx, dir, t.err); err != nil {
		return err
	}
	base := engine.Input{NoDefaultTransforms: true, Sandbox: in.Sandbox, OnEvent: in.OnEvent}
	counts := map[verdict]int{}
	for _, c := range cases {
		result, detail := c.run(ctx, base, language.Step(dir), f.update)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		counts[result]++
		printCase(t, c.name(), result, detail)
	}
	summary := fmt.Sprintf("%d passed, %d failed", counts[casePassed], counts[caseFailed])
	if f.update {
		summary += fmt.Sprintf(", %d updated", counts[caseUpdated])
	}
	fmt.Fprintln(t.out, t.outColor.bold(summary))
	if counts[caseFailed] > 0 {
		return exitCode(1)
	}
	return nil
}

func printCase(t *terminal, name string, result verdict, detail string) {
	colors := t.outColor
	paint := map[verdict]func(string) string{casePassed: colors.green, caseFailed: colors.red, caseUpdated: colors.yellow}[result]
	fmt.Fprintln(t.out, paint(fmt.Sprintf("%-7s", result)), printable(name))
	for line := range strings.Lines(printable(detail)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "-"):
			line = colors.red(line)
		case strings.HasPrefix(line, "+"):
			line = colors.green(line)
		}
		fmt.Fprintln(t.out, "   ", line)
	}
}
