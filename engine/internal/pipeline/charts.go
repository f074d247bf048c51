package pipeline

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

// charts takes a run's Helm charts through their stages.
type charts struct {
	run     *run
	options chart.Options
	sources []project.Source
	access  project.SecretAccess
	// releases has an entry for each source, which is nil unless that is a chart.
	releases    []*chart.Release
	definitions chart.Definitions
}

// newCharts also reports what is wrong with the sources' charts as a whole, before any of them is read.
func (r *run) newCharts(sources []project.Source, options chart.Options) *charts {
	stdinTaken := slices.ContainsFunc(sources, func(s project.Source) bool { return s.Path == "-" })
	for _, s := range sources {
		if s.Helm == nil {
			continue
		}
		for _, file := range s.Helm.ValuesFiles {
			if source.IsStdin(file) && stdinTaken {
				r.record(manifest.Findings{s.Position.Errorf(source.Rule, "standard input can be read only once")})
			}
			stdinTaken = stdinTaken || source.IsStdin(file)
		}
	}
	return &charts{run: r, options: options, sources: sources, releases: make([]*chart.Release, len(sources))}
}

// chartSource is the source at an index among a run's sources, which is a chart.
type chartSource struct {
	*charts
	index int
	files source.Options
}

// Read loads and renders the chart. What goes wrong may depend on the earlier sources, so only Finish reports it.
func (c chartSource) Read(ctx context.Context) ([]*manifest.Object, manifest.Findings) {
	r, i, o := c.run, c.index, c.files
	if helm := c.sources[i].Helm; helm.Repo == "" {
		o.NoteEmptyChartFiles(helm.Chart)
	}
	c.releases[i] = chart.Open(ctx, c.sources[i], chart.Surroundings{
		Options: c.options, Installation: installation.Ref{Name: r.bundle.Name, Namespace: r.Namespace},
		Capabilities: r.Capabilities, Secrets: r.bundle.Secrets, SecretAccess: c.access, Definitions: &c.definitions,
		Load: load.Options{Fetcher: o.Fetcher, ReadValues: o.ReadChartValues, Log: r.log, Cache: c.options.Cache},
	})
	return c.releases[i].Provisional(), nil
}

// Finish renders the chart again if the earlier sources change what it sees.
func (c chartSource) Finish(ctx context.Context, _, earlier []*manifest.Object) ([]*manifest.Object, manifest.Findings) {
	i, s := c.index, c.sources[c.index]
	c.releases[i].TellApart(ctx, c.releases[:i])
	objects, findings := c.releases[i].Objects(ctx, slices.Clone(earlier))
	inherited, err := c.releases[i].DroppedSinceHelm(ctx)
	if err != nil {
		findings = append(findings, s.Position.Errorf(source.Rule, "cannot tell what Helm installed for the release: %v", err))
	}
	c.run.bundle.Sources[i].Inherited = inherited
	objects, notes := withoutUnusedHooks(objects, c.run.ChartTests)
	if s.Helm.Namespace != "" {
		objects = c.run.inReleaseNamespace(objects, s.Helm.Namespace)
	}
	return objects, append(findings, notes...)
}

// withNamespaces adds the Namespaces that createNamespace asks for.
func (c *charts) withNamespaces(ctx context.Context, objects []*manifest.Object) []*manifest.Object {
	for _, opened := range c.releases {
		if opened == nil {
			continue
		}
		if namespace := opened.Namespace(ctx, objects); namespace != nil {
			objects = slices.Insert(objects, 0, namespace)
		}
	}
	return objects
}

// records returns what a plan must know of the charts, given all the run's objects as they will be applied.
func (c *charts) records(objects []*manifest.Object) (records []installation.Chart) {
	c.checkRegenerate()
	for _, opened := range c.releases {
		if opened == nil {
			continue
		}
		if record := opened.Record(objects); record != nil {
			records = append(records, *record)
		}
	}
	return records
}

// checkRegenerate reports each entry of Options.Regenerate that has no effect.
func (c *charts) checkRegenerate() {
	var names []string
	for i, opened := range c.releases {
		if opened != nil {
			names = append(names, c.sources[i].Name)
		}
	}
	for _, entry := range c.options.Regenerate {
		if slices.ContainsFunc(c.releases, func(opened *chart.Release) bool { return opened != nil && opened.Regenerates(entry) }) {
			continue
		}
		c.run.record(manifest.Findings{manifest.Position{}.Errorf(source.Rule,
			"ChartOptions.Regenerate: no source with a chart, and no KIND/NAME with a generated value, is named %q%s", entry, project.Suggest(entry, names))})
	}
}
