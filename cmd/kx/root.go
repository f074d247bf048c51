package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

func newRootCommand(program string, t *view.Terminal) *cobra.Command {
	root := &cobra.Command{
		Use:   "kx",
		Short: "Install Kubernetes YAML that someone else wrote",
		Long: `kx reads manifests, runs your transforms over them in a WebAssembly sandbox,
lints them, plans against the cluster and applies them in dependency order.`,
		Example: `  kx plan -f vendor/
  kx apply -f vendor/ -t fix.star --name mesh
  kx delete --name mesh`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kx"}
	}
	root.SetIn(t.In)
	root.SetOut(t.Out)
	root.SetErr(t.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addGroup(root, "Without a cluster:", newRenderCommand(t), newLintCommand(t), newWhyCommand(t), newGraphCommand(t))
	addGroup(root, "On a cluster:", newPlanCommand(t), newApplyCommand(t), newStatusCommand(t), newListCommand(t), newGetCommand(t),
		newOutputCommand(t), newDeleteCommand(t), newImportCommand(t))
	addGroup(root, "When something goes wrong:", newHistoryCommand(t), newRollbackCommand(t), newDriftCommand(t))
	addGroup(root, "Pinning and mirroring:", newLockCommand(t), newVendorCommand(t), newOutdatedCommand(t), newUpdateCommand(t), newImagesCommand(t))
	addGroup(root, "Writing transforms:", newNewCommand(t), newTypesCommand(t), newTestCommand(t), newPushCommand(t))
	addGroup(root, "Inside other tools:", newFnCommand(t), newPostRenderCommand(t))
	root.AddCommand(newVersionCommand(t))
	groupHelp(root, view.WidthOf(t.Out))
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// outputFlag adds -o, with completion. The first format is the default.
func outputFlag(cmd *cobra.Command, format *string, formats ...string) {
	*format = formats[0]
	cmd.Flags().VarP(choice{format, formats}, "output", "o", "format: "+strings.Join(formats, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give each file with its own -f", args[0])
	}
	return nil
}

// namedArgs takes exactly the named arguments, none of them empty.
func namedArgs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != len(names) || slices.Contains(args, "") {
			return fmt.Errorf("give %s; see '%s --help'", strings.Join(names, " and "), cmd.CommandPath())
		}
		return nil
	}
}
