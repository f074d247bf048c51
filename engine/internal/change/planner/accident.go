package planner

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/phrase"
)

// ruleSuspiciousPrune marks a prune that may not be meant. No lint setting turns it off.
const ruleSuspiciousPrune = "suspicious-prune"

const pruneRemedy = "; mend the input, or apply the rest with PlanOptions.NoPrune. If it is meant, use PlanOptions.ForcePrune"

// refuseAccidents keeps a slip, such as a failed download, from passing for the wish to prune what the input used to give.
func (r reviewer) refuseAccidents() {
	pruned := slices.DeleteFunc(slices.Clone(r.departures), func(it *item) bool {
		return !it.Writes() && it.Action != plan.Keep || it.Entry.IsDependent() && !r.previous[it.ID()].Kept
	})
	if len(pruned) == 0 || r.Options.ForcePrune || r.Mode != plan.ModeApply {
		return
	}
	for _, check := range []func([]*item){r.refuseGaps, r.refuseBesideEmptySources, r.refuseRenamedReleases, r.refuseAnotherProject} {
		if r.result.Findings.Err() == nil {
			check(pruned)
		}
	}
}

func (r reviewer) refusePrune(position manifest.Position, format string, args ...any) {
	r.result.Findings = append(r.result.Findings, manifest.Finding{
		Rule: ruleSuspiciousPrune, Severity: manifest.Error, Position: position, Message: fmt.Sprintf(format, args...),
	})
}

// refuseGaps stops the pruning of members whose file or source is still there, and gives nothing.
func (r reviewer) refuseGaps(pruned []*item) {
	var gaps []pipeline.Gap
	lost := map[pipeline.Gap][]string{}
	explain := r.gapFinder()
	for _, it := range pruned {
		if gap, found := explain(it.Entry.Source, it.Entry.File); found && !r.previous[it.ID()].Kept {
			if lost[gap] == nil {
				gaps = append(gaps, gap)
			}
			lost[gap] = append(lost[gap], it.Ref.String())
		}
	}
	for _, gap := range gaps {
		r.refusePrune(gap.Position, "%s, so kx will not prune %s%s", gap.Cause, phrase.Some(lost[gap]), pruneRemedy)
	}
}

// refuseRenamedReleases stops a run that would uninstall a chart and install it again as another release. A source's
// name is its release name unless it sets one, which is easy to forget.
func (r reviewer) refuseRenamedReleases(pruned []*item) {
	isRelease := func(of installation.Source) func(installation.Source) bool {
		return func(s installation.Source) bool { return s.Release == of.Release }
	}
	var now []installation.Source
	for _, chart := range r.bundle.Releases {
		now = append(now, chart.Describe())
	}
	for _, old := range r.stored.Sources {
		var lost []string
		for _, it := range pruned {
			if it.Entry.Source == old.Name {
				lost = append(lost, it.Ref.String())
			}
		}
		renamed := slices.IndexFunc(now, func(s installation.Source) bool {
			return s.Chart == old.Chart && !slices.ContainsFunc(r.stored.Sources, isRelease(s))
		})
		if len(lost) == 0 || renamed < 0 || slices.ContainsFunc(now, isRelease(old)) {
			continue
		}
		var position manifest.Position
		for _, s := range r.bundle.Sources {
			if s.Name == now[renamed].Name {
				position = s.Position
			}
		}
		namespace, name, _ := strings.Cut(old.Release, "/")
		r.refusePrune(position, "the chart %s is installed as the release %s, and would now be %s, so kx will not prune %s; to keep the release, "+
			"give the source `release: %s` and `namespace: %s`. To replace it with a new one, use PlanOptions.ForcePrune",
			old.Chart, old.Release, now[renamed].Release, phrase.Some(lost), name, namespace)
	}
}

// refuseAnotherProject stops a run whose input has none of the installation's objects, Namespaces aside. Jobs alone
// are no loss, and often get a new name with each change.
func (r reviewer) refuseAnotherProject(pruned []*item) {
	shares := slices.ContainsFunc(r.items, func(it *item) bool {
		return it.Role == plan.RoleObject && !it.IsNamespace() && !it.IsDeleteHook() && r.previous[it.ID()].Exists()
	})
	carries := slices.ContainsFunc(r.retained, func(entry installation.Entry) bool { return !entry.Kept })
	// What comes with an adopted Helm release was never the installation's.
	prunesMembers := slices.ContainsFunc(pruned, func(it *item) bool { return !it.IsJob() && r.previous[it.ID()].Exists() })
	if prunesMembers && !shares && !carries {
		r.refusePrune(manifest.Position{}, "the input has none of the objects of installation %q, so kx will not prune them; if this is another "+
			"project, give it a name of its own. To replace the whole installation, use PlanOptions.ForcePrune", r.Installation.Name)
	}
}

// refuseBesideEmptySources stops all pruning while a source is empty, since a member may have been moved there.
func (r reviewer) refuseBesideEmptySources([]*item) {
	for i, finding := range r.result.Findings {
		isIt := func(s pipeline.Origin) bool { return s.Position == finding.Position && r.Options.Selects(s.Name) }
		if finding.Rule == pipeline.RuleNoObjects && slices.ContainsFunc(r.bundle.Sources, isIt) {
			r.result.Findings[i].Severity = manifest.Error
			r.result.Findings[i].Message += ", so kx will not prune" + pruneRemedy
		}
	}
}

// gapFinder returns a function that says why a member's origin gives nothing now.
func (r reviewer) gapFinder() func(source, file string) (pipeline.Gap, bool) {
	empty := r.bundle.EmptySources()
	selected := slices.DeleteFunc(slices.Clone(r.bundle.Sources), func(s pipeline.Origin) bool { return !r.Options.Selects(s.Name) })
	anyEmptyFile := sync.OnceValues(func() (pipeline.Gap, bool) {
		for _, s := range selected {
			if gap, found := s.AnyGap(); found {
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
