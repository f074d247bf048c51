package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// whyCommand is kx why.
type whyCommand struct {
	inputs        inputFlags
	value, format string
}

func newWhyCommand(t *view.Terminal) *cobra.Command {
	var c whyCommand
	cmd := &cobra.Command{
		Use:   "why KIND/NAME FIELD",
		Short: "Show which lines set a field, or which fields a value sets",
		Example: `  kx why Deployment/web spec.replicas
  kx why Deployment/web 'spec.template.spec.containers[name=web].image'
  kx why --value web:image.tag`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case !cmd.Flags().Changed("value"):
				return namedArgs("KIND/NAME", "FIELD")(cmd, args)
			case len(args) > 0:
				return errors.New("give either --value, or an object and a field")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := c.inputs.input(t)
			switch {
			case err != nil:
				return err
			case len(args) == 0:
				return c.explainValue(cmd, t, in)
			}
			origins, err := engine.Why(cmd.Context(), in, args[0], args[1])
			switch {
			case err != nil:
				return err
			case c.format == "json":
				return t.JSON(origins)
			}
			return view.WriteOrigins(t, origins)
		},
	}
	c.inputs.registerSources(cmd)
	c.inputs.registerCapabilities(cmd)
	cmd.Flags().StringVar(&c.value, "value", "", "list the fields that a chart's value sets, given as `SOURCE:PATH`")
	outputFlag(cmd, &c.format, "text", "json")
	return cmd
}

func (c *whyCommand) explainValue(cmd *cobra.Command, t *view.Terminal, in engine.Input) error {
	// A source may be named after its address, and a key in brackets may hold a colon too.
	head, _, _ := strings.Cut(c.value, "[")
	colon := strings.LastIndexByte(head, ':')
	if colon <= 0 || colon == len(c.value)-1 {
		return fmt.Errorf("--value takes a source's name and a path, as in web:image.tag, not %q", c.value)
	}
	effect, err := engine.WhyValue(cmd.Context(), in, c.value[:colon], c.value[colon+1:])
	switch {
	case err != nil:
		return err
	case c.format == "json":
		return t.JSON(effect)
	}
	return view.WriteValueEffect(t, effect)
}
