package apply_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

// project has the manifests of each source. One whose name starts with "chart" is a chart.
type project map[string][]string

func hook(name, events, fields string) string {
	return clustertest.Manifest(name, fmt.Sprintf("metadata: {annotations: {helm.sh/hook: %q}}, %s", events, fields))
}

func versioned(name, version string) string {
	return clustertest.Manifest("ConfigMap/"+name, "data: {version: "+version+"}")
}

func (p project) plan(t *testing.T, c *cluster, options plan.Options) *plan.Plan {
	made, err := planner.Make(t.Context(), c.Survey(), c.Project(p), "", options)
	require.NoError(t, err)
	return made
}

// apply returns the run's writes to the user's objects.
func (p project) apply(t *testing.T, c *cluster) string {
	result, err := c.Apply(p.plan(t, c, plan.Options{}))
	require.NoError(t, err, "%v", result)
	writes := userWrites(c)
	assert.False(t, p.plan(t, c, plan.Options{}).Writes(), "the same project plans as unchanged")
	return writes
}

func userWrites(c *cluster) string {
	writes := slices.DeleteFunc(c.TakeWrites(), func(write string) bool { return strings.Contains(write, "Secret/kx-app") })
	return strings.ReplaceAll(strings.Join(writes, ", "), "ConfigMap/", "")
}

func TestHookOrder(t *testing.T) {
	for name, test := range map[string]struct {
		hooks            []string
		install, upgrade string
	}{
		"one hook in both phases": {
			[]string{hook("ConfigMap/h", "pre-install,post-install,post-upgrade", "")},
			"write h, write app, delete h, write h", "write app, delete h, write h",
		},
		"two hooks of one name": {
			[]string{hook("ConfigMap/h", "post-install,post-upgrade", "data: {n: two}"), hook("ConfigMap/h", "pre-install,pre-upgrade", "data: {n: one}")},
			"write h, write app, delete h, write h", "delete h, write h, write app, delete h, write h",
		},
		"one name for the install and another hook of it for upgrades": {
			[]string{hook("ConfigMap/h", "post-install", "data: {n: one}"), hook("ConfigMap/h", "pre-upgrade", "data: {n: two}")},
			"write app, write h", "delete h, write h, write app",
		},
		"a claim is never deleted first": {
			[]string{hook("PersistentVolumeClaim/h", "pre-install,pre-upgrade", claimSpec)}, "write PersistentVolumeClaim/h, write app", "write app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New(t)
			assert.Equal(t, test.install, project{"chart": append(slices.Clone(test.hooks), versioned("app", "one"))}.apply(t, c))
			assert.Equal(t, test.upgrade, project{"chart": append(slices.Clone(test.hooks), versioned("app", "two"))}.apply(t, c))
			assert.Equal(t, []string{"app", "h"}, members(t, c))
		})
	}
}

func TestChangeThatOnlyAHookSeesRunsTheHooks(t *testing.T) {
	expiring := func(value string) []string {
		return []string{clustertest.Manifest("Secret/admin",
			`metadata: {annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}, stringData: {password: `+value+`}`)}
	}
	namesakes := func(value string) []string {
		return []string{hook("ConfigMap/h", "pre-upgrade", ""), hook("ConfigMap/h", "post-upgrade", "data: {k: "+value+"}")}
	}
	for _, hooks := range []func(string) []string{expiring, namesakes} {
		c := clustertest.New(t)
		project{"chart": append(hooks("leaked"), configMap("app"))}.apply(t, c)
		assert.NotEmpty(t, project{"chart": append(hooks("rotated"), configMap("app"))}.apply(t, c))
	}
}

func TestHooksOfAChartThatWasWrittenDoNotRunAgainWhenAnotherSourceFails(t *testing.T) {
	for failing, want := range map[string]string{"other": "write other", "app": "write app, write seed"} {
		c := clustertest.New(t)
		p := project{"chart": {configMap("app"), hook("ConfigMap/seed", "post-install", "")}, "files": {configMap("other")}}
		made := p.plan(t, c, plan.Options{})
		c.Intercept(func(r clustertest.Request) error {
			if r.String() == "write ConfigMap/"+failing {
				return errors.New("no")
			}
			return nil
		})
		_, err := c.Apply(made)
		require.Error(t, err)
		c.Forbid("nothing")
		c.TakeWrites()
		assert.Equal(t, want, p.apply(t, c))
	}
}

func TestChartThatLeavesTheProjectIsUninstalledWithItsDeleteHooks(t *testing.T) {
	rest := project{"files": {configMap("other")}}
	whole := project{"chart": {configMap("app"), hook("ConfigMap/backup", "pre-delete", ""), hook("ConfigMap/notify", "post-delete", "")}}
	maps.Copy(whole, rest)

	c := clustertest.New(t)
	whole.apply(t, c)
	c.Forbid("delete ConfigMap/app")
	_, err := c.Apply(rest.plan(t, c, plan.Options{}))
	require.Error(t, err)
	assert.Equal(t, "write backup", userWrites(c))
	c.Forbid("nothing")
	assert.Equal(t, "delete app, write notify", rest.apply(t, c), "the second try does not back up what may be half gone")

	c = clustertest.New(t)
	whole.apply(t, c)
	c.EditAs("helm", "ConfigMap/app", "metadata: {annotations: {meta.helm.sh/release-name: app}}")
	assert.Equal(t, "write app", rest.apply(t, c), "a chart that has moved is only released")
}
