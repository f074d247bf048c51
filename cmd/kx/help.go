package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a section of a command's help. Both lists hold the names of flags, with spaces between them.
type flagGroup struct {
	title string
	// common flags are listed by --help, and rare ones only by --help-all.
	common, rare string
}

// flagGroups sorts the flags that several commands share. A flag that is in no group is listed first, as the command's own.
var flagGroups = []flagGroup{
	{title: "Flags", rare: "atomic concurrency rollback-timeout allow-plaintext-secrets"},
	{title: "Input", common: "filename kustomize config name namespace env var only skip fetch mirror", rare: "var-file enable-helm recursive parallel"},
	{
		title: "Transforms and checks", common: "transform check",
		rare: "no-default-transforms runtime transform-timeout transform-memory transform-output",
	},
	{
		title: "What the plan may do", common: "prune adopt force-conflicts allow-cascade replace-immutable",
		rare: "force-prune keep-crds no-hooks no-fast-path regenerate",
	},
	{
		title: "Connection", common: "context kubeconfig",
		rare: "as as-group as-uid certificate-authority client-certificate client-key cluster disable-compression " +
			"insecure-skip-tls-verify password proxy-url request-timeout server tls-server-name token user username",
	},
}

// fewFlags is the most that a command may have for its help to list them in one block.
const fewFlags = 12

// groupHelp makes the help of all commands list their flags by group. A width of 0 wraps no line.
func groupHelp(root *cobra.Command, width int) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"Flags:\n{{.LocalFlags.FlagUsages ", fmt.Sprintf("{{groupedFlags . %d ", width), 1))
	var addHelpAll func(*cobra.Command)
	addHelpAll = func(cmd *cobra.Command) {
		cmd.Flags().BoolFunc("help-all", "", func(string) error { return cmd.Flags().Set("help", "true") })
		cmd.Flag("help-all").Hidden = true
		for _, child := range cmd.Commands() {
			addHelpAll(child)
		}
	}
	addHelpAll(root)
}

func groupedFlags(cmd *cobra.Command, width int) string {
	var flags []*pflag.Flag
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	})
	sections, leftOut := make([]pflag.FlagSet, len(flagGroups)), 0
	for _, flag := range flags {
		group, rare := groupOf(flag.Name)
		switch {
		case len(flags) <= fewFlags:
			sections[0].AddFlag(flag)
		case rare && !cmd.Flags().Changed("help-all"):
			leftOut++
		default:
			sections[group].AddFlag(flag)
		}
	}
	var text strings.Builder
	for i, group := range flagGroups {
		if sections[i].HasFlags() {
			fmt.Fprintf(&text, "%s:\n%s\n", group.title, sections[i].FlagUsagesWrapped(width))
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&text, "For %d rarer flags, see '%s --help-all'.\n", leftOut, cmd.CommandPath())
	}
	return text.String()
}

func groupOf(flag string) (index int, rare bool) {
	for i, group := range flagGroups {
		rare := slices.Contains(strings.Fields(group.rare), flag)
		if rare || slices.Contains(strings.Fields(group.common), flag) {
			return i, rare
		}
	}
	return 0, false
}

// firstGiven returns the first flag on the command line that matches, by name.
func firstGiven(cmd *cobra.Command, matches func(name string) bool) (name string, found bool) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !found && matches(flag.Name) {
			name, found = flag.Name, true
		}
	})
	return name, found
}

// flagsOf returns a test for the flags that some functions register.
func flagsOf(registers ...func(*cobra.Command)) func(name string) bool {
	scratch := &cobra.Command{}
	for _, register := range registers {
		register(scratch)
	}
	return func(name string) bool { return scratch.Flag(name) != nil }
}
