package linter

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

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// UnitResult has the fields of engine.LintUnit.
type UnitResult struct{ Kind, Path, Environment, NotChecked string }

// Repository lints each unit under some paths.
func Repository(ctx context.Context, paths []string, in loader.Input, options Options) (*Result, error) {
	if in.Project != "" || in.Environment != "" || len(in.Files)+len(in.Kustomizations) > 0 {
		return nil, errors.New("give either paths to search, or one input with Input.Files, Input.Kustomizations, Input.Project or Input.Environment")
	}
	contents, err := repository.Discover(ctx, paths, in.EnableHelm)
	if err != nil {
		return nil, err
	}
	if len(contents.Units) == 0 {
		return nil, fmt.Errorf("found no kx project, kustomization, chart or manifest in %s", strings.Join(paths, ", "))
	}
	projects := slices.DeleteFunc(slices.Clone(contents.Units), func(unit repository.Unit) bool { return unit.Kind != repository.Project })
	if len(projects) == 0 && len(in.Vars)+len(in.VarFiles) > 0 {
		return nil, errors.New("Input.Vars sets a variable of kx.yaml, and none was found; variables never apply to manifests")
	}
	if len(projects) > 1 {
		in.Environ = nil // a KX_VAR_ that is meant for one project would be an error in the others
	}
	var runs []*unitRun
	for _, unit := range contents.Units {
		in.Boundary = project.BoundaryOf(unit.Path, paths)
		runs = append(runs, runsOf(unit, in)...)
	}
	return lintUnits(ctx, runs, contents.CRDs, options)
}

// Environments lints each of a project's environments as a unit.
func Environments(ctx context.Context, environments []loader.Input, options Options) (*Result, error) {
	runs := make([]*unitRun, len(environments))
	for i, in := range environments {
		runs[i] = &unitRun{Unit: repository.Unit{Kind: repository.Project, Path: in.Project}, input: in, required: true}
	}
	return lintUnits(ctx, runs, nil, options)
}

// unitRun is the linting of one unit.
type unitRun struct {
	repository.Unit
	input loader.Input
	// required is true for a unit that was asked for by name, so that what keeps it from being checked is an error.
	required bool

	bundle *pipeline.Bundle
	result lint.Result
}

func runsOf(unit repository.Unit, in loader.Input) (runs []*unitRun) {
	if unit.Kind != repository.Project {
		in.Vars, in.VarFiles, in.Offline = nil, nil, true
		if len(in.Transforms)+len(in.Checks) == 0 {
			in = in.Quiet() // the only remarks would be on how kx installs a chart
		}
	}
	switch unit.Kind {
	case repository.Manifests:
		in.Files = unit.Files
	case repository.Kustomization:
		in.Kustomizations = []string{filepath.Dir(unit.Path)}
	case repository.Project:
		in.Project = unit.Path
		environments, _ := in.Environments() // loading the project reports its mistakes, with their lines
		for _, e := range environments {
			runs = append(runs, &unitRun{Unit: unit, input: e.Input})
		}
	}
	if runs == nil {
		return []*unitRun{{Unit: unit, input: in}}
	}
	return runs
}

// lintUnits loads every unit before it checks any, since one unit's chart may render the CRDs that another needs.
func lintUnits(ctx context.Context, runs []*unitRun, crds []*manifest.Object, options Options) (*Result, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	var oneAtATime sync.Mutex
	inTurn := func(report func(string)) func(string) {
		return func(message string) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			report(message)
		}
	}
	for _, r := range runs {
		r.input = l.prepare(r.input)
		r.input.Pipeline.Progress, r.input.Pipeline.Log = inTurn(r.input.Pipeline.Progress), inTurn(r.input.Pipeline.Log)
	}
	if err := eachUnit(ctx, runs, func(r *unitRun) error { return r.load(ctx) }); err != nil {
		return nil, err
	}
	for _, r := range runs {
		if r.bundle != nil {
			crds = append(crds, r.bundle.Objects...)
		}
	}
	definitions := repository.NewDefinitions(crds)
	var placer repository.Placer
	err = eachUnit(ctx, runs, func(r *unitRun) (err error) {
		r.result, err = l.check(ctx, r.bundle, definitions.For(r.bundle.Objects, r.Path))
		if r.Kind != repository.Project {
			r.result.Findings = r.Adjust(r.result.Findings, r.bundle.Objects, &placer)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l.summarize(runs, &placer), nil
}

// eachUnit works side by side on the units that can be checked.
func eachUnit(ctx context.Context, runs []*unitRun, work func(*unitRun) error) error {
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // a project may wait for the network
	for _, r := range runs {
		if r.Obstacle == "" {
			group.Go(func() error { return cmp.Or(ctx.Err(), work(r)) })
		}
	}
	return group.Wait()
}

func (r *unitRun) load(ctx context.Context) (err error) {
	if r.Kind == repository.Chart {
		r.bundle, err = r.loadChart(ctx)
	} else {
		r.bundle, err = r.input.Inspect(ctx, loader.AllChecks)
	}
	switch {
	case err != nil && (ctx.Err() != nil || r.required):
		return err
	case err != nil: // one broken unit must not hide the findings of the others
		r.bundle = pipeline.Describe(&project.Project{})
		r.bundle.Findings = manifest.Findings{manifest.Position{File: r.Path}.Errorf(project.Rule, "%v", err)}
	case !r.required:
		r.Obstacle = r.ObstacleIn(r.bundle.Findings)
	}
	return nil
}

// loadChart renders a chart with its default values.
func (r *unitRun) loadChart(ctx context.Context) (*pipeline.Bundle, error) {
	dir := filepath.Dir(r.Path)
	if filepath.IsLocal(dir) {
		dir = "." + string(filepath.Separator) + dir // or it would name a chart of a repository
	}
	source := project.Source{Name: dir, Helm: &project.Chart{Chart: dir, Release: "release"}, Position: manifest.Position{File: r.Path}}
	p, err := r.input.Extend(&project.Project{Sources: []project.Source{source}, Secrets: &secret.Set{}})
	if err != nil {
		return nil, err
	}
	return r.input.Run(ctx, p)
}

func (l linter) summarize(runs []*unitRun, placer *repository.Placer) *Result {
	result := &Result{KubeVersion: l.version()}
	var merged repository.Merger
	merged.Add(l.unreadable, "")
	var bundles []*pipeline.Bundle
	for _, r := range runs {
		result.Units = append(result.Units, UnitResult{Kind: string(r.Kind), Path: r.Path, Environment: r.input.Environment, NotChecked: r.Obstacle})
		if r.Obstacle != "" {
			merged.Add(manifest.Findings{r.NotChecked()}, r.input.Environment)
			continue
		}
		merged.Add(r.result.Findings, r.input.Environment)
		result.Checked += len(r.bundle.Objects) - r.result.Unchecked
		result.Unchecked += r.result.Unchecked
		result.Suppressed += r.bundle.Suppressed + r.result.Suppressed
		bundles = append(bundles, r.bundle)
	}
	result.Findings = merged.Sorted()
	result.Excerpts = sync.OnceValue(func() *lint.Excerpts { return excerptsOf(bundles, placer) })
	return result
}

// excerptsOf masks the Secret values of every unit in the lines of all, since units share files.
func excerptsOf(bundles []*pipeline.Bundle, placer *repository.Placer) *lint.Excerpts {
	objects, secrets := placer.Placed(), &secret.Set{}
	for _, bundle := range bundles {
		for _, value := range bundle.Secrets.SensitiveValues() {
			secrets.AddSensitive(value)
		}
		objects = append(objects, bundle.Objects...)
	}
	for _, o := range objects {
		for version := o; version != nil; version = version.Previous() {
			if version.IsSecret() {
				secrets.AddObject(version.Map())
			}
		}
	}
	return lint.NewExcerpts(objects, secrets)
}
