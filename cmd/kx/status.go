package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// inspection is what status and output share.
type inspection struct {
	inputs  inputFlags
	cluster clusterFlags
	format  string
}

func (i *inspection) register(cmd *cobra.Command) {
	i.inputs.register(cmd)
	i.cluster.register(cmd)
	outputFlag(cmd, &i.format, "text", "json")
}

func (i *inspection) open(t *view.Terminal) (connection, engine.Input, error) {
	in, err := i.inputs.input(t)
	if err != nil {
		return connection{}, in, err
	}
	cluster, err := i.cluster.connect()
	return cluster, in, err
}

func (i *inspection) read(ctx context.Context, t *view.Terminal) (*engine.Status, error) {
	cluster, in, err := i.open(t)
	if err != nil {
		return nil, err
	}
	return cluster.Status(ctx, in)
}

// The exit statuses of kx status --exit-code, besides 0 for ready and 1 for an error.
const (
	exitNotReady exitCode = 2
	exitUnknown  exitCode = 3
)

// statusCommand is kx status.
type statusCommand struct {
	inspection
	watch, exitCode bool
}

func newStatusCommand(t *view.Terminal) *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the health of each installed object, and why it is not ready",
		Example: `  kx status --name mesh
  kx status -f vendor/ -o json
  kx status --watch --exit-code         # wait for the end of a rollout`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.watch {
				return s.follow(cmd.Context(), t)
			}
			return s.show(cmd.Context(), t)
		},
	}
	s.register(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "keep showing what changes; with --exit-code, until nothing is progressing or something has failed")
	cmd.Flags().BoolVar(&s.exitCode, "exit-code", false, "exit with 2 if an object is not ready, or else with 3 if one's readiness is unknown")
	return cmd
}

func (s *statusCommand) show(ctx context.Context, t *view.Terminal) error {
	status, err := s.read(ctx, t)
	switch {
	case err != nil:
	case s.format == "json":
		err = t.JSON(status)
	default:
		err = view.WriteStatus(t, status)
	}
	if err != nil || !s.exitCode {
		return err
	}
	return exitFor(status)
}

func (s *statusCommand) follow(ctx context.Context, t *view.Terminal) error {
	cluster, in, err := s.open(t)
	if err != nil {
		return err
	}
	var shown *engine.Status
	for status, err := range cluster.WatchStatus(ctx, in) {
		switch {
		case errors.Is(err, context.Canceled) && shown != nil && !s.exitCode:
			return nil // this is how such a watch ends
		case err != nil:
		case s.format == "json":
			err = t.JSON(status)
		default:
			err = view.WriteStatusChanges(t, shown, status)
		}
		if shown = status; err != nil {
			return err
		}
		if counts := view.CountStates(status); s.exitCode && (counts["progressing"] == 0 || counts["failed"] > 0) {
			break
		}
	}
	return exitFor(shown)
}

// exitFor returns the exit status that --exit-code gives, as an error.
func exitFor(status *engine.Status) error {
	switch counts := view.CountStates(status); {
	case counts["ready"] == len(status.Objects):
		return nil
	case counts["ready"]+counts["unknown"] == len(status.Objects):
		return exitUnknown
	}
	return exitNotReady
}

func newOutputCommand(t *view.Terminal) *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "output [NAME]",
		Short: "Print the values of kx.yaml's outputs",
		Example: `  kx output
  curl "http://$(kx output address)/"`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := i.read(cmd.Context(), t)
			switch {
			case err != nil:
				return err
			case len(args) == 1:
				return writeOutput(t, status.Outputs, args[0], i.format)
			case i.format == "json":
				return t.JSON(status.Outputs)
			}
			var text strings.Builder
			for _, name := range slices.Sorted(maps.Keys(status.Outputs)) {
				fmt.Fprintf(&text, "%s = %s\n", view.OneLine(name), view.OneLine(cmp.Or(string(status.Outputs[name].Value), "(not known)")))
			}
			_, err = io.WriteString(t.Out, text.String())
			return err
		},
	}
	i.register(cmd)
	return cmd
}

// writeOutput prints one bare value, for scripts.
func writeOutput(t *view.Terminal, outputs map[string]engine.Output, name, format string) error {
	output, defined := outputs[name]
	switch {
	case !defined:
		return fmt.Errorf("there is no output %q; the outputs are: %s", name,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(outputs)), ", "), "none"))
	case !output.Known:
		return fmt.Errorf("output %q has no value yet; see kx status", name)
	case output.Sensitive:
		t.Warn(fmt.Sprintf("output %q holds a value of a Secret, so it is masked; read it with kubectl", name))
	}
	text := string(output.Value)
	if format == "text" {
		_ = json.Unmarshal(output.Value, &text) // anything but a string stays JSON
	}
	if _, isTerminal := view.TerminalFD(t.Out); isTerminal {
		text = view.Printable(text)
	}
	_, err := fmt.Fprintln(t.Out, text)
	return err
}
