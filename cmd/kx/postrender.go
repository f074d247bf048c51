package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newPostRenderCommand(t *view.Terminal) *cobra.Command {
	var inputs inputFlags
	var logFile string
	cmd := &cobra.Command{
		Use:   "post-render",
		Short: "Run transforms as a Helm post-renderer",
		Long: `Post-render reads Helm's manifests from stdin, runs the transforms and checks of
kx.yaml and of the flags, and prints the result. Helm 4 discards a plugin's
stderr, so there kx also writes it to post-render.log in the plugin's folder.`,
		Example: `  # Helm 4, with the plugin installed
  helm install web ./chart --post-renderer kx --post-renderer-args=-tfix.star
  # Helm 3
  helm install web ./chart --post-renderer kx --post-renderer-args post-render`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if logFile == "" {
				return postRender(cmd.Context(), &inputs, t)
			}
			log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
			if err != nil {
				t.Warn("cannot write the log: " + err.Error())
				return postRender(cmd.Context(), &inputs, t)
			}
			defer log.Close()
			logged := view.NewTerminal(t.In, t.Out, io.MultiWriter(log, t.Err))
			if err := postRender(cmd.Context(), &inputs, logged); err != nil {
				logged.Fail(err.Error())
				return exitCode(1)
			}
			return nil
		},
	}
	inputs.registerSteps(cmd)
	inputs.registerChecks(cmd)
	if dir := os.Getenv("HELM_PLUGIN_DIR"); dir != "" {
		logFile = filepath.Join(dir, "post-render.log")
	}
	cmd.Flags().StringVar(&logFile, "log-file", logFile, "also write warnings and errors to this `file`")
	return cmd
}

func postRender(ctx context.Context, inputs *inputFlags, t *view.Terminal) error {
	in, err := inputs.input(t)
	if err != nil {
		return err
	}
	rendered, err := engine.PostRender(ctx, in)
	if err != nil {
		return err
	}
	t.Warnings(rendered.Findings)
	return rendered.WriteYAML(t.Out)
}
