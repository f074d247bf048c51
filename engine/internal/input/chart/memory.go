package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// memory is all that it takes to render a revision of a release again. Its JSON is a stored format.
type memory struct {
	Revision int  `json:"revision"`
	Upgrade  bool `json:"upgrade,omitempty"`
	// Input is the digest of the chart and its values, and Output that of the objects before any pin.
	Input  string `json:"input"`
	Output string `json:"output"`
	generated.Values
	// Own has what lookup found of the chart's own objects, by key. It is null for one that was not there yet.
	Own map[string]json.RawMessage `json:"own,omitempty"`
	// Defines are the APIs that the chart's objects add, and Unseen those that the run added after the chart's turn.
	Defines []string `json:"defines,omitempty"`
	Unseen  []string `json:"unseen,omitempty"`
	// Objects has the keys of the chart's objects, and of those that earlier revisions had. Hooks are left out.
	Objects []string `json:"objects,omitempty"`
	// Moved is target.moved.
	Moved map[string]string `json:"moved,omitempty"`
}

// stored is the Secret with a release's memory.
type stored struct {
	installation.ChartMemory
	secret string
	// memory is nil if the Secret does not exist.
	memory *memory
}

// recall reads the memory of a release. identity tells it from other releases of that name in the namespace.
func recall(ctx context.Context, t *target, identity ...string) (s stored, err error) {
	s.secret = t.installation.ChartSecret(t.name, strings.Join(append([]string{t.namespace, t.name}, identity...), "\n"))
	s.ChartMemory, err = t.installation.ReadChartMemory(ctx, t.cluster.Reader, s.secret, t.namespace)
	if err != nil || s.Content == nil {
		return s, err
	}
	s.memory = &memory{}
	if err := json.Unmarshal(s.Content, s.memory); err != nil {
		return s, fmt.Errorf("what kx remembers of it in Secret %s/%s is damaged; delete that, and kx takes the generated values from the live objects",
			s.Namespace, s.secret)
	}
	return s, nil
}

// lookedUp returns those of the chart's own objects that it looked up.
func (m *memory) lookedUp() (ids []object.ID) {
	for key := range m.Own {
		ids = append(ids, fields.ParseKey(key))
	}
	return ids
}

// situation is that of the remembered revision.
func (m *memory) situation() situation {
	s := situation{number: m.Revision, upgrade: m.Upgrade, hiddenAPIs: m.Unseen}.hiding(m.lookedUp()...)
	for key, then := range m.Own {
		if !object.JSON(then).Unset() {
			s.instead[fields.ParseKey(key)] = object.JSON(then)
		}
	}
	return s
}

// memorize returns the memory of a new revision.
func memorize(t *target, s project.Source, loaded *load.Loaded, r *revision) *memory {
	m := &memory{
		Revision: r.number, Upgrade: r.upgrade, Input: loaded.Digest, Output: r.Digest, Values: r.values,
		Defines: t.definedAPIs(r.Objects), Own: map[string]json.RawMessage{},
	}
	var own []object.ID
	for _, o := range r.Objects {
		own = append(own, t.identify(o))
	}
	if s.Helm.CreateNamespace {
		own = append(own, object.ID{Kind: "Namespace", Name: t.namespace})
	}
	// An object that this revision drops is about to go, and the chart must not take its absence for news.
	if before := t.stored.memory; before != nil {
		own = append(own, slices.DeleteFunc(before.lookedUp(), func(id object.ID) bool { return !t.isMember(r.view.live[id]) })...)
	}
	for _, id := range own {
		if r.view.covers(id) {
			m.Own[fields.Key(id)] = nil
			if shown := r.view.shown[id]; shown != nil {
				m.Own[fields.Key(id)] = json.RawMessage(shown.Delete("metadata", "managedFields"))
			}
		}
	}
	return m
}

// Record returns what a plan must know of the chart, given all the run's objects as they will be applied. It is nil
// for a chart that failed or that has no cluster.
func (r *Release) Record(all []*manifest.Object) *installation.Chart {
	if r.err != nil || r.target.cluster == nil {
		return nil
	}
	t, metadata := r.target, r.Loaded.Chart.Helm.Metadata
	record := &installation.Chart{
		Source: r.source.Name, Release: t.name, Name: metadata.Name, Version: metadata.Version,
		Secret: t.stored.secret, Found: t.stored.ChartMemory, Lookups: r.result.view.lookups,
		Sensitive: r.result.holdsSecrets(), Notes: r.surroundings.Secrets.Text(strings.TrimSpace(r.result.Notes)),
	}
	if len(r.Loaded.Given) > 0 {
		record.Values = json.RawMessage(object.Encode(r.Loaded.Given))
		record.Sensitive = record.Sensitive || r.surroundings.Secrets.Shows(object.JSON(record.Values))
	}
	if !t.remembers() || r.result.memory == nil {
		return record
	}
	next := *r.result.memory
	next.Unseen, next.Moved, next.Objects = union(next.Unseen, without(t.definedAPIs(all), r.result.apis)), t.moved, ownKeys(t, r.result)
	if content := object.Encode(next); t.stored.memory == nil || string(content) != string(object.Encode(t.stored.memory)) {
		record.Memory = json.RawMessage(content)
	}
	// The memory goes where the chart's Secrets are, so that no more people can read it than can read those.
	atHome := slices.ContainsFunc(all, func(o *manifest.Object) bool {
		return o.Source() == r.source.Name && t.identifyIn(o, t.installation.Namespace).Namespace == t.namespace
	})
	switch {
	case t.stored.memory != nil:
		record.Namespaces = []string{t.stored.Namespace}
	case !atHome:
		record.Namespaces = []string{t.installation.Namespace}
	case record.Sensitive && slices.ContainsFunc(r.result.Objects, (*manifest.Object).IsSecret):
		record.Namespaces = []string{t.namespace}
	default:
		record.Namespaces = slices.Compact([]string{t.namespace, t.installation.Namespace})
	}
	return record
}

// maxDropped bounds the memory of a chart that gives an object a new name in each revision.
const maxDropped = 500

// ownKeys returns memory.Objects.
func ownKeys(t *target, r *revision) (keys []string) {
	for _, o := range r.Objects {
		if !render.IsHook(o) {
			keys = append(keys, fields.Key(t.identify(o)))
		}
	}
	// An object that the chart drops may be kept, and is still the release's if the chart comes back to it.
	if before := t.stored.memory; before != nil {
		dropped := without(before.Objects, keys)
		keys = append(keys, dropped[:min(len(dropped), maxDropped)]...)
	}
	return union(keys)
}
