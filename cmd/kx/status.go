package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// The exit statuses of kx status --exit-code, besides 0 for ready and 1 for an error.
const (
	exitNotReady exitCode = 2
	exitUnknown  exitCode = 3
)

// statusCommand is kx status.
type statusCommand struct {
	inspection
	watch, exitCode, detail bool
}

func newStatusCommand(t *view.Terminal) *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the health of each source, and why an object is not ready",
		Example: `  kx status --name mesh
  kx status -f vendor/ -o json
  kx status --watch --exit-code         # wait for the end of a rollout`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if s.watch {
				return s.follow(cmd.Context(), t)
			}
			if s.inputs.several() {
				return s.showAll(cmd.Context(), t)
			}
			return s.show(cmd.Context(), t)
		},
	}
	s.register(cmd)
	s.inputs.registerSelection(cmd)
	cmd.Flags().BoolVar(&s.detail, "detail", false, "list the objects that are ready too")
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
		err = view.WriteStatus(t, status, s.detail)
	}
	if err != nil || !s.exitCode {
		return err
	}
	return exitFor(status)
}

func (s *statusCommand) showAll(ctx context.Context, t *view.Terminal) error {
	statuses, err := inspectAll(ctx, t, &s.inspection, (*engine.Cluster).Status, view.StatusSummary)
	if err != nil || !s.exitCode {
		return err
	}
	var whole engine.Status
	for _, status := range statuses {
		whole.Objects = append(whole.Objects, status.Objects...)
	}
	return exitFor(&whole)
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
		case shown == nil:
			err = view.WriteStatus(t, status, s.detail)
		default:
			err = view.WriteStatusChanges(t, shown, status)
		}
		shown = status
		if err != nil {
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
	case counts["ready"]+counts["kept"] == len(status.Objects):
		return nil
	case counts["ready"]+counts["kept"]+counts["unknown"] == len(status.Objects):
		return exitUnknown
	}
	return exitNotReady
}
