package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

func runLine(t *testing.T, line string) (output string, code int) {
	var out bytes.Buffer
	code = run(t.Context(), strings.Fields(line), view.NewTerminal(nil, &out, &out))
	return out.String(), code
}

// allFlags returns the names of the flags of all commands.
func allFlags() map[string]bool {
	names := map[string]bool{}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names["--"+flag.Name], names["-"+flag.Shorthand] = true, true })
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRootCommand("kx", view.NewTerminal(nil, nil, nil)))
	return names
}

func TestGroupsListOnlyFlagsThatExist(t *testing.T) {
	flags := allFlags()
	for _, group := range flagGroups {
		for _, name := range strings.Fields(group.common + " " + group.rare) {
			assert.True(t, flags["--"+name], name)
		}
	}
}

func TestHelpLeavesRareFlagsToHelpAll(t *testing.T) {
	short, _ := runLine(t, "kx apply --help")
	assert.Regexp(t, `(?s)\nFlags:\n.*--yes.*\nInput:\n.*--filename.*\nConnection:\n.*--context.*kx apply --help-all`, short)
	assert.NotContains(t, short, "--transform-memory")
	assert.LessOrEqual(t, strings.Count(short, " --")-strings.Count(short[:strings.Index(short, "\nFlags:")], " --"), 34)

	all, code := runLine(t, "kx apply --help-all")
	assert.Zero(t, code)
	assert.Regexp(t, `(?s)--transform-memory.*\nConnection:\n.*--client-key`, all)
}

func TestAFlagWithoutEffectIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"kx rollback --check policy.star":            "unknown flag: --check",
		"kx rollback -t fix.star":                    "unknown shorthand flag: 't'",
		"kx rollback --prune=false":                  "unknown flag: --prune",
		"kx history -f vendor":                       "unknown shorthand flag: 'f'",
		"kx history --detail":                        "--detail is for a comparison",
		"kx drift -k overlay":                        "unknown shorthand flag: 'k'",
		"kx delete --check policy.star":              "unknown flag: --check",
		"kx status --check policy.star":              "unknown flag: --check",
		"kx graph --check policy.star":               "unknown flag: --check",
		"kx images --check policy.star":              "unknown flag: --check",
		"kx render --recursive=false":                "always read recursively",
		"kx plan --offline --context prod":           "takes no --context",
		"kx plan --against HEAD --force-conflicts":   "takes no --force-conflicts",
		"kx plan --allow-plaintext-secrets":          "only with --out",
		"kx apply --rollback-timeout 1m":             "only with --rollback-on-failure",
		"kx apply --plan plan.kx --check policy.sta": "takes no --check",
	} {
		output, code := runLine(t, line)
		assert.Equal(t, 1, code, line)
		assert.Contains(t, output, want, line)
	}
}
