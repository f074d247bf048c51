package pipeline

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// passage is a source or a step that a run has gone through.
type passage struct {
	// step is nil for a source, and source then has its index.
	step            *step
	source          int
	inputs, outputs []*manifest.Object
}

// findSensitive has the run's secrets mask every field that depends on a sensitive value. It does so by repeating the
// sources and steps that receive one, with stand-ins. A run with no such value does no work.
func (r *run) findSensitive(ctx context.Context, p *project.Project, charts *charts, final []*manifest.Object) {
	secrets := r.bundle.Secrets
	seesSecrets := func(c *chart.Release) bool { return c != nil && c.SeesSecrets() }
	if secrets.Sensitive() == nil && !slices.ContainsFunc(charts.releases, seesSecrets) || ctx.Err() != nil {
		return
	}
	e := &experiment{first: r, project: p, charts: charts, values: map[string]bool{}, decrypted: r.SOPS.Decrypted()}
	for _, value := range secrets.SensitiveValues() {
		e.values[value] = true
	}
	stages := make([]origin.Stage, len(r.passages))
	for i, passed := range r.passages {
		stages[i] = e.stage(passed)
	}
	r.bundle.sensitive = origin.FindSensitive(ctx, stages, final, secrets)
	if !e.searched && secrets.Sensitive() != nil {
		secrets.AllFieldsKnown()
	}
}

// experiment repeats the stages of a run.
type experiment struct {
	// first is the run that is repeated.
	first   *run
	project *project.Project
	charts  *charts
	// values are the sensitive ones, and decrypted names the files that some of them come from.
	values    map[string]bool
	decrypted []string
	// searched says that the project could not be read again, so that a search had to find the values in it.
	searched bool

	trial *trial
}

// trial is a run with stand-ins for the sensitive values.
type trial struct {
	*run
	number int
	// project is the real one, read with those stand-ins. It is nil if it cannot be read again, and if err is set.
	project *project.Project
	err     error
}

func (e *experiment) isSensitive(text string) bool { return e.values[text] }

func (e *experiment) trialFor(t origin.Trial) *trial {
	if e.trial != nil && e.trial.number == t.Number {
		return e.trial
	}
	first := e.first
	twin := &run{Options: first.Options, bundle: Describe(e.project), modules: first.modules, drawn: first.drawn, disguise: t.Disguise}
	twin.KeepGoing = false
	twin.SOPS = first.SOPS.Rewriting(func(plain []byte) []byte { return t.Disguise.File(plain, e.isSensitive) })
	twin.bundle.Secrets = &secret.Set{}
	for value := range e.values {
		twin.bundle.Secrets.AddSensitive(t.Disguise(value))
	}
	e.trial = &trial{run: twin, number: t.Number, project: e.project}
	if first.startedSensitive {
		e.trial.project, e.trial.err = e.project.WithStandIns(func(value object.JSON, declared bool) object.JSON {
			return t.Disguise.Matching(value, func(text string) bool { return declared && text != "" || e.isSensitive(text) })
		})
	}
	if errors.Is(e.trial.err, project.ErrNotFromFile) {
		e.trial.err, e.searched = nil, true
	}
	return e.trial
}

// searchedSettings stands in for reading the project again, where that cannot be done.
func (e *experiment) searchedSettings(settings object.JSON, disguise origin.Disguise) object.JSON {
	return disguise.Matching(settings, e.first.bundle.Secrets.Sensitive().Contains)
}

func (e *experiment) stage(p passage) origin.Stage {
	stage := origin.Stage{Inputs: p.inputs, Visible: p.inputs, Outputs: p.outputs}
	switch {
	case p.step != nil:
		// A built-in can read every object, and any other step only those that it selects.
		if !project.IsBuiltin(p.step.Use) || p.step.Func != nil {
			stage.Visible = e.first.choose(p.step, p.inputs).inputs
		}
		stage.Repeat = func(ctx context.Context, t origin.Trial) ([]*manifest.Object, string, error) {
			objects, err := e.repeatStep(ctx, p.step, t)
			return objects, "", err
		}
	case e.charts.releases[p.source] != nil:
		return e.chartStage(p)
	default:
		stage.Repeat = func(ctx context.Context, t origin.Trial) ([]*manifest.Object, string, error) {
			objects, err := e.repeatSource(ctx, p, t)
			return objects, "", err
		}
	}
	return stage
}

func (e *experiment) repeatStep(ctx context.Context, s *step, t origin.Trial) ([]*manifest.Object, error) {
	twin, spec := e.trialFor(t), s.Step
	switch {
	case twin.project == nil && twin.err == nil:
		spec.With = e.searchedSettings(spec.With, t.Disguise)
	case s.Locate().File == "":
	case twin.err != nil:
		return nil, twin.err
	default:
		spec.With = twin.project.StepAt(s.Locate()).With
	}
	readsDecrypted := slices.ContainsFunc(append(slices.Clone(s.Files), s.With.Field("file").Text()), func(name string) bool {
		return slices.Contains(e.decrypted, s.Resolve(name))
	})
	switch {
	case !t.InputsDiffer && !readsDecrypted && !s.gotRandom && bytes.Equal(spec.With, s.With):
		return nil, origin.ErrUnaffected
	case s.Func != nil: // the caller's own code, which may act on what it is given
		return nil, origin.ErrNotRepeatable
	}
	twin.failures, spec.Within = nil, nil // the inputs are only those that the step may see
	objects := twin.transform(ctx, twin.prepare(ctx, []project.Step{spec}, s.source, false), t.Inputs)
	return objects, errors.Join(twin.failures.Err(), ctx.Err())
}

// repeatSource repeats any source but a chart.
func (e *experiment) repeatSource(ctx context.Context, p passage, t origin.Trial) ([]*manifest.Object, error) {
	spec := e.project.Sources[p.source]
	if spec.Kustomize != "" && len(e.decrypted) > 0 {
		twin := e.trialFor(t)
		objects, findings := source.New(spec, source.Options{Log: twin.log, Fetcher: twin.Fetcher, SOPS: twin.SOPS}).Read(ctx)
		return slices.DeleteFunc(objects, func(o *manifest.Object) bool { return project.Is(o.Ref()) }), findings.Err()
	}
	// Manifests hold their values as they are, so they need no second reading, which a pipe would not allow.
	decrypted := map[string]bool{}
	for _, name := range e.decrypted {
		decrypted[name] = true
	}
	twins, err := slices.Clone(p.outputs), origin.ErrUnaffected
	for i, o := range twins {
		if decrypted[o.Position().File] {
			twins[i], _ = o.Edit("", t.Disguise.Document(o.Body(), e.isSensitive)) // it keeps the identity
			err = nil
		}
	}
	return twins, err
}

func (e *experiment) chartStage(p passage) origin.Stage {
	release, traced := e.charts.releases[p.source], e.first.bundle.Origins.Charts[e.project.Sources[p.source].Name]
	if traced == nil { // it failed, and made nothing
		return origin.Stage{Repeat: func(context.Context, origin.Trial) ([]*manifest.Object, string, error) {
			return nil, "", origin.ErrUnaffected
		}}
	}
	// The files in crds/ are no templates, so they stay readable even if the chart cannot be rendered again.
	static := map[*manifest.Object]bool{}
	for _, o := range release.Loaded.Configured.CRDs() {
		static[o.Original()] = true
	}
	templated := func(objects []*manifest.Object) []*manifest.Object {
		return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return static[o.Original()] })
	}
	stage := origin.Stage{Outputs: templated(p.outputs), Notes: traced.Rendered.Notes}
	stage.Repeat = func(ctx context.Context, t origin.Trial) ([]*manifest.Object, string, error) {
		values, err := e.disguisedValues(p.source, t)
		switch {
		case err != nil:
			return nil, "", err
		case values == nil && !release.SeesSecrets():
			return nil, "", origin.ErrUnaffected
		}
		out, err := release.Again(ctx, chart.Variation{Values: values, Disguise: func(text string) string {
			// A Secret also holds the names of users and hosts, and certificates, which are public.
			public := !secret.Distinctive(text) || strings.HasPrefix(text, "-----BEGIN CERTIFICATE") && !strings.Contains(text, "PRIVATE KEY")
			if public && !e.isSensitive(text) {
				return text
			}
			return t.Disguise(text)
		}})
		if err != nil {
			return nil, "", err
		}
		objects, _ := withoutUnusedHooks(out.Objects, e.first.ChartTests)
		return templated(objects), out.Notes, out.Findings.Err()
	}
	return stage
}

// disguisedValues returns a chart's values with stand-ins for the sensitive ones, or nil if it has none.
func (e *experiment) disguisedValues(index int, t origin.Trial) (map[string]any, error) {
	twin, loaded, own := e.trialFor(t), e.charts.releases[index].Loaded, e.project.Sources[index].Helm.Values
	inline := own
	switch {
	case !own.Filled():
	case twin.err != nil:
		return nil, twin.err
	case twin.project == nil:
		inline = e.searchedSettings(own, t.Disguise)
	default:
		inline = twin.project.Sources[index].Helm.Values
	}
	differs := !bytes.Equal(inline, own)
	var texts [][]byte
	for _, file := range loaded.Files {
		if slices.Contains(e.decrypted, file.Name) {
			file.Text, differs = t.Disguise.File(file.Text, e.isSensitive), true
		}
		texts = append(texts, file.Text)
	}
	if !differs {
		return nil, nil
	}
	merged := map[string]any{}
	for _, text := range append(texts, inline) {
		values, err := load.ParseValues(text)
		if err != nil {
			return nil, err
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}
