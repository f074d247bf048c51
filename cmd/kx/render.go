package main

import (
	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

type renderOptions struct {
	inputs      inputFlags
	format, dir string
	explain     bool
}

func newRenderCommand(t *view.Terminal) *cobra.Command {
	var o renderOptions
	cmd := &cobra.Command{
		Use:   "render [PATH...]",
		Short: "Print the transformed objects",
		Long: `Render reads the input, runs the transforms and prints the objects. It needs no
cluster. A document that no step changed is printed as it was written; a
changed one keeps its comments, key order and quoting.

With a PATH, it prints all that kx lint PATH would check.`,
		Example: `  kx render -f vendor/ -t set-labels,team=shop
  kx render -f install.yaml -t drop,select.kind=PodSecurityPolicy --explain
  kx render --var registry=mirror.example.com --output-dir out/`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) > 0 {
				return o.runOnRepository(cmd.Context(), t, paths)
			}
			return o.run(cmd, t)
		},
	}
	o.inputs.register(cmd)
	o.inputs.registerSelection(cmd)
	o.inputs.registerCapabilities(cmd)
	o.inputs.registerNetwork(cmd)
	outputFlag(cmd, &o.format, "yaml", "json")
	cmd.Flags().StringVar(&o.dir, "output-dir", "", "write a file for each object into this `directory`, in apply order")
	cmd.Flags().BoolVar(&o.explain, "explain", false, "print which step changed which field, instead of the objects")
	cobra.CheckErr(cmd.MarkFlagDirname("output-dir"))
	return cmd
}

func (o *renderOptions) run(cmd *cobra.Command, t *view.Terminal) error {
	in, err := o.inputs.input(t)
	if err != nil {
		return err
	}
	if err := refuseUnpickedUnderArgoCD(in); err != nil {
		return err
	}
	in.Charts = withArgoCD(in.Charts)
	rendered, err := engine.Render(cmd.Context(), in)
	if err != nil {
		return err
	}
	t.Warnings(rendered.Findings)
	return o.write(t, rendered)
}

func (o *renderOptions) write(t *view.Terminal, rendered *engine.Rendered) error {
	if o.dir != "" {
		if err := rendered.WriteDir(o.dir, o.format); err != nil || !o.explain {
			return err
		}
	}
	switch {
	case o.explain && o.format == "json":
		return t.JSON(map[string]any{"edits": rendered.Explain(), "needs": rendered.Needs()})
	case o.explain:
		return t.Edits(rendered.Explain(), rendered.Needs())
	case o.format == "json":
		return rendered.WriteJSON(t.Out)
	}
	return rendered.WriteYAML(t.Out)
}
