package units

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/argo"
	"github.com/kx-engine/kx/engine/internal/input/repository/flux"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

var readers = []gitops.Reader{flux.Reader{}, argo.Reader{}}

func readerOf(id object.ID) gitops.Reader {
	for _, r := range readers {
		if r.Delivers(id) {
			return r
		}
	}
	return nil
}

// survey is the reading of one repository at one revision.
type survey struct {
	repository repository.Repository
	top        gitops.Checkout
	targets    []string
	// given is the caller's input. bare is that without the caller's steps, for the parts of a cluster.
	given, bare loader.Input
	checks      loader.Checks
	placer      *repository.Placer
	fetcher     *fetch.Fetcher
	// remotes are the repository's own addresses.
	remotes func() []string
	// written are the controllers' objects as they stand in the files, by kind.
	written map[groupKind][]*manifest.Object
	// used are the files and folders that belong to a cluster.
	used []string
	// skipped has the files of the parts that were left out.
	skipped map[string]bool

	downloads   parallel.Memo[fetch.Repository, download]
	charts      parallel.Memo[chartKey, *chartFacts]
	results     parallel.Memo[resultKey, *result]
	definitions parallel.Memo[*manifest.Object, []object.Ref]

	mu        sync.Mutex // for temporary, and for the repository, which reads kustomizations as it is asked
	temporary []string
}

type groupKind struct{ group, kind string }

func newSurvey(ctx context.Context, r repository.Repository, in loader.Input, checks loader.Checks, placer *repository.Placer) (*survey, error) {
	s := &survey{repository: r, top: gitops.Checkout{Root: r.Top(), Lists: r.Lists}, targets: r.Targets(), given: in, checks: checks, placer: placer, written: map[groupKind][]*manifest.Object{}}
	s.remotes = sync.OnceValue(func() []string { return git.Remotes(ctx, s.top.Root) })
	s.bare = s.outsideProjects().Quiet()
	s.bare.Transforms, s.bare.Checks, s.bare.Pipeline.NoDefaults = nil, nil, true
	if in.Pipeline.UnusedValues == origin.Thorough { // a cluster has too many releases to try every value of each
		s.bare.Pipeline.UnusedValues = origin.Quick
	}
	for _, o := range r.ControllerObjects() {
		kind := groupKind{o.ID().Group, o.ID().Kind}
		s.written[kind] = append(s.written[kind], o)
	}
	var err error
	s.fetcher, err = s.bare.Fetcher(&secret.Set{})
	return s, err
}

// outsideProjects is the input for what another tool installs. Its secrets are that tool's to decrypt.
func (s *survey) outsideProjects() loader.Input {
	in := s.given
	in.Vars, in.VarFiles, in.NoSOPS = nil, nil, true
	if len(in.Transforms)+len(in.Checks) == 0 {
		return in.Quiet() // the only remarks would be on how kx installs a chart
	}
	return in
}

func (s *survey) close() {
	for _, dir := range s.temporary {
		_ = os.RemoveAll(dir) // it is only a temporary copy
	}
}

func (s *survey) newUnit(found repository.Unit) *Unit {
	u := &Unit{Unit: found, input: s.outsideProjects(), checks: s.checks, survey: s}
	u.input.Boundary = project.BoundaryOf(found.Path, s.targets)
	return u
}

// plainUnits returns the units that belong to no cluster, not yet loaded.
func (s *survey) plainUnits(ctx context.Context) (units []*Unit) {
	all, in := s.repository.Units(ctx, s.used), s.given
	if len(slices.DeleteFunc(slices.Clone(all), func(u repository.Unit) bool { return u.Kind != repository.Project })) > 1 {
		in.Environ = nil // a KX_VAR_ that is meant for one project would be an error in the others
	}
	for _, found := range all {
		if found.Obstacle != "" && s.skipped[found.Path] { // its cluster has said why
			continue
		}
		if found.Kind != repository.Project {
			units = append(units, s.newUnit(found))
			continue
		}
		in.Project, in.Boundary = found.Path, project.BoundaryOf(found.Path, s.targets)
		in.NoNetwork = false                 // a project fetches what it names, as it does when it is linted alone
		environments, _ := in.Environments() // loading the project reports its mistakes, with their lines
		if len(environments) == 0 {
			environments = []loader.Environment{{Input: in}}
		}
		for _, e := range environments {
			units = append(units, &Unit{Unit: found, Environment: e.Input.Environment, input: e.Input, checks: s.checks, survey: s})
		}
	}
	return units
}

// followAll finds the entry points, and follows each as far as that needs no chart which only makes ordinary objects.
// An entry point is a unit with objects of Flux or Argo CD that no other one leads to.
func (s *survey) followAll(ctx context.Context) (walks []*walk) {
	tried := map[string]bool{}
	for ctx.Err() == nil {
		candidates := slices.DeleteFunc(s.repository.Entries(ctx, s.used), func(u repository.Unit) bool { return tried[u.Path] })
		if len(candidates) == 0 {
			break
		}
		var started []*walk
		for _, entry := range s.likelyEntries(ctx, candidates) {
			started, tried[entry.Path] = append(started, &walk{survey: s, entry: s.newUnit(entry)}), true
		}
		_ = sideBySide(ctx, started, func(w *walk) error { w.start(ctx); return nil }) // the caller sees an ended context
		walks = withoutReached(append(walks, slices.DeleteFunc(started, func(w *walk) bool { return len(w.parts) < 2 })...))
		s.used, s.skipped = nil, map[string]bool{}
		for _, w := range walks {
			for _, p := range w.parts {
				for _, file := range p.unit.Files {
					s.skipped[file] = s.skipped[file] || p.done && p.result.skipped != nil
				}
			}
			s.used = slices.Concat(s.used, w.entry.Files, w.reached())
		}
	}
	return walks
}

// likelyEntries leaves out the candidates that another one names, as far as the files show that. This only saves work:
// withoutReached has the last word.
func (s *survey) likelyEntries(ctx context.Context, candidates []repository.Unit) []repository.Unit {
	byFile := map[string][]*manifest.Object{}
	for _, o := range s.repository.ControllerObjects() {
		byFile[o.Position().File] = append(byFile[o.Position().File], o)
	}
	claimants := map[string][]int{}
	for i, candidate := range candidates {
		for _, file := range candidate.Files {
			for _, o := range byFile[file] {
				for _, path := range s.claimedPaths(ctx, o) {
					claimants[path] = append(claimants[path], i)
				}
			}
		}
	}
	var unclaimed, selfClaimed []repository.Unit
	for i, candidate := range candidates {
		var by []int
		for path := candidate.Path; ; path = filepath.Dir(path) {
			by = append(by, claimants[path]...)
			if path == s.top.Root || path == filepath.Dir(path) {
				break
			}
		}
		if !slices.ContainsFunc(by, func(other int) bool { return other != i }) {
			unclaimed = append(unclaimed, candidate)
		} else if slices.Contains(by, i) {
			selfClaimed = append(selfClaimed, candidate)
		}
	}
	switch {
	case unclaimed != nil:
		return unclaimed
	case selfClaimed != nil:
		return selfClaimed
	}
	return candidates
}

// claimedPaths returns the folders that an object names, with the files of their kustomizations.
func (s *survey) claimedPaths(ctx context.Context, o *manifest.Object) (paths []string) {
	reader := readerOf(o.ID())
	if reader == nil {
		return nil
	}
	for _, claim := range reader.Claims(s.asWritten(o), &view{survey: s, near: o}) {
		for _, path := range s.matches(claim.Path) {
			paths = append(append(paths, path), s.built(ctx, path).Files...)
		}
	}
	return paths
}

func (s *survey) asWritten(o *manifest.Object) gitops.Object {
	return (&part{survey: s, unit: repository.Unit{Kind: repository.Manifests}}).locate(o)
}

func (s *survey) built(ctx context.Context, paths ...string) repository.Unit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.repository.Built(ctx, paths...)
}

// withoutReached drops each walk whose entry point another one leads to. Of two that lead to each other, the larger stays.
func withoutReached(walks []*walk) []*walk {
	slices.SortStableFunc(walks, func(a, b *walk) int { return len(a.parts) - len(b.parts) })
	reachers := map[string][]*walk{}
	for _, w := range walks {
		for _, path := range w.reached() {
			reachers[path] = append(reachers[path], w)
		}
	}
	dropped := map[*walk]bool{}
	for _, w := range walks {
		dropped[w] = !slices.ContainsFunc(w.entryPaths(), func(path string) bool {
			return !slices.ContainsFunc(reachers[path], func(other *walk) bool { return other != w && !dropped[other] })
		})
	}
	return slices.DeleteFunc(walks, func(w *walk) bool { return dropped[w] })
}
