package engine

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

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// LintUnit is a set of objects that was linted on its own.
type LintUnit struct {
	// Kind is "project", "kustomization", "chart" or "manifests".
	Kind string `json:"kind"`
	// Path is the file that defines the unit, or the file or directory of loose manifests.
	Path string `json:"path"`
	// Environment is set for a project that has environments, each of which is a unit.
	Environment string `json:"environment,omitempty"`
	// NotChecked is the reason why the unit was not checked, and empty if it was.
	NotChecked string `json:"notChecked,omitempty"`
}

// LintRepository finds the kx projects, kustomizations, charts and loose manifests under some paths, and lints each as a
// unit of its own, with the CRDs of the whole repository. Only a project may fetch anything. A finding that several units
// share is reported once.
//
// The steps, the namespace and the sandbox of in apply to every unit, and its variables to every project. It must name no
// project, file or kustomization.
func LintRepository(ctx context.Context, paths []string, in Input, options LintOptions) (*LintResult, error) {
	if in.Project != "" || in.Environment != "" || len(in.Files)+len(in.Kustomizations) > 0 {
		return nil, errors.New("give either paths to search, or one input with -f, -k, -c or --env")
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
		return nil, errors.New("--var sets a variable of kx.yaml, and none was found; variables never apply to manifests")
	}
	if len(projects) > 1 {
		in.Environ = nil // a KX_VAR_ that is meant for one project would be an error in the others
	}
	var runs []*unitRun
	for _, unit := range contents.Units {
		runs = append(runs, runsOf(unit, in)...)
	}
	return lintUnits(ctx, runs, contents.CRDs, options)
}

// LintEnvironments lints each of a project's environments as a unit of its own, and reports a finding that several of them
// share once.
func LintEnvironments(ctx context.Context, environments []Environment, options LintOptions) (*LintResult, error) {
	runs := make([]*unitRun, len(environments))
	for i, e := range environments {
		runs[i] = &unitRun{Unit: repository.Unit{Kind: repository.Project, Path: e.Input.Project}, input: e.Input, required: true}
	}
	return lintUnits(ctx, runs, nil, options)
}

// unitRun is the linting of one unit.
type unitRun struct {
	repository.Unit
	input Input
	// required is true for a unit that was asked for by name, so that what keeps it from being checked is an error.
	required bool

	bundle *pipeline.Bundle
	result lint.Result
}

func runsOf(unit repository.Unit, in Input) (runs []*unitRun) {
	if unit.Kind != repository.Project {
		in.Vars, in.VarFiles, in.Offline = nil, nil, true
		if len(in.Transforms)+len(in.Checks) == 0 {
			in.OnEvent = nil // the only remarks would be on how kx installs a chart
		}
	}
	switch unit.Kind {
	case repository.Manifests:
		in.Files = unit.Files
	case repository.Kustomization:
		in.Kustomizations = []string{filepath.Dir(unit.Path)}
	case repository.Project:
		in.Project = unit.Path
		environments, _ := Environments(in) // loading the project reports its mistakes, with their lines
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
func lintUnits(ctx context.Context, runs []*unitRun, crds []*manifest.Object, options LintOptions) (*LintResult, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	var oneAtATime sync.Mutex
	for _, r := range runs {
		if onEvent := r.input.OnEvent; onEvent != nil {
			r.input.OnEvent = func(event Event) {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				onEvent(event)
			}
		}
	}
	if err := eachUnit(ctx, runs, func(r *unitRun) error { return r.load(ctx, l) }); err != nil {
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

func (r *unitRun) load(ctx context.Context, l linter) (err error) {
	if r.Kind == repository.Chart {
		r.bundle, err = r.loadChart(ctx, l)
	} else {
		r.bundle, err = l.load(ctx, r.input)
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
func (r *unitRun) loadChart(ctx context.Context, l linter) (*pipeline.Bundle, error) {
	dir := filepath.Dir(r.Path)
	if filepath.IsLocal(dir) {
		dir = "." + string(filepath.Separator) + dir // or it would name a chart of a repository
	}
	source := project.Source{Name: dir, Helm: &project.Chart{Chart: dir, Release: "release"}, Position: manifest.Position{File: r.Path}}
	p, err := r.input.extend(&project.Project{Sources: []project.Source{source}, Secrets: &secret.Set{}})
	if err != nil {
		return nil, err
	}
	options := r.input.options()
	options.KeepGoing, options.Capabilities = true, l.loadOptions().capabilities
	return r.input.run(ctx, p, options)
}

func (l linter) summarize(runs []*unitRun, placer *repository.Placer) *LintResult {
	result := &LintResult{KubeVersion: l.version()}
	var merged repository.Merger
	merged.Add(l.unreadable, "")
	var bundles []*pipeline.Bundle
	for _, r := range runs {
		result.Units = append(result.Units, LintUnit{Kind: string(r.Kind), Path: r.Path, Environment: r.input.Environment, NotChecked: r.Obstacle})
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
	result.Findings = findings(merged.Sorted())
	result.excerpts = sync.OnceValue(func() *lint.Excerpts { return excerptsOf(bundles, placer) })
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

// RepositoryRoot returns the absolute path of the git working tree that holds a directory. Code hosts want the files of
// findings named from there.
func RepositoryRoot(ctx context.Context, dir string) (string, error) { return git.Root(ctx, dir) }
