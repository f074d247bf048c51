package main

import (
	"context"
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
		Use:   "images [PATH...]",
		Short: "List the container images, those that operators start too",
		Example: `  kx images -f vendor/
  kx images . --fetch
  kx images --env '*' -o json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			images, warnings, err := inputs.images(cmd.Context(), t, paths)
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
	inputs.registerNetwork(cmd)
	outputFlag(cmd, &format, "text", "json")
	return cmd
}

func (f *inputFlags) images(ctx context.Context, t *view.Terminal, paths []string) ([]engine.Image, engine.Findings, error) {
	if len(paths) > 0 {
		in, err := f.repository(t)
		if err != nil {
			return nil, nil, err
		}
		return engine.RepositoryImages(ctx, paths, in)
	}
	all, err := f.inputs(t)
	if err != nil {
		return nil, nil, err
	}
	return engine.Images(ctx, all...)
}
