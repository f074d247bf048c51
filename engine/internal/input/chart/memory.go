package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// memory is all that it takes to render a revision of a release again. Its JSON is a stored format.
type memory struct {
	Revision int  `json:"revision"`
	Upgrade  bool `json:"upgrade,omitempty"`
	// Input is the digest of the chart and its values, and Output that of the objects before any pin.
	Input  string `json:"input"`
	Output string `json:"output"`
	Draws  []draw `json:"draws,omitempty"`
	Pins   []pin  `json:"pins,omitempty"`
	// Own has what lookup found of the chart's own objects, by key. It is null for one that was not there yet.
	Own map[string]json.RawMessage `json:"own,omitempty"`
	// Defines are the APIs that the chart's objects add, and Unseen those that the run added after the chart's turn.
	Defines []string `json:"defines,omitempty"`
	Unseen  []string `json:"unseen,omitempty"`
}

// pin keeps a live value in a field that is generated in a way that cannot be repeated, such as the checksum of a
// password that was thrown away. It holds for as long as the chart renders the same there.
type pin struct {
	Place string `json:"place"`
	// Rendered is a digest.
	Rendered string `json:"rendered"`
	Live     []byte `json:"live"`
}

// recall reads the stored memory, if there is one.
func (r *Release) recall(ctx context.Context) (err error) {
	if !r.remembers() {
		return nil
	}
	identity := []string{r.namespace, r.name, r.loaded.chart.Name()}
	if r.twin {
		identity = append(identity, r.source.Name)
	}
	r.secretName = r.Installation.ChartSecret(r.name, strings.Join(identity, "\n"))
	if r.stored, err = r.Installation.ReadChartMemory(ctx, r.cluster.Reader, r.secretName, r.namespace); err != nil || r.stored.Version == "" {
		return err
	}
	r.remembered = &memory{}
	if err := json.Unmarshal(r.stored.Content, r.remembered); err != nil {
		return fmt.Errorf("what kx remembers of it in Secret %s/%s is damaged; delete that, and kx takes the generated values from the live objects",
			r.stored.Namespace, r.secretName)
	}
	return nil
}

func (m *memory) seenIDs() (ids []object.ID) {
	if m != nil {
		for key := range m.Own {
			ids = append(ids, parseKey(key))
		}
	}
	return ids
}

// occasion is that of the remembered revision.
func (m *memory) occasion() occasion {
	return occasion{revision: m.Revision, upgrade: m.Upgrade, hiddenAPIs: m.Unseen, past: func(id object.ID, _ object.JSON) (object.JSON, bool) {
		then, own := m.Own[keyOf(id)]
		if object.JSON(then).Unset() {
			return nil, own
		}
		return object.JSON(then), true
	}}
}

// memorize returns the memory of a new revision.
func (r *Release) memorize(out *rendering, spares []draw, pins []pin) *memory {
	m := &memory{
		Revision: out.revision, Upgrade: out.upgrade, Input: r.loaded.digest, Output: out.digest,
		Draws: slices.Concat(out.draws, spares), Pins: pins, Defines: definedAPIs(out.objects), Own: map[string]json.RawMessage{},
	}
	var own []object.ID
	for _, o := range out.objects {
		own = append(own, r.idOf(o))
	}
	if r.source.Helm.CreateNamespace {
		own = append(own, object.ID{Kind: "Namespace", Name: r.namespace})
	}
	// An object that this revision drops is about to go, and the chart must not take its absence for news.
	for _, id := range r.remembered.seenIDs() {
		if r.isMember(out.view.live[id]) {
			own = append(own, id)
		}
	}
	for _, id := range own {
		if out.view.covers(id) {
			m.Own[keyOf(id)] = nil
			if shown := out.view.shown[id]; shown != nil {
				m.Own[keyOf(id)] = json.RawMessage(shown.Delete("metadata", "managedFields"))
			}
		}
	}
	return m
}

func (r *Release) isMember(live object.JSON) bool {
	return r.Installation.Name != "" && live.Label(installation.PartOfLabel) == r.Installation.ID()
}

// applyPins puts the pinned values into a rendering's objects, and returns the pins that still hold.
func (r *Release) applyPins(out *rendering, pins []pin) (held []pin) {
	for i, o := range out.objects {
		owner := keyOf(r.idOf(o)) + placeSeparator
		if !slices.ContainsFunc(pins, func(p pin) bool { return strings.HasPrefix(p.Place, owner) }) {
			continue
		}
		for _, f := range r.objectFields(o) {
			for _, p := range pins {
				if p.Place == f.place() && p.Rendered == installation.Digest([]byte(f.text)) {
					out.objects[i], held = f.with(out.objects[i], string(p.Live)), append(held, p)
				}
			}
		}
	}
	return held
}

// Record returns what a plan must know of the chart, given all the run's objects as they will be applied. It is nil
// for a chart that failed or that has no cluster.
func (r *Release) Record(all []*manifest.Object) *installation.Chart {
	if r.err != nil || r.cluster == nil {
		return nil
	}
	record := &installation.Chart{
		Source: r.source.Name, Secret: r.secretName, Found: r.stored, Lookups: r.result.view.lookups,
		Sensitive: r.holdsSecrets(), Notes: r.Secrets.Text(strings.TrimSpace(r.result.notes)),
	}
	if !r.remembers() || r.NamesOnly {
		return record
	}
	next := *r.next
	next.Unseen = union(next.Unseen, without(definedAPIs(all), r.result.apis))
	if content := object.Encode(next); r.remembered == nil || string(content) != string(object.Encode(r.remembered)) {
		record.Memory = json.RawMessage(content)
	}
	// The memory goes where the chart's Secrets are, so that no more people can read it than can read those.
	atHome := slices.ContainsFunc(all, func(o *manifest.Object) bool {
		return o.Source() == r.source.Name && r.placed(o, r.Installation.Namespace).Namespace == r.namespace
	})
	switch {
	case r.stored.Version != "":
		record.Namespaces = []string{r.stored.Namespace}
	case !atHome:
		record.Namespaces = []string{r.Installation.Namespace}
	case record.Sensitive && slices.ContainsFunc(r.result.objects, (*manifest.Object).IsSecret):
		record.Namespaces = []string{r.namespace}
	default:
		record.Namespaces = slices.Compact([]string{r.namespace, r.Installation.Namespace})
	}
	return record
}
