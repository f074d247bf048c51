// Package units loads all that a repository holds, each unit on its own. Where a unit has objects of Flux or Argo CD, it
// follows them as their controller would, and the unit is the whole cluster that they make.
package units

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/lint/schema/crds"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Unit is a set of objects that are installed together.
type Unit struct {
	repository.Unit
	// Environment is a project's environment, or the destination that Flux or Argo CD delivers to, if that is another cluster.
	Environment string
	// Bundle is nil for a unit that has an Obstacle.
	Bundle *pipeline.Bundle
	// Releases counts the Helm releases of a cluster that were rendered, and Skipped lists what of it was left out.
	Releases int
	Skipped  []Skipped
	// CRDs are those that the cluster has beside the bundle's own.
	CRDs []*manifest.Object

	input  loader.Input
	checks loader.Checks
	// survey is nil for a unit that was asked for by name, so that what keeps it from being read is an error.
	survey *survey
	// cluster is set for a unit of Flux or Argo CD.
	cluster *selection
}

// Name is what a list of units calls this one.
func (u *Unit) Name() string {
	name := u.Path
	if base := filepath.Base(name); base == "Chart.yaml" || slices.Contains(konfig.RecognizedKustomizationFileNames(), base) {
		name = filepath.Dir(name)
	}
	if u.Environment != "" {
		name += " (" + u.Environment + ")"
	}
	return filepath.ToSlash(name)
}

// Definitions returns the CRDs for the unit's objects that it does not hold itself, given those of the whole repository.
func (u *Unit) Definitions(repositoryWide repository.Definitions) []*manifest.Object {
	elsewhere := repositoryWide.For(u.Bundle.Objects, u.Path)
	if u.cluster != nil {
		// Another cluster may run an older Flux or Argo CD, and says nothing about this one.
		elsewhere = slices.DeleteFunc(elsewhere, func(crd *manifest.Object) bool {
			return crds.Builtin(crd.Body().Get("spec", "group").Text(), crd.Body().Get("spec", "names", "kind").Text()) != nil
		})
	}
	return append(repository.NewDefinitions(u.CRDs).For(u.Bundle.Objects, u.Path), elsewhere...)
}

// Set is the units of one run.
type Set struct {
	Units []*Unit
	// CRDs are all that stand in a file of the repositories, or that a unit renders.
	CRDs []*manifest.Object
	// Placer has the files that findings were placed in.
	Placer *repository.Placer
}

// Load reads the units under some paths. What is wrong with one of them is among its bundle's findings.
//
// The steps, the namespace and the sandbox of in apply to every unit, and its variables to every project. Only projects
// fetch, unless in says otherwise.
func Load(ctx context.Context, paths []string, in loader.Input, checks loader.Checks) (*Set, error) {
	repositories, in, err := discover(ctx, paths, in)
	if err != nil {
		return nil, err
	}
	set := &Set{Placer: &repository.Placer{}}
	for _, r := range repositories {
		s, err := newSurvey(ctx, r, in, checks, set.Placer)
		if err != nil {
			return nil, err
		}
		defer s.close()
		walks := s.followAll(ctx)
		for _, w := range walks {
			w.settle(ctx, w.isAskedFor)
			set.Units = append(set.Units, w.units(w.askedFor)...)
		}
		set.Units, set.CRDs = append(set.Units, s.plainUnits(ctx)...), append(set.CRDs, r.CRDs()...)
	}
	if len(set.Units) == 0 {
		return nil, cmp.Or(ctx.Err(), errNothingIn(paths))
	}
	if err := checkVariables(set.Units, in); err != nil {
		return nil, err
	}
	slices.SortStableFunc(set.Units, func(a, b *Unit) int { return cmp.Compare(a.Path, b.Path) })
	return set, set.load(ctx)
}

func errNothingIn(paths []string) error {
	return fmt.Errorf("found no kx project, kustomization, chart or manifest in %s", strings.Join(paths, ", "))
}

// Environments loads each of a project's environments as a unit.
func Environments(ctx context.Context, environments []loader.Input, checks loader.Checks) (*Set, error) {
	set := &Set{Placer: &repository.Placer{}}
	var oneAtATime sync.Mutex
	for _, in := range environments {
		set.Units = append(set.Units, &Unit{
			Unit: repository.Unit{Kind: repository.Project, Path: in.Project}, Environment: in.Environment,
			input: reportingInTurn(in, &oneAtATime), checks: checks,
		})
	}
	return set, set.load(ctx)
}

// discover also returns the input as all units share it.
func discover(ctx context.Context, paths []string, in loader.Input) ([]repository.Repository, loader.Input, error) {
	if len(in.Files) > 0 && len(paths) > 0 { // a shell has most likely expanded a pattern
		return nil, in, fmt.Errorf("give either paths to search, or files; to read %q as a file too, give each file with its own Input.Files", paths[0])
	}
	if in.Project != "" || in.Environment != "" || len(in.Files)+len(in.Kustomizations) > 0 {
		return nil, in, errors.New("give either paths to search, or one input with Input.Files, Input.Kustomizations, Input.Project or Input.Environment")
	}
	in = reportingInTurn(in, &sync.Mutex{})
	in.NoNetwork, in.Shared, in.Pipeline.Charts.Cache, in.Pipeline.KeepGoing = !in.Fetch, &loader.Shared{}, &load.Cache{}, true
	repositories, err := repository.Discover(ctx, paths, repository.Options{EnableHelm: in.EnableHelm, Network: in.Fetch || len(in.Mirrors) > 0})
	return repositories, in, err
}

func reportingInTurn(in loader.Input, oneAtATime *sync.Mutex) loader.Input {
	inTurn := func(report func(string)) func(string) {
		return func(message string) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			report(message)
		}
	}
	in.Pipeline.Progress, in.Pipeline.Log = inTurn(in.Pipeline.Progress), inTurn(in.Pipeline.Log)
	return in
}

func checkVariables(units []*Unit, in loader.Input) error {
	if len(in.Vars)+len(in.VarFiles) > 0 && !slices.ContainsFunc(units, func(u *Unit) bool { return u.Kind == repository.Project }) {
		return errors.New("Input.Vars sets a variable of kx.yaml, and none was found; variables never apply to manifests")
	}
	return nil
}

func (s *Set) load(ctx context.Context) error {
	if err := Each(ctx, s.Units, func(u *Unit) error { return u.load(ctx) }); err != nil {
		return err
	}
	for _, u := range s.Units {
		if u.Obstacle == "" {
			s.CRDs = append(append(s.CRDs, u.Bundle.Objects...), u.CRDs...)
		}
	}
	s.CRDs = onlyCRDs(s.CRDs)
	return nil
}

func onlyCRDs(objects []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool { return o.Ref().Kind != "CustomResourceDefinition" })
}

// Each works side by side on the units that have no obstacle.
func Each(ctx context.Context, units []*Unit, work func(*Unit) error) error {
	return sideBySide(ctx, units, func(u *Unit) error {
		if u.Obstacle != "" {
			return nil
		}
		return work(u)
	})
}

func sideBySide[T any](ctx context.Context, items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // some of the work may wait for the network
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(item)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (u *Unit) load(ctx context.Context) (err error) {
	u.Bundle, err = u.read(ctx, u.checks)
	switch {
	case err != nil && (ctx.Err() != nil || u.survey == nil):
		return err
	case err != nil: // one broken unit must not hide the findings of the others
		u.Bundle = pipeline.Describe(&project.Project{})
		u.Bundle.Findings = manifest.Findings{manifest.Position{File: u.Path}.Errorf(project.Rule, "%v", err)}
	case u.survey != nil && u.cluster == nil:
		u.Obstacle = u.ObstacleIn(u.Bundle.Findings)
	}
	return nil
}

func (u *Unit) read(ctx context.Context, checks loader.Checks) (*pipeline.Bundle, error) {
	in := u.input
	if checks == loader.NoChecks {
		in.Checks = nil
	}
	switch {
	case u.cluster != nil:
		return u.cluster.bundle(ctx, in)
	case u.Kind == repository.Project:
		return in.Inspect(ctx, checks)
	}
	p := &project.Project{Secrets: &secret.Set{}}
	switch dir := filepath.Dir(u.Path); u.Kind {
	case repository.Manifests:
		in.Files = u.Files
	case repository.Kustomization:
		p.Sources = []project.Source{{Name: dir, Kustomize: dir}}
	case repository.Chart:
		chart := gitops.LocalChart(dir)
		chart.Release = "release"
		p.Sources = []project.Source{{Name: chart.Chart, Helm: chart, Position: manifest.Position{File: u.Path}}}
	}
	p, err := in.Extend(p)
	if err != nil {
		return nil, err
	}
	return in.Run(ctx, p)
}

// Again renders the unit's charts and runs its steps once more. What then differs is generated at random.
func (u *Unit) Again(ctx context.Context) (*pipeline.Bundle, error) {
	again := *u
	again.input = u.input.Quiet()
	if u.cluster != nil {
		again.cluster = u.cluster.renderedAgain(ctx)
	}
	return again.read(ctx, loader.NoChecks)
}

// Adjust puts findings on the unit's objects at the user's own lines. Unless kx installs the unit, it also drops or softens
// those that do not hold for the tool that does.
func (u *Unit) Adjust(ctx context.Context, findings manifest.Findings) (adjusted manifest.Findings) {
	if u.Kind == repository.Project {
		return findings
	}
	byRef := make(map[object.Ref]*manifest.Object, len(u.Bundle.Objects))
	for _, o := range slices.Concat(u.Bundle.Reserve, u.Bundle.Objects) {
		byRef[o.Ref()] = o
	}
	if u.cluster != nil {
		return u.cluster.adjust(ctx, findings, byRef)
	}
	for _, f := range findings {
		if f, holds := u.Unit.Adjust(f, objectOf(f, byRef), u.survey.placer); holds {
			adjusted = append(adjusted, f)
		}
	}
	return adjusted
}

func objectOf(f manifest.Finding, byRef map[object.Ref]*manifest.Object) *manifest.Object {
	if f.Object == nil {
		return nil
	}
	return byRef[*f.Object]
}

// PartFindings returns what the reading of a cluster's parts has found. Those are not among its bundle's findings.
func (u *Unit) PartFindings(ctx context.Context) manifest.Findings {
	if u.cluster == nil {
		return nil
	}
	return u.cluster.readingFindings(ctx)
}

// Findings returns all that loading has found, in its places.
func (u *Unit) Findings(ctx context.Context) manifest.Findings {
	if u.Obstacle != "" {
		return manifest.Findings{u.NotChecked()}
	}
	return append(u.PartFindings(ctx), u.Adjust(ctx, u.Bundle.Findings)...)
}

// Findings returns what loading has found in all units, for a caller that uses their objects. It warns of stand-ins.
func (s *Set) Findings(ctx context.Context) manifest.Findings {
	var merged repository.Merger
	for _, u := range s.Units {
		findings := u.Findings(ctx)
		for i, f := range findings {
			if IsAboutStandIn(f) {
				findings[i].Severity = manifest.Warning
			}
		}
		merged.Add(findings, u.Environment)
	}
	return merged.Sorted()
}

// IsAboutStandIn reports whether a finding says that some objects have made-up values in place of unknown ones.
func IsAboutStandIn(f manifest.Finding) bool {
	return f.Rule == sops.Rule || f.Rule == project.RuleNoValue || f.Rule == gitops.RuleClusterValue
}
