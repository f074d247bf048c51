package plan

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/internal/object"
)

// SourceRun is one source's part in a plan.
type SourceRun struct {
	Name string `json:"name"`
	// Changed is true if the run writes or removes an object of the source, or changes what a revision holds of it.
	Changed bool `json:"changed,omitempty"`
	// Chart is the name of its Helm chart. From is the version that is installed, and To the one that the run installs.
	Chart string `json:"chart,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// RollbackTo is the revision that the source goes back to, in a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// SourceRuns returns the sources that take part in the run. The first saved plans did not list them.
func (p *Plan) SourceRuns() (runs []SourceRun) {
	if p.Draft != nil && p.Draft.Sources != nil {
		return p.Draft.Sources
	}
	index := map[string]int{}
	for _, step := range p.Steps {
		if step.Role != RoleObject && step.Role != RoleRemoval {
			continue
		}
		name := installation.SourceName(step.Entry.Source)
		if _, listed := index[name]; !listed {
			index[name], runs = len(runs), append(runs, SourceRun{Name: name})
		}
		runs[index[name]].Changed = runs[index[name]].Changed || step.Writes() || step.Action == Keep
	}
	return runs
}

// Revises reports whether the run changes anything that a revision holds, even if it writes no object.
func (p *Plan) Revises() bool {
	return p.Changes() || slices.ContainsFunc(p.SourceRuns(), func(run SourceRun) bool { return run.Changed })
}

// concerns returns a test for the entries that a partial plan depends on: those of its sources, and of its objects.
func (p *Plan) concerns() func(installation.Entry) bool {
	own := map[object.ID]bool{}
	for _, step := range p.Steps {
		own[step.ID()] = own[step.ID()] || step.Role == RoleObject || step.Role == RoleRemoval
	}
	return func(entry installation.Entry) bool { return p.Options.Selects(entry.Source) || own[entry.Ref().ID()] }
}

// BasisIn returns a digest of the part of an inventory that a partial plan depends on.
func (p *Plan) BasisIn(record installation.Record) string {
	concerns, entries := p.concerns(), map[string]installation.Entry{}
	for _, entry := range slices.Concat(record.Entries, record.Kept) {
		if concerns(entry) {
			entries[entry.APIVersion+" "+entry.Ref().String()] = entry
		}
	}
	sources := slices.DeleteFunc(slices.Clone(record.Sources), func(s installation.Source) bool { return !p.Options.Selects(s.Name) })
	return installation.Digest(object.Encode([]any{record.Environment, entries, append([]installation.Source{}, sources...)}))
}

// Rebase carries a partial plan over to an inventory that runs on other sources have changed. It reports whether that is
// all that has changed.
func (p *Plan) Rebase(inventory *installation.Inventory) bool {
	if p.Draft == nil || p.Draft.Basis == "" || inventory.Version == "" || p.BasisIn(inventory.Record) != p.Draft.Basis {
		return false
	}
	concerns := p.concerns()
	p.Retained = slices.Concat(
		slices.DeleteFunc(slices.Clone(p.Retained), func(entry installation.Entry) bool { return !concerns(entry) }),
		slices.DeleteFunc(slices.Concat(inventory.Entries, inventory.Kept), concerns))
	p.Sources = installation.SortedSources(slices.Concat(
		slices.DeleteFunc(slices.Clone(p.Sources), func(s installation.Source) bool { return !p.Options.Selects(s.Name) }),
		slices.DeleteFunc(slices.Clone(inventory.Sources), func(s installation.Source) bool { return p.Options.Selects(s.Name) })))
	p.InventoryVersion = inventory.Version
	return true
}
