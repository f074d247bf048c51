package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// wayBack says to which earlier state each source returns. A source that it lacks stays as it is.
type wayBack map[string]*installation.Revision

// oldest returns the earliest revision of the way, and moves to it each source that was the same there.
func (w wayBack) oldest() (oldest *installation.Revision) {
	for _, revision := range w {
		if revision != nil && (oldest == nil || revision.Number < oldest.Number) {
			oldest = revision
		}
	}
	for source, revision := range w {
		if revision != nil && revision.Source(source).Since <= oldest.Number {
			w[source] = oldest
		}
	}
	return oldest
}

// composition puts together the content of a rollback from the revisions that its sources return to.
type composition struct {
	*request
	content installation.Content
	loaded  map[int]installation.Content
	// members names the sources that are installed now.
	members []string
	// owners has the source that each member belongs to now, and taken the objects that the content has so far.
	owners map[object.ID]string
	taken  map[object.ID]bool
}

func (r *request) newComposition() *composition {
	c := &composition{request: r, members: r.stored.MemberSources(), loaded: map[int]installation.Content{}, owners: map[object.ID]string{}, taken: map[object.ID]bool{}}
	c.content = installation.Content{
		Lost:   map[string]error{},
		Layout: installation.Layout{DependsOn: map[string][]string{}, Charts: map[string]bool{}, Keep: installation.DefaultKeep},
	}
	for _, entry := range r.stored.Entries {
		c.owners[entry.Ref().ID()] = installation.SourceName(entry.Source)
	}
	return c
}

func (c *composition) load(ctx context.Context, revision *installation.Revision) (installation.Content, error) {
	if content, isLoaded := c.loaded[revision.Number]; isLoaded {
		return content, nil
	}
	content, err := c.Installation.Load(ctx, c.Server, revision)
	if err == nil {
		c.loaded[revision.Number] = content
		maps.Copy(c.content.Lost, content.Lost)
	}
	return content, err
}

// startFrom takes the settings that are no source's from a revision.
func (c *composition) startFrom(content installation.Content) {
	layout := content.Layout
	layout.DependsOn, layout.Charts, layout.Timeouts = c.content.Layout.DependsOn, c.content.Layout.Charts, nil
	c.content.Layout = layout
}

// addAll adds the manifests of a revision that belong to the sources for which chosen is true. An object belongs to the
// source that has it now, so that a source may have been renamed since. It returns the present names of those sources.
func (c *composition) addAll(content installation.Content, chosen func(source string) bool, rename bool) (found map[string]bool) {
	found = map[string]bool{}
	// successor has, for a source of the revision, the one that has its objects now.
	successor := map[string]string{}
	for _, m := range content.Manifests {
		if now, isMember := c.owners[m.Ref.ID()]; isMember && !slices.Contains(c.members, installation.SourceName(m.Source)) {
			successor[installation.SourceName(m.Source)] = now
		}
	}
	added := map[object.ID]bool{}
	for _, m := range content.Manifests {
		then := installation.SourceName(m.Source)
		now, isMember := c.owners[m.Ref.ID()]
		if !isMember {
			now = cmp.Or(successor[then], then)
		}
		if !chosen(now) || c.taken[m.Ref.ID()] {
			continue
		}
		stored := m.Source
		if rename {
			m.Source = now + strings.TrimPrefix(m.Source, then)
		}
		layout := &c.content.Layout
		if content.Layout.Charts[stored] {
			layout.Charts[m.Source] = true
		}
		if needs := content.Layout.DependsOn[stored]; needs != nil {
			layout.DependsOn[m.Source] = needs
		}
		layout.SetTimeout(m.Source, content.Layout.Timeouts[stored])
		c.content.Manifests, added[m.Ref.ID()], found[now] = append(c.content.Manifests, m), true, true
	}
	maps.Copy(c.taken, added)
	return found
}

// follow adds what each source of a way had in its revision, and returns the sources that had anything. whole is true if
// no source is left out of the run. The sources that have been removed since then come back as well.
func (c *composition) follow(ctx context.Context, way wayBack, whole bool) (found map[string]bool, _ error) {
	found = map[string]bool{}
	oldest := way.oldest()
	for i := range c.stored.Revisions {
		revision := &c.stored.Revisions[i]
		if !slices.Contains(slices.Collect(maps.Values(way)), revision) {
			continue
		}
		content, err := c.load(ctx, revision)
		if err != nil {
			return nil, err
		}
		if revision == oldest {
			c.startFrom(content)
		}
		maps.Copy(found, c.addAll(content, func(source string) bool {
			target, listed := way[source]
			comesBack := !listed && whole && revision == oldest && !slices.Contains(c.members, source)
			return target == revision || comesBack && !revision.HadFailed(source)
		}, !whole))
	}
	return found, nil
}

// addOtherSources adds the sources that stay as they are, from the current revision. The run writes none of their objects,
// but waits for them and orders its own by them.
func (c *composition) addOtherSources(ctx context.Context) {
	if c.stored.Current() == nil {
		return
	}
	current, err := c.load(ctx, c.stored.Current())
	if err != nil {
		return // their members stay in the inventory all the same
	}
	current.Manifests = slices.DeleteFunc(slices.Clone(current.Manifests), func(m installation.Manifest) bool { return m.Body == nil })
	c.addAll(current, func(source string) bool { return !c.Options.Selects(source) }, true)
	// An output goes with the source of its object.
	goesBack := func(output installation.Output) bool {
		source, isMember := c.owners[output.From()]
		return isMember && c.Options.Selects(source)
	}
	c.content.Layout.Outputs = slices.DeleteFunc(slices.Clone(c.stored.Outputs), func(output installation.Output) bool {
		return goesBack(output) && !c.taken[output.From()]
	})
	c.content.Layout.Keep = current.Layout.Keep
}

// apply makes the request apply the content. What that cannot give back stays as it is.
func (c *composition) apply(ctx context.Context, label string) error {
	like := *c.bundle
	like.Namespace = c.Installation.Namespace
	restored, err := pipeline.Restore(c.content, label, &like)
	if err != nil {
		return err
	}
	for _, lost := range restored.Lost {
		c.untouched[lost.Ref.ID()], restored.Findings = true, append(restored.Findings, lost.Finding())
	}
	if restored.Releases, err = c.restoreCharts(ctx); err != nil {
		return fmt.Errorf("restoring %s: %w", label, err)
	}
	c.bundle, c.storedFiles = restored.Bundle, restored.Files
	return nil
}

// restoreCharts returns the charts of the content, each with the memory to put back. Without that, the files of the
// revision would not plan as unchanged.
func (c *composition) restoreCharts(ctx context.Context) ([]installation.Chart, error) {
	charts, err := c.content.Charts()
	charts = slices.DeleteFunc(charts, func(chart installation.Chart) bool { return !c.Options.Selects(chart.Source) })
	var reads errgroup.Group
	for i := range charts {
		chart := &charts[i]
		reads.Go(func() (err error) {
			if len(chart.Namespaces) > 0 {
				chart.Found, err = c.Installation.ReadChartMemory(ctx, c.Server, chart.Secret, chart.Namespaces[0])
			}
			if object.Equal(chart.Found.Content, object.JSON(chart.Memory)) {
				chart.Memory = nil
			}
			return err
		})
	}
	return charts, errors.Join(err, reads.Wait())
}

// restoreSources returns what a stored revision has of some sources, under the names that they have now.
func (r *request) restoreSources(ctx context.Context, revision *installation.Revision, sources []string) (*pipeline.Restored, error) {
	c := r.newComposition()
	content, err := c.load(ctx, revision)
	if err != nil {
		return nil, err
	}
	c.addAll(content, func(source string) bool { return slices.Contains(sources, source) }, true)
	like := *r.bundle
	like.Namespace = r.Installation.Namespace
	return pipeline.Restore(c.content, fmt.Sprintf("revision %d", revision.Number), &like)
}
