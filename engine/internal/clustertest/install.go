package clustertest

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/apply"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Bundle returns the installation "app" with those manifests.
func (c *Cluster) Bundle(manifests ...string) *pipeline.Bundle {
	objects, findings := manifest.Parse("app.yaml", []byte(strings.Join(manifests, "\n---\n")))
	require.NoError(c.t, findings.Err())
	return &pipeline.Bundle{Name: "app", Objects: objects, Secrets: &secret.Set{}}
}

// Project returns the installation "app" with the manifests of each source. One whose name starts with "chart" is a chart.
func (c *Cluster) Project(sources map[string][]string) *pipeline.Bundle {
	bundle := &pipeline.Bundle{Name: "app", Charts: map[string]bool{}, Secrets: &secret.Set{}}
	var all []*manifest.Object
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		objects, findings := manifest.File{Name: name + ".yaml", Source: name}.Parse([]byte(strings.Join(sources[name], "\n---\n")))
		require.NoError(c.t, findings.Err())
		all, bundle.Sources = append(all, objects...), append(bundle.Sources, pipeline.Origin{Name: name})
		if strings.HasPrefix(name, "chart") {
			bundle.Charts[name] = true
		}
	}
	bundle.Objects = bundle.SetHooksAside(all, (*manifest.Object).ID)
	return bundle
}

// Survey returns what the planner is told of the cluster.
func (c *Cluster) Survey() planner.Cluster {
	surveyed, err := planner.Survey(c.t.Context(), c.Client)
	require.NoError(c.t, err)
	return surveyed
}

// Plan plans the installation "app" with those manifests.
func (c *Cluster) Plan(options plan.Options, manifests ...string) (*plan.Plan, error) {
	return planner.Make(c.t.Context(), c.Survey(), c.Bundle(manifests...), "", options)
}

// MustPlan is Plan with no options, for manifests that are known to be good.
func (c *Cluster) MustPlan(manifests ...string) *plan.Plan {
	made, err := c.Plan(plan.Options{}, manifests...)
	require.NoError(c.t, err)
	return made
}

// Apply runs a plan without the last wait, since nothing in this cluster becomes ready by itself.
func (c *Cluster) Apply(made *plan.Plan) (*apply.Result, error) {
	return apply.Run(c.t.Context(), c.Client, made, apply.Options{NoWait: true})
}

// Install plans and applies manifests, and forgets those writes.
func (c *Cluster) Install(manifests ...string) {
	_, err := c.Apply(c.MustPlan(manifests...))
	require.NoError(c.t, err)
	c.TakeWrites()
}
