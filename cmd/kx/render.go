package main

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

type renderOptions struct {
	inputs      inputFlags
	format, dir string
	explain     bool
}

func newRenderCommand(t *terminal) *cobra.Command {
	var o renderOptions
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the transformed objects",
		Long: `Render reads the input, runs the transforms and prints the objects. It needs no
cluster. A document that no step changed is printed as it was written; a
changed one keeps its comments, key order and quoting.`,
		Example: `  kx render -f vendor/ -t set-labels,team=shop
  kx render -f install.yaml -t drop,select.kind=PodSecurityPolicy --explain
  kx render --var registry=mirror.example.com --output-dir out/`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, t) },
	}
	o.inputs.register(cmd)
	outputFlag(cmd, &o.format, "yaml", "json")
	cmd.Flags().StringVar(&o.dir, "output-dir", "", "write a file for each object into this `directory`, in apply order")
	cmd.Flags().BoolVar(&o.explain, "explain", false, "print which step changed which field, instead of the objects")
	cobra.CheckErr(cmd.MarkFlagDirname("output-dir"))
	return cmd
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give each file with its own -f", args[0])
	}
	return nil
}

func (o *renderOptions) run(cmd *cobra.Command, t *terminal) error {
	in, err := o.inputs.input(t)
	if err != nil {
		return err
	}
	rendered, err := engine.Render(cmd.Context(), in)
	if err != nil {
		return err
	}
	t.warnings(rendered.Findings)
	if o.dir != "" {
		if err := rendered.WriteDir(o.dir, o.format); err != nil || !o.explain {
			return err
		}
	}
	switch {
	case o.explain && o.format == "json":
		return t.json(map[string]any{"edits": rendered.Explain()})
	case o.explain:
		return t.edits(rendered.Explain())
	case o.format == "json":
		return rendered.WriteJSON(t.out)
	}
	return rendered.WriteYAML(t.out)
}

// edits prints a block for each step, and in it a line for each object and for each field.
func (t *terminal) edits(edits []engine.Edit) error {
	out, color := bufio.NewWriter(t.out), t.outColor
	if len(edits) == 0 {
		fmt.Fprintln(out, "No step changed anything.")
	}
	for i, edit := range edits {
		if i == 0 || edit.Step != edits[i-1].Step {
			fmt.Fprintln(out, color.bold(oneLine(edit.Step)))
		}
		verb := cmp.Or(map[string]string{"create": "added", "delete": "dropped"}[edit.Action], "changed")
		fmt.Fprintf(out, "  %s %s %s\n", verb, oneLine(edit.Object.String()), color.dim("("+oneLine(edit.Source)+")"))
		for _, field := range edit.Fields {
			path, before, after := oneLine(field.Path), editValue(field.Before), editValue(field.After)
			switch {
			case field.Before == nil:
				fmt.Fprintln(out, color.green("    + "+path+": "+after))
			case field.After == nil:
				fmt.Fprintln(out, color.red("    - "+path+": "+before))
			default:
				fmt.Fprintln(out, color.yellow("    ~ "+path+": "+before+" -> "+after))
			}
		}
	}
	return out.Flush()
}

func editValue(value []byte) string {
	const longest = 200
	if len(value) > longest {
		return fmt.Sprintf("%s... (%d bytes)", oneLine(strings.ToValidUTF8(string(value[:longest]), "")), len(value))
	}
	return oneLine(string(value))
}
