package installation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
)

// SourceName returns the name in kx.yaml of the source that an entry or a manifest names.
func SourceName(source string) string { return strings.TrimSuffix(source, NamespaceSuffix) }

// SortedSources sorts by name, in place.
func SortedSources(sources []Source) []Source {
	slices.SortFunc(sources, func(a, b Source) int { return strings.Compare(a.Name, b.Name) })
	return sources
}

// Describe returns what the inventory says of a chart's source, but for the digest.
func (c Chart) Describe() Source {
	source := Source{Name: c.Source, Chart: c.Name, Version: c.Version, Memory: c.Secret}
	if len(c.Namespaces) > 0 {
		source.Release = c.Namespaces[0] + "/" + c.Release
	}
	return source
}

// SourceState is how one source stood in a revision. A run that leaves the source out copies it from the revision before.
type SourceState struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Since is the revision that last changed the source.
	Since int `json:"since"`
	// RollbackTo is the revision that this change went back to, if it was a rollback.
	RollbackTo int    `json:"rollbackTo,omitempty"`
	Chart      string `json:"chart,omitempty"`
	Version    string `json:"version,omitempty"`
	// Leaving is true if that change was to remove the source, and did not finish.
	Leaving bool `json:"leaving,omitempty"`
}

// Source returns how a source stood in the revision. The revision's own state stands in for a source that it lacks, and for
// every source of the first revisions, which listed none.
func (r *Revision) Source(name string) SourceState {
	for _, state := range r.Sources {
		if state.Name == name {
			return state
		}
	}
	state := SourceState{Name: name, Status: r.Status, Since: r.Number}
	if len(r.Sources) == 0 {
		state.RollbackTo = r.RollbackTo
	}
	return state
}

// HadFailed reports whether the revision lists a source as one that had not succeeded.
func (r *Revision) HadFailed(name string) bool {
	return slices.ContainsFunc(r.Sources, func(s SourceState) bool { return s.Name == name && s.Status != Succeeded })
}

// Changed reports whether the revision's run changed a source.
func (r *Revision) Changed(name string) bool {
	return len(r.Sources) == 0 || slices.ContainsFunc(r.Sources, func(s SourceState) bool { return s.Name == name && s.Since == r.Number })
}

// LastGoodOf returns the newest revision below a number in which a source had succeeded, or nil. The revision of a
// killed run does not count, even for the sources that it left out, since its content may not be there.
func (h History) LastGoodOf(source string, below int) *Revision {
	for i := range slices.Backward(h.Revisions) {
		if revision := &h.Revisions[i]; revision.Number < below && revision.Stored && revision.Source(source).Status == Succeeded {
			return revision
		}
	}
	return nil
}

// RemovedBetween reports whether a run between two revisions removed a source, or set out to.
func (h History) RemovedBetween(source string, after, before int) bool {
	return slices.ContainsFunc(h.Revisions, func(r Revision) bool {
		return after < r.Number && r.Number < before && len(r.Sources) > 0 &&
			!slices.ContainsFunc(r.Sources, func(s SourceState) bool { return s.Name == source && !s.Leaving })
	})
}

// ChartManifest returns the line of a revision that holds a chart's name, values and memory. It has the shape of a Secret,
// so that its data can be kept in another namespace.
func ChartManifest(chart Chart) Manifest {
	stored := Chart{
		Source: chart.Source, Secret: chart.Secret, Namespaces: chart.Namespaces, Release: chart.Release, Name: chart.Name,
		Version: chart.Version, Values: chart.Values, Memory: chart.Memory, Sensitive: chart.Sensitive,
	}
	ref := object.Ref{APIVersion: "v1", Kind: "Secret", Name: chart.Secret}
	body := secretBody(map[string]any{"name": chart.Secret}, map[string][]byte{"chart": object.Encode(stored)})
	return Manifest{Ref: ref, Source: chart.Source, Chart: true, Body: []byte(body)}
}

// Charts returns the charts that a revision holds. One whose line could not be read is left out.
func (c Content) Charts() (charts []Chart, _ error) {
	for _, m := range c.Manifests {
		if !m.Chart || m.Body == nil {
			continue
		}
		var stored secretData
		var chart Chart
		err := json.Unmarshal(m.Body, &stored)
		if err = cmp.Or(err, json.Unmarshal(stored.Data["chart"], &chart)); err != nil {
			return nil, fmt.Errorf("the chart of %q: %w", m.Source, err)
		}
		chart.Source = m.Source // a rollback may have given the line its source's new name
		charts = append(charts, chart)
	}
	return charts, nil
}

// MemberSources names the sources that the record has members of.
func (r Record) MemberSources() []string {
	names := map[string]bool{}
	for _, entry := range r.Entries {
		names[SourceName(entry.Source)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// SourceNames adds to MemberSources the sources that only kept data or a revision still has.
func (r Record) SourceNames() []string {
	names := r.MemberSources()
	for _, entry := range r.Kept {
		names = append(names, SourceName(entry.Source))
	}
	for _, revision := range r.Revisions {
		for _, source := range revision.Sources {
			names = append(names, source.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
