package units

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/origin"
)

// Pair is one unit at two revisions. Either is nil where the revision does not have the unit.
type Pair struct{ Before, After *Unit }

// Earlier gives a copy of the repository at the earlier revision: its top, its files from there, and the input with its
// paths in the copy.
type Earlier func(top string, in loader.Input) (copyTop string, files []string, _ loader.Input, _ error)

// Compare loads the units under some paths at two revisions, with the CRDs of the later one. A chart whose files and values are
// the same in both is not rendered, and its objects are in neither.
func Compare(ctx context.Context, paths []string, in loader.Input, earlier Earlier) (pairs []Pair, crds []*manifest.Object, _ error) {
	repositories, in, err := discover(ctx, paths, in)
	if err != nil {
		return nil, nil, err
	}
	if len(repositories) != 1 || !repositories[0].IsWhole() {
		return nil, nil, errors.New("the paths must be in one git repository, and git must not ignore them")
	}
	after, err := newSurvey(ctx, repositories[0], in, loader.AllChecks, &repository.Placer{})
	if err != nil {
		return nil, nil, err
	}
	defer after.close()
	followed := make(chan []*walk, 1)
	go func() { followed <- after.followAll(ctx) }()
	before, err := after.earlier(ctx, earlier)
	if err != nil {
		<-followed
		return nil, nil, err
	}
	defer before.close()

	earlierWalks := before.followAll(ctx)
	for _, walks := range match(earlierWalks, <-followed, func(w *walk) string { return w.entry.folder() }) {
		pairs = append(pairs, compareWalks(ctx, walks[0], walks[1])...)
	}
	plainKey := func(u *Unit) string {
		if u.Kind == repository.Project {
			return u.survey.top.Relative(u.Path) + "\x00" + u.Environment
		}
		return u.folder()
	}
	for _, units := range match(before.plainUnits(ctx), after.plainUnits(ctx), plainKey) {
		if !sameChart(ctx, units[0], units[1]) {
			pairs = append(pairs, Pair{units[0], units[1]})
		}
	}
	var old, current Set
	for _, pair := range pairs {
		old.Units, current.Units = append(old.Units, pair.Before), append(current.Units, pair.After)
	}
	for _, set := range []*Set{&old, &current} {
		set.Units = slices.DeleteFunc(set.Units, func(u *Unit) bool { return u == nil })
		if err := set.load(ctx); err != nil {
			return nil, nil, err
		}
	}
	return pairs, append(current.CRDs, after.repository.CRDs()...), checkVariables(append(old.Units, current.Units...), in)
}

// earlier returns the survey of the same repository at an earlier revision.
func (s *survey) earlier(ctx context.Context, earlier Earlier) (*survey, error) {
	top, files, in, err := earlier(s.top.Root, s.given)
	if err != nil {
		return nil, err
	}
	copied, err := s.repository.Copy(ctx, top, files)
	if err != nil {
		return nil, err
	}
	in.Pipeline.UnusedValues = origin.Skip
	before, err := newSurvey(ctx, copied, in, loader.NoChecks, &repository.Placer{})
	if err == nil {
		before.remotes = s.remotes
	}
	return before, err
}

// folder names a unit in a way that stays the same when it gains files, or a kustomization.
func (u *Unit) folder() string {
	if gitops.IsFile(u.Path) && (u.Kind != repository.Manifests || u.Obstacle == "") {
		return u.survey.top.Relative(filepath.Dir(u.Path))
	}
	return u.survey.top.Relative(u.Path)
}

// match pairs the items that have the same key, in the order of the keys.
func match[T any](before, after []*T, keyOf func(*T) string) (pairs [][2]*T) {
	byKey := map[string][2]*T{}
	for side, items := range [][]*T{before, after} {
		counts := map[string]int{}
		for _, item := range items {
			key := keyOf(item)
			counts[key]++
			key = fmt.Sprint(key, "\x00", counts[key])
			pair := byKey[key]
			pair[side] = item
			byKey[key] = pair
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		pairs = append(pairs, byKey[key])
	}
	return pairs
}

func sameChart(ctx context.Context, old, current *Unit) bool {
	if old == nil || current == nil || old.Kind != repository.Chart || current.Kind != repository.Chart || len(current.input.Transforms) > 0 {
		return false
	}
	a, b := old.survey.inspect(ctx, *gitops.LocalChart(old.Files[0])), current.survey.inspect(ctx, *gitops.LocalChart(current.Files[0]))
	return a.err == nil && b.err == nil && a.digest() == b.digest()
}

// compareWalks settles the walks of one entry point in step, and returns their units. Either may be nil.
func compareWalks(ctx context.Context, before, after *walk) (pairs []Pair) {
	sides := slices.DeleteFunc([]*walk{before, after}, func(w *walk) bool { return w == nil })
	if !slices.ContainsFunc(sides, func(w *walk) bool { return slices.ContainsFunc(w.parts, w.isAskedFor) }) {
		return nil
	}
	var twins map[*part]*part
	// The caller's own steps may differ between the revisions, and with them every object.
	unchanged := func(p *part) bool {
		return p.chart != nil && twins[p] != nil && twins[p].key == p.key && len(p.survey.given.Transforms) == 0
	}
	for more := true; more; {
		_ = sideBySide(ctx, sides, func(w *walk) error { w.plan(ctx); return nil }) // run sees an ended context
		twins = twinsOf(sides)
		groups := map[string]bool{}
		for _, w := range sides {
			maps.Copy(groups, w.neededGroups(func(p *part) bool { return !unchanged(p) && (p.chart != nil || !sameObjects(p, twins[p])) }))
		}
		ran := make(chan bool, len(sides))
		for _, w := range sides {
			// A chart that was rendered earlier must not keep objects that are out of date.
			due := w.due(func(p *part) bool { return !unchanged(p) || p.result != nil }, groups)
			go func() { ran <- w.run(ctx, due) }()
		}
		more = false
		for range sides {
			more = <-ran || more
		}
	}
	// What could not be read at one revision is left out of both, with all that it leads to, or it would seem to come or go.
	var unknown func(p *part, depth int) bool
	unknown = func(p *part, depth int) bool {
		return p.Delivery != nil && depth < maxRounds && (isLeftOut(p) || isLeftOut(twins[p]) || p.parent != p && unknown(p.parent, depth+1))
	}
	units := [2][]*Unit{}
	for side, w := range []*walk{before, after} {
		if w != nil {
			units[side] = w.units(func(p *part) (func(*manifest.Object) bool, bool) {
				compared := !unknown(p, 0)
				return func(*manifest.Object) bool { return compared }, !unchanged(p)
			})
		}
	}
	for _, matched := range match(units[0], units[1], func(u *Unit) string { return u.Environment }) {
		pairs = append(pairs, Pair{matched[0], matched[1]})
	}
	return pairs
}

// isLeftOut reports whether a part gave no objects because it was skipped or failed.
func isLeftOut(p *part) bool {
	return p != nil && p.done && (p.result.skipped != nil || LosesObjects(p.result.bundle.Findings) || p.Err != nil)
}

// LosesObjects reports whether the findings of a reading say that some objects could not be read.
func LosesObjects(findings manifest.Findings) bool {
	return slices.ContainsFunc(findings, func(f manifest.Finding) bool { return f.Severity == manifest.Error && f.Object == nil })
}

// twinsOf maps each part to the one in the same slot on the other side.
func twinsOf(sides []*walk) map[*part]*part {
	twins, bySlot := map[*part]*part{}, map[slot]*part{}
	for _, w := range sides {
		for _, p := range w.parts {
			if other := bySlot[p.slot]; other != nil && other.destination == p.destination {
				twins[p], twins[other] = other, p
			}
			bySlot[p.slot] = p
		}
	}
	return twins
}

func sameObjects(p, twin *part) bool {
	return twin != nil && slices.EqualFunc(p.objects(), twin.objects(), func(a, b *manifest.Object) bool { return slices.Equal(a.JSON(), b.JSON()) })
}
