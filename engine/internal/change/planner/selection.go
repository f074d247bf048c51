package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
)

// partial reports whether the run leaves some sources out.
func (p *planner) partial() bool { return len(p.Options.Only)+len(p.Options.Skip) > 0 }

// selects reports whether a source takes part in the run.
func (p *planner) selects(source string) bool {
	source = strings.TrimSuffix(source, installation.NamespaceSuffix)
	return (len(p.Options.Only) == 0 || glob.MatchAny(p.Options.Only, source)) && !glob.MatchAny(p.Options.Skip, source)
}

func (p *planner) hasSource(name string) bool {
	return slices.ContainsFunc(p.bundle.Sources, func(s pipeline.Origin) bool { return s.Name == name })
}

// checkSelection refuses a pattern that matches no source, since a slip would otherwise apply too much or nothing.
func (p *planner) checkSelection() error {
	names := map[string]bool{}
	for _, s := range p.bundle.Sources {
		names[s.Name] = true
	}
	for _, entry := range p.stored.Entries {
		names[entry.Source] = true
	}
	delete(names, "")
	sources := slices.Sorted(maps.Keys(names))
	for _, pattern := range slices.Concat(p.Options.Only, p.Options.Skip) {
		if err := glob.Check(pattern); err != nil {
			return err
		}
		if !p.restoring && !slices.ContainsFunc(sources, func(name string) bool { return glob.Match(pattern, name) }) {
			return fmt.Errorf("no source matches %q%s", pattern, project.Suggest(pattern, sources))
		}
	}
	return nil
}

// noteCarried finds the identities that this run neither writes nor prunes: those of the sources that are left out, and
// those of the hooks that are held in reserve.
func (p *planner) noteCarried() {
	for _, o := range p.bundle.Reserve {
		if !p.Destroy {
			p.carried[p.whole.Settle(o.ID(), "")] = true
		}
	}
	installed := map[object.ID]bool{}
	for _, entry := range p.stored.Entries {
		installed[entry.Ref().ID()] = true
	}
	p.outside = map[string][]object.ID{}
	for _, node := range p.whole.Nodes {
		if node.Object == nil || p.selects(node.Object.Source()) {
			continue
		}
		p.carried[node.ID] = true
		// A hook or a Job may have come and gone.
		if source := node.Object.Source(); node.Options.Hook == nil && node.ID.Kind != "Job" {
			p.outside[source] = append(p.outside[source], node.ID)
		}
	}
	// What a source has gained since it was installed is not what others wait for yet.
	for source, ids := range p.outside {
		if old := slices.DeleteFunc(slices.Clone(ids), func(id object.ID) bool { return !installed[id] }); len(old) > 0 {
			p.outside[source] = old
		}
	}
}

// isCarried reports whether a member that is not among the run's objects stays as it is.
func (p *planner) isCarried(id object.ID, entry installation.Entry) bool {
	if p.carried[id] || !p.partial() {
		return p.carried[id]
	}
	// Without its source, kx cannot tell whether the user meant to leave it out.
	return entry.Source == "" || !p.selects(entry.Source) || len(p.Options.Only) == 0 && !p.hasSource(entry.Source) && !p.restoring
}

// dependsOn returns the dependencies of the sources that take part. Those that are left out wait for nothing.
func (p *planner) dependsOn() map[string][]string {
	edges := maps.Clone(p.bundle.DependsOn)
	maps.DeleteFunc(edges, func(source string, _ []string) bool { return !p.selects(source) })
	return edges
}
