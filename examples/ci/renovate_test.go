package ci_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Renovate matches with RE2, as Go does.
func TestRenovateFindsTheVersionsOfTheExample(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	pattern := regexp.MustCompile(field(t, "renovate.json", "customManagers.0.matchStrings.0"))
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(string(readme), -1) {
		found = append(found, strings.Join(match[1:], " "))
	}
	assert.Equal(t, []string{
		"helm ingress https://charts.example.com 4.11.2",
		"git-tags https://git.example.com/platform/base.git  v1.4.0",
		"docker registry.example.com/policy  1.0.0",
	}, found)

	c := newCheckout(t)
	command := field(t, "renovate.json", "packageRules.0.postUpgradeTasks.commands.0")
	assert.Contains(t, c.sh(strings.ReplaceAll(command, "{{{packageFile}}}", "kx.yaml")), "Wrote kx.lock")
}
