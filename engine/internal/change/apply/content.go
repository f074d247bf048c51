package apply

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// contentReader gathers what a revision holds.
type contentReader struct{ *ledger }

// content gathers what the run's revision holds: the whole installation, of which the run may be only a part.
func (c contentReader) content(ctx context.Context) (installation.Content, error) {
	content := installation.Content{Layout: c.layout()}
	for _, step := range c.found.Steps {
		if step.Role == plan.RoleObject && !step.Repeat && !step.IsDeleteHook() {
			content.Manifests = append(content.Manifests, installation.Manifest{
				Ref: step.Ref, Source: step.Entry.Source, File: step.Entry.File, Body: step.Body,
				Unchanged: step.Action == plan.Unchanged && !step.Dormant,
			})
		}
	}
	if c.Draft != nil {
		content.Manifests = append(content.Manifests, c.Draft.Reserve...)
	}
	charts, err := c.chartManifests(ctx)
	if err != nil {
		return content, err
	}
	content.Manifests = append(content.Manifests, charts...)
	carried, err := c.carriedManifests(ctx, &content)
	content.Manifests = append(content.Manifests, carried...)
	keeper := newKeeper(c.Installation.Namespace, c.Secrets, content.Manifests)
	for i := range content.Manifests {
		if !content.Manifests[i].Chart {
			keeper.protect(&content.Manifests[i])
		}
	}
	return content, err
}

// chartManifests returns a line for each of the run's charts, with its values and all that it has generated.
func (c contentReader) chartManifests(ctx context.Context) (manifests []installation.Manifest, _ error) {
	for _, chart := range c.found.Charts {
		if len(chart.Namespaces) == 0 || chart.Source == installation.RandomSource {
			continue
		}
		unchanged := chart.Memory == nil && c.inventory.Source(chart.Source) == c.Record().Source(chart.Source)
		if chart.Memory == nil && chart.Found.Content == nil {
			// A saved plan holds the memory only if it changes that.
			var err error
			if chart.Found, err = c.Installation.ReadChartMemory(ctx, c.client, chart.Secret, chart.Namespaces[0]); err != nil {
				return nil, err
			}
		}
		if chart.Memory == nil {
			chart.Memory = chart.Found.Content
		}
		m := installation.ChartManifest(chart)
		m.Sensitive = c.Secrets.SensitiveIn(object.JSON(chart.Values))
		if store := c.storeOf(chart); store != c.Installation.Namespace {
			m.Store, m.Apart, m.Unchanged = store, []string{"data"}, unchanged
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

// storeOf picks the namespace for a chart's values and memory. Any of its values may end in one of its Secrets, so they go
// where those are.
func (c contentReader) storeOf(chart installation.Chart) string {
	var namespaces []string
	for _, step := range c.found.Steps {
		if step.Role == plan.RoleObject && step.IsSecret() && step.Entry.Source == chart.Source {
			namespaces = append(namespaces, step.Ref.Namespace)
		}
	}
	switch {
	case len(namespaces) > 0 && !slices.Contains(namespaces, chart.Namespaces[0]):
		return namespaces[0]
	case len(namespaces) > 0:
		return chart.Namespaces[0]
	case chart.Sensitive || c.Secrets.Shows(object.JSON(chart.Values)):
		return cmp.Or(chart.Found.Namespace, chart.Namespaces[0])
	}
	return c.Installation.Namespace
}

func (r *run) layout() installation.Layout {
	if r.Draft != nil {
		return r.Draft.Layout
	}
	// A plan of an earlier release names no sources, and has hooks only from charts.
	return installation.Layout{Charts: map[string]bool{"": true}, Outputs: r.Record().Outputs, Keep: installation.DefaultKeep}
}

// carriedManifests returns the manifests of the members that the run leaves as they are. They come from the current
// revision if that is known to be what the cluster has, and else from the live objects.
func (c contentReader) carriedManifests(ctx context.Context, content *installation.Content) (carried []installation.Manifest, _ error) {
	wanted := map[object.ID]installation.Entry{}
	// carriedSources have members that stay, and no manifest in the run.
	carriedSources := map[string]bool{}
	// A delete that failed has marked data as kept which is still part of its source's revision.
	kept := map[object.ID]bool{}
	for _, entry := range c.Retained {
		if entry.Kept {
			kept[entry.Ref().ID()] = true
		} else {
			wanted[entry.Ref().ID()], carriedSources[entry.Source] = entry, true
		}
	}
	for _, m := range content.Manifests {
		delete(wanted, m.Ref.ID())
		delete(carriedSources, m.Source)
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	stored := c.currentContent(ctx)
	content.Layout.Charts = maps.Clone(content.Layout.Charts)
	for source := range carriedSources {
		if stored.Layout.Charts[source] && content.Layout.Charts != nil {
			content.Layout.Charts[source] = true
		}
	}
	for _, m := range stored.Manifests {
		entry, isWanted := wanted[m.Ref.ID()]
		body := object.JSON(m.Body)
		// After a run that failed, only the digest says whether the object got that far. It leaves secret values out.
		current := !c.history.Unsettled(m.Source) || annotation.HookOf(body) != nil || entry.Digest == installation.Digest(body)
		if body != nil && ((m.Reserve || m.Chart || kept[m.Ref.ID()]) && carriedSources[m.Source] || isWanted && !m.Reserve && current) {
			c.Secrets.RestoreFields(object.JSON(m.Body), m.Masked...)
			for _, value := range m.Sensitive {
				c.Secrets.AddSensitive(value)
			}
			m.Unchanged = true
			if isWanted {
				m.Source = entry.Source
			}
			carried = append(carried, m)
			if !m.Reserve {
				delete(wanted, m.Ref.ID())
			}
		}
	}
	live, err := c.manifestsFromCluster(ctx, wanted)
	return append(carried, live...), err
}

// currentContent returns nothing where there is no revision, or it cannot be read. A killed run may not have written its
// revision, so the sources that it left alone come from the last one that is whole: live objects hold no chart's values.
func (c contentReader) currentContent(ctx context.Context) installation.Content {
	current := c.history.Current()
	if current == nil {
		return installation.Content{}
	}
	content, _ := c.Installation.Load(ctx, c.client, current) // the live objects stand in
	whole := c.history.LastStored()
	if whole == nil || whole.Number == current.Number {
		return content
	}
	earlier, err := c.Installation.Load(ctx, c.client, whole)
	if err != nil {
		return content
	}
	leftAlone := func(m installation.Manifest) bool {
		name := installation.SourceName(m.Source)
		return whole.Source(name).Since == current.Source(name).Since
	}
	charts := map[string]bool{}
	maps.Copy(charts, content.Layout.Charts)
	content.Layout.Charts, content.Manifests = charts, slices.DeleteFunc(content.Manifests, leftAlone)
	for _, m := range earlier.Manifests {
		if leftAlone(m) {
			content.Manifests, charts[m.Source] = append(content.Manifests, m), earlier.Layout.Charts[m.Source]
		}
	}
	return content
}

func (c contentReader) manifestsFromCluster(ctx context.Context, wanted map[object.ID]installation.Entry) (manifests []installation.Manifest, _ error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	api, err := c.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var steps []*plan.Step
	var reads []*kube.Read
	for _, entry := range c.Retained {
		step := &plan.Step{Ref: entry.Ref(), Entry: entry}
		if resource := api.Find(entry.APIVersion, entry.Kind); resource != nil && wanted[entry.Ref().ID()].Kind != "" {
			step.Bind(resource, c.Installation.Namespace)
			steps, reads = append(steps, step), append(reads, &kube.Read{Target: step.Target(), Labelled: true})
		}
	}
	kube.ReadAll(ctx, c.diagnoser.Client, c.Installation.Selector(), reads)
	for i, step := range steps {
		if live := reads[i].Live; c.IsMember(live) {
			owned := live.Map()
			c.Secrets.AddFields(owned, step.Entry.HiddenPaths(owned)...)
			manifests = append(manifests, step.AsApplied(live))
		}
	}
	return manifests, ctx.Err()
}

// keeper decides where a revision keeps secret values, so that nobody can read them there who could not before.
type keeper struct {
	home string
	all  *secret.Set
	// byNamespace has the values of the Secrets in each namespace.
	byNamespace map[string]*secret.Set
}

func newKeeper(home string, all *secret.Set, manifests []installation.Manifest) keeper {
	k := keeper{home: home, all: all, byNamespace: map[string]*secret.Set{}}
	for _, m := range manifests {
		if isSecret(m.Ref) && !m.Chart {
			body := object.JSON(m.Body).Map()
			k.byNamespace[m.Ref.Namespace] = cmp.Or(k.byNamespace[m.Ref.Namespace], &secret.Set{})
			k.byNamespace[m.Ref.Namespace].AddObject(body)
			all.AddObject(body)
		}
	}
	return k
}

func isSecret(ref object.Ref) bool { return ref.APIVersion == "v1" && ref.Kind == "Secret" }

// protect names the fields of a manifest that the inventory's namespace must not hold, and where they go.
func (k keeper) protect(m *installation.Manifest) {
	m.Apart, m.Store, m.Sensitive = nil, "", k.all.SensitiveIn(object.JSON(m.Body))
	m.Masked = k.all.Fields(object.JSON(m.Body))
	sensitive := len(m.Sensitive)+len(m.Masked) > 0
	if !isSecret(m.Ref) && !sensitive && !k.all.Contains(string(m.Body)) {
		return
	}
	body := object.JSON(m.Body).Map()
	var apart []string
	store := m.Ref.Namespace
	if isSecret(m.Ref) {
		for _, path := range []fieldpath.Path{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
			if _, present := fieldpath.Get(body, path); present {
				apart = append(apart, path.String())
			}
		}
	} else {
		k.all.Conceal(body)
		fieldpath.EachLeaf(body, func(path fieldpath.Path, value any) {
			masked := k.all.Value(value)
			if reflect.DeepEqual(masked, value) || !sensitive && reflect.DeepEqual(masked, k.byNamespace[k.home].Value(value)) {
				return
			}
			apart = append(apart, path.String())
			// Without a Secret of the installation beside the object, the user may have no right to Secrets there.
			if store == "" || store == k.home || k.byNamespace[store] == nil && !sensitive {
				store = cmp.Or(k.namespaceOf(value), store)
			}
		})
	}
	if len(apart) > 0 && store != "" && store != k.home {
		m.Apart, m.Store = apart, store
	}
}

// namespaceOf returns another namespace that has a Secret whose value shows in the given one, or "".
func (k keeper) namespaceOf(value any) string {
	for _, namespace := range slices.Sorted(maps.Keys(k.byNamespace)) {
		if namespace != k.home && !reflect.DeepEqual(k.byNamespace[namespace].Value(value), value) {
			return namespace
		}
	}
	return ""
}
