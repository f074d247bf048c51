// Package pipeline takes a project from its sources, through transforms and checks, to the objects to install.
package pipeline

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/pipeline/random"
	"github.com/kx-engine/kx/wasm"
)

// Options adjusts a run.
type Options struct {
	Stdin io.Reader
	// Given are objects from another tool, which come before those of the sources.
	Given []*manifest.Object
	// Filter leaves names, repeats and local configuration to that tool.
	Filter     bool
	NoDefaults bool
	// CheckSecretReads refuses the annotations that would read a foreign Secret without consent.
	CheckSecretReads bool
	// ChartTests keeps the charts' test hooks, which are otherwise left out.
	ChartTests bool
	// KeepGoing puts errors among the bundle's findings instead of failing.
	KeepGoing bool
	// Namespace is where objects go if neither they nor the project name one. Empty means "default".
	Namespace    string
	Capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	Charts       chart.Options
	// UnusedValues says how hard to look for a chart's values that have no effect.
	UnusedValues origin.Effort

	// Fetcher and SOPS may be nil, for the defaults.
	Fetcher *fetch.Fetcher
	SOPS    *sops.Opener

	Runtime string
	Limits  wasm.Limits
	// FixedRandomValues is as in random.Values.
	FixedRandomValues bool
	// Progress hears of slow work, and Log gets what guests and tools wrote. Both are called concurrently.
	Progress, Log func(message string)
}

// run is the state of one call of Run.
type run struct {
	Options
	bundle  *Bundle
	modules *modules
	random  random.Values
	// drawn has the random values that steps have been given, by owner and request.
	drawn map[[2]string]string
	// passages are the sources and transforms so far, and startedSensitive says that the project itself has a secret.
	passages         []passage
	startedSensitive bool
	// disguise is set only in a run that repeats another with stand-ins.
	disguise origin.Disguise
	// ownLintOff has the rules that the project's own file turns off.
	ownLintOff []string
	// failures are the errors that no setting can turn off. The other findings are in the bundle.
	failures manifest.Findings

	mu   sync.Mutex
	logs []string
}

// Run returns the project's bundle. Unless ctx ends, its error is a manifest.Findings.
func Run(ctx context.Context, p *project.Project, o Options) (*Bundle, error) {
	o.Namespace = cmp.Or(p.Namespace, o.Namespace, "default")
	r := &run{Options: o, bundle: Describe(p), ownLintOff: p.OwnLintOff, drawn: map[[2]string]string{}, startedSensitive: p.Secrets.Sensitive() != nil}
	r.random = random.Values{Installation: installation.Ref{Name: p.Name, Namespace: o.Namespace}, Charts: o.Charts, Fixed: o.FixedRandomValues}
	r.bundle.Findings, r.bundle.Secrets = slices.Clone(p.Warnings), cmp.Or(p.Secrets, r.bundle.Secrets)
	fetcher := *cmp.Or(o.Fetcher, &fetch.Fetcher{})
	fetcher.OnWarning = r.log
	r.Fetcher, r.SOPS = &fetcher, cmp.Or(o.SOPS, &sops.Opener{Sensitive: r.bundle.Secrets.AddSensitive})
	loading, stopLoading := context.WithCancel(ctx)
	r.modules = &modules{ctx: loading, runtime: o.Runtime, progress: o.Progress, log: r.log}
	r.execute(ctx, p)
	stopLoading()
	r.modules.close()
	r.record(r.SOPS.Skipped())

	// Only now is every Secret known, those that the last step added included.
	for _, message := range r.logs {
		o.Log(r.bundle.Secrets.Text(message))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.bundle.Findings = r.masked(r.bundle.Relocate(ctx, append(r.failures, r.wanted(r.bundle.Findings)...)))
	if err := r.bundle.Findings.Err(); err != nil && !o.KeepGoing {
		return nil, err
	}
	return r.bundle, nil
}

func (r *run) execute(ctx context.Context, p *project.Project) {
	// Preparing a step starts to load its module, which goes on while the sources are read.
	perSource := make([][]*step, len(p.Sources))
	for i, s := range p.Sources {
		perSource[i] = r.prepare(ctx, s.Transforms, s.Name, false)
	}
	shared, checks := r.prepare(ctx, p.Transforms, "", false), r.prepare(ctx, p.Checks, "", true)
	charts := r.newCharts(p.Sources, r.Charts)
	charts.access = p.SecretAccess(r.Namespace)
	if r.stopped(ctx) {
		return
	}
	sources := r.read(ctx, p.Sources, charts)
	r.learnSecrets(r.Given)
	r.inIncludedNamespaces(sources)
	objects := charts.followingMoves(ctx, func() []*manifest.Object {
		objects := slices.Clone(r.Given)
		r.passages = nil
		for i, s := range sources {
			s.objects = slices.Clone(s.objects)
			own := r.finish(ctx, s, objects)
			r.noteSource(ctx, i, charts, own)
			objects = append(objects, r.transform(ctx, perSource[i], own)...)
		}
		return r.transform(ctx, shared, charts.withNamespaces(ctx, objects))
	})
	if !r.Filter {
		objects = r.withoutLocalConfig(objects)
	}
	if !r.NoDefaults {
		defaults := r.prepare(ctx, []project.Step{{Use: "strip-crd-status"}, {Use: "trim-annotations"}}, "", false)
		for _, s := range defaults {
			s.isDefault = true
		}
		objects = r.transform(ctx, defaults, objects)
	}
	if r.stopped(ctx) {
		r.findSensitive(ctx, p, charts, objects) // for the messages of the failure
		return
	}
	objects = r.checkSecrecy(objects, p.Sensitive)
	if !r.Filter {
		objects = r.settle(objects)
	}
	r.bundle.Objects = objects
	r.findSensitive(ctx, p, charts, slices.Concat(objects, r.bundle.Reserve, r.bundle.Tests))
	r.record(r.idleValues(ctx, p, objects))
	r.bundle.Releases = append(charts.records(objects), r.random.Records()...)
	r.bundle.HasRandomValues = r.random.Used()
	objects = slices.Concat(objects, r.bundle.Reserve, r.bundle.Tests)
	if r.CheckSecretReads {
		r.checkSecretReads(objects, p.SecretAccess(r.Namespace))
	}
	for _, check := range checks {
		if ctx.Err() == nil {
			r.applyWithin(ctx, check, objects)
		}
	}
}

func (r *run) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || len(r.failures) > 0 && !r.KeepGoing
}

func (r *run) transform(ctx context.Context, steps []*step, objects []*manifest.Object) []*manifest.Object {
	for _, s := range steps {
		if !r.stopped(ctx) {
			objects = r.applyWithin(ctx, s, objects)
		}
	}
	return objects
}

func (r *run) log(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logs = append(r.logs, message)
}

func (r *run) learnSecrets(objects []*manifest.Object) {
	for _, o := range objects {
		if o.IsSecret() {
			r.bundle.Secrets.AddObject(o.Map())
		}
	}
}
