package planner

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/phrase"
)

// ruleSuspiciousPrune marks a prune that may not be meant. No lint setting turns it off.
const ruleSuspiciousPrune = "suspicious-prune"

const pruneRemedy = "; if that is meant, take it out of the input or pass --force-prune, and to apply the rest pass --prune=false"

// questionPrunes keeps an accident, such as a failed download, from passing for the wish to prune what it used to give.
func (p *planner) questionPrunes() {
	pruned := slices.DeleteFunc(slices.Clone(p.items), func(it *item) bool { return it.Role != plan.RoleRemoval || !it.Writes() })
	if len(pruned) == 0 || p.Options.ForcePrune || p.restoring {
		return
	}
	var gaps []pipeline.Gap
	lost := map[pipeline.Gap][]string{}
	explain := p.gapFinder()
	for _, it := range pruned {
		if gap, found := explain(it.Entry.Source, it.Entry.File); found {
			if lost[gap] == nil {
				gaps = append(gaps, gap)
			}
			lost[gap] = append(lost[gap], it.Ref.String())
		}
	}
	for _, gap := range gaps {
		finding := manifest.Finding{Rule: ruleSuspiciousPrune, Severity: manifest.Warning, Position: gap.Position}
		finding.Message = fmt.Sprintf("%s, and the plan prunes %s; make sure that this is meant", gap.Cause, phrase.Some(lost[gap]))
		if gap.Accident {
			finding.Severity = manifest.Error
			finding.Message = fmt.Sprintf("%s, so kx will not prune %s%s", gap.Cause, phrase.Some(lost[gap]), pruneRemedy)
		}
		p.Findings = append(p.Findings, finding)
	}
	if p.Findings.Err() == nil {
		p.refuseBesideEmptySources()
	}
	if len(gaps) == 0 && p.sharesNothing() {
		p.Findings = append(p.Findings, manifest.Finding{Rule: ruleSuspiciousPrune, Severity: manifest.Warning, Message: fmt.Sprintf(
			"the input has none of the objects of installation %q, so the plan prunes them all; if this is another project, give it a name of its own",
			p.Installation.Name)})
	}
}

// refuseBesideEmptySources stops all pruning while a source is empty, since a member may have been moved there.
func (p *planner) refuseBesideEmptySources() {
	for i, finding := range p.Findings {
		isIt := func(s pipeline.Origin) bool { return s.Position == finding.Position && p.selects(s.Name) }
		if finding.Rule == pipeline.RuleNoObjects && slices.ContainsFunc(p.bundle.Sources, isIt) {
			p.Findings[i].Severity = manifest.Error
			p.Findings[i].Message += ", so kx will not prune" + pruneRemedy
		}
	}
}

// gapFinder returns a function that says why a member's origin gives nothing now.
func (p *planner) gapFinder() func(source, file string) (pipeline.Gap, bool) {
	empty := p.bundle.EmptySources()
	selected := slices.DeleteFunc(slices.Clone(p.bundle.Sources), func(s pipeline.Origin) bool { return !p.selects(s.Name) })
	anyEmptyFile := sync.OnceValues(func() (pipeline.Gap, bool) {
		for _, s := range selected {
			if gap, found := s.AnyGap(); found {
				// It may have been empty all along.
				gap.Accident = false
				return gap, true
			}
		}
		return pipeline.Gap{}, false
	})
	known := map[[2]string]func() (pipeline.Gap, bool){}
	find := func(source, file string) (pipeline.Gap, bool) {
		suspects := selected
		// A source that is named by its path may be spelt otherwise today.
		if i := slices.IndexFunc(selected, func(s pipeline.Origin) bool { return s.Name == source }); i >= 0 {
			suspects = selected[i : i+1]
		}
		for _, s := range suspects {
			if gap, found := s.GapAt(file); found {
				return gap, true
			}
			if gap, found := empty[s.Name]; found {
				return gap, true
			}
		}
		if source == "" {
			return anyEmptyFile()
		}
		return pipeline.Gap{}, false
	}
	return func(source, file string) (pipeline.Gap, bool) {
		key := [2]string{source, file}
		if known[key] == nil {
			known[key] = sync.OnceValues(func() (pipeline.Gap, bool) { return find(source, file) })
		}
		return known[key]()
	}
}

// sharesNothing reports whether the input has none of the installation's members, Namespaces aside.
func (p *planner) sharesNothing() bool {
	return len(p.Retained) == 0 && !slices.ContainsFunc(p.items, func(it *item) bool {
		return it.Role == plan.RoleObject && !it.IsNamespace() && p.previous[it.ID()].Kind != ""
	})
}

// checkEnvironment refuses to plan one environment over the installation of another.
func (p *planner) checkEnvironment() error {
	installed, wanted := p.stored.Environment, p.bundle.Environment
	// Delete, rollback and the like take nothing from the project, so they need not name an environment.
	if wanted == "" && (p.Destroy || p.restoring) {
		wanted = installed
	}
	if p.Environment = wanted; installed == "" || installed == wanted || p.Options.Adopt {
		return nil
	}
	given := "no --env was given"
	if wanted != "" {
		given = fmt.Sprintf("this run is for %q", wanted)
	}
	return fmt.Errorf("installation %q on this cluster belongs to the environment %q, and %s; check --env and --context "+
		"(to move the installation on purpose, pass --adopt)", p.Installation.Name, installed, given)
}

// checkReserved refuses an object that would overwrite an inventory, a revision or a lock.
func (p *planner) checkReserved(it *item, d desire) {
	if p.Named() && p.Installation.Reserves(it.ID()) || installation.IsStorage(d.encoded) || installation.IsStorage(it.Live) {
		it.fail("reserved-object", nil, "kx keeps an installation's inventory, history or lock in this object; take it out of the input, or rename it")
	}
}
