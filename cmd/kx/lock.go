package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func newLockCommand(t *view.Terminal) *cobra.Command {
	return lockingCommand(t, engine.Lock, &cobra.Command{
		Use:   "lock",
		Short: "Pin everything that the project fetches, in kx.lock",
		Long: `Lock records the version and hash of every URL, chart, chart dependency, remote
base and module, for all environments. Later runs use exactly those. What is
locked already stays as it is, unless --update names it.`,
		Example: `  kx lock
  kx lock --update ingress
  kx lock --check`,
	})
}

func newVendorCommand(t *view.Terminal) *cobra.Command {
	return lockingCommand(t, engine.Vendor, &cobra.Command{
		Use:   "vendor",
		Short: "Copy everything that the project fetches into kx.vendor",
		Long: `Vendor does what lock does, and keeps a copy of each entry beside kx.yaml.
After that, no command needs the network or the cache to read the project.`,
		Example: `  kx vendor
  kx vendor --check`,
	})
}

type locker func(context.Context, engine.Input, engine.LockOptions) (*engine.LockResult, error)

func lockingCommand(t *view.Terminal, lock locker, cmd *cobra.Command) *cobra.Command {
	var inputs inputFlags
	var options engine.LockOptions
	var format string
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		in, err := inputs.projectInput(t)
		if err != nil {
			return err
		}
		options.Environments = inputs.envs
		result, err := lock(cmd.Context(), in, options)
		if err != nil {
			return err
		}
		if format == "json" {
			err = t.JSON(result)
		} else {
			_, err = io.WriteString(t.Out, describeLock(result, options.Check))
		}
		if err == nil && options.Check && !result.Current {
			return fmt.Errorf("%s is not current; run kx %s", strings.Join(lockFiles(result), " or "), cmd.Name())
		}
		return err
	}
	inputs.registerProject(cmd)
	cmd.Flags().StringArrayVar(&options.Update, "update", nil, "fetch anew a source, step or address, by `name` or glob; '*' for all (repeatable)")
	cmd.Flags().BoolVar(&options.Check, "check", false, "write nothing, and fail if anything would change")
	outputFlag(cmd, &format, "text", "json")
	return cmd
}

func lockFiles(result *engine.LockResult) []string {
	if result.VendorDir == "" {
		return []string{result.File}
	}
	return []string{result.File, result.VendorDir}
}

func describeLock(result *engine.LockResult, checking bool) string {
	var text strings.Builder
	state := func(version, sha256 string) string {
		return strings.TrimSpace(fmt.Sprintf("%.19s sha256:%.12s", version, sha256))
	}
	signs := map[engine.Action]string{engine.ActionCreate: "+", engine.ActionUpdate: "~", engine.ActionDelete: "-"}
	for _, entry := range result.Entries {
		line := fmt.Sprintf("%s %s %s  ", cmp.Or(signs[entry.Action], " "), entry.Kind, entry.Address)
		if entry.Action == engine.ActionUpdate {
			line += state(entry.PreviousVersion, entry.PreviousSHA256) + " -> "
		}
		text.WriteString(view.OneLine(line+state(entry.Version, entry.SHA256)) + "\n")
	}
	files := view.OneLine(strings.Join(lockFiles(result), " and "))
	switch {
	case result.Current:
		fmt.Fprintf(&text, "No change to %s.\n", files)
	case !checking:
		fmt.Fprintf(&text, "Wrote %s.\n", files)
	}
	return text.String()
}
