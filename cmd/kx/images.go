package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newImagesCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var format string
	cmd := &cobra.Command{
		Use:   "images",
		Short: "List the container images, those that operators start too",
		Example: `  kx images -f vendor/
  kx images --env '*' -o json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := inputs.inputs(t)
			if err != nil {
				return err
			}
			images, warnings, err := engine.Images(cmd.Context(), all...)
			if err != nil {
				return err
			}
			t.Warnings(warnings)
			if format == "json" {
				return t.JSON(images)
			}
			var text strings.Builder
			for _, image := range images {
				text.WriteString(view.OneLine(image.Image) + "\n")
			}
			_, err = io.WriteString(t.Out, text.String())
			return err
		},
	}
	inputs.registerSources(cmd)
	outputFlag(cmd, &format, "text", "json")
	return cmd
}
