// Package chart installs Helm charts as sources. Unlike Helm it remembers what a chart generated and what it saw of its
// own objects, so that rendering an unchanged chart again gives the same objects.
//
// Its parts are load, which reads a chart and its values; render, which runs the templates; and generated, which decides
// on random values. This package gives them the cluster, and decides which revision of the release to render.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// The rules of this package's warnings.
const (
	RuleGenerated       = "generated-value"
	RuleCertificateEnds = "certificate-expiry"
)

// Cluster is the cluster that charts are rendered for.
type Cluster struct {
	Reader  kube.Reader
	API     *kube.API
	Version string
}

// Options are the caller's choices, for all the charts of a run.
type Options struct {
	// Cluster is nil where there is none.
	Cluster func() (Cluster, error)
	// KubeVersion and APIVersions describe a cluster in its absence. The APIs add to the default ones.
	KubeVersion string
	APIVersions []string
	// Regenerate names the sources and objects whose generated values are made anew.
	Regenerate []string
	// NamesOnly says that the objects will not be applied, so that what their generated values are does not matter.
	NamesOnly bool
	// Cache, if set, lets the runs that share it read and parse each chart once.
	Cache *load.Cache
}

// Surroundings is what a chart needs from its run.
type Surroundings struct {
	Options
	Load load.Options
	// Installation has no name where nothing can be remembered. Its namespace is that of a chart that names none.
	Installation installation.Ref
	// Capabilities, if set, lists exactly what an absent cluster serves.
	Capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	SecretAccess project.SecretAccess
	Secrets      *secret.Set
	// Definitions may be shared with the run's other charts, or be nil.
	Definitions *Definitions
}

// Release is one chart source in one run.
type Release struct {
	// Loaded is nil if the chart could not be loaded.
	Loaded *load.Loaded

	surroundings Surroundings
	source       project.Source
	target       *target
	// result is the revision to install. If err is set, it is nil or what a failed rendering saw.
	result *revision
	err    error
}

// Open loads a chart and renders it as if no source came before it. What goes wrong is reported by Objects.
func Open(ctx context.Context, s project.Source, surroundings Surroundings) *Release {
	r := &Release{surroundings: surroundings, source: s}
	loaded, err := load.Chart(ctx, s, surroundings.Load)
	if err == nil {
		r.target, err = newTarget(ctx, s, loaded.Chart.Helm.Name(), surroundings)
	}
	if err != nil {
		r.err = err
		return r
	}
	r.Loaded = loaded
	r.decide(ctx)
	return r
}

func (r *Release) decide(ctx context.Context) {
	c := &chooser{target: r.target, loaded: r.Loaded, source: r.source, options: r.surroundings.Options}
	r.result, r.err = c.choose(ctx)
	r.target.declareSecrets(r.surroundings.Secrets, r.result)
}

// Provisional returns the chart's objects as they are if no source comes before it.
func (r *Release) Provisional() []*manifest.Object {
	if r.err != nil {
		return nil
	}
	return slices.Clone(r.result.Objects)
}

// TellApart gives the release a memory of its own if one of the others has the same chart, name and namespace.
func (r *Release) TellApart(ctx context.Context, others []*Release) {
	if r.Loaded == nil || !r.target.remembers() || !slices.ContainsFunc(others, func(o *Release) bool {
		return o != nil && o.Loaded != nil && o.target.stored.secret == r.target.stored.secret
	}) {
		return
	}
	r.target.stored, r.err = recall(ctx, r.target, r.Loaded.Chart.Helm.Name(), r.source.Name)
	if r.err != nil {
		r.Loaded = nil
		return
	}
	r.decide(ctx)
}

// Objects returns the chart's objects, hooks included, given the objects that earlier sources install in this run. It
// renders the chart again only if those change what the chart sees.
func (r *Release) Objects(ctx context.Context, earlier []*manifest.Object) ([]*manifest.Object, manifest.Findings) {
	if r.Loaded != nil {
		r.comeAfter(ctx, earlier)
	}
	if r.err != nil {
		rule := source.Rule
		if errors.Is(r.err, fetch.ErrOffline) {
			rule = source.RuleNeedsNetwork
		}
		return nil, manifest.Findings{r.source.Position.Errorf(rule,
			"cannot render the chart %s: %v", project.WithoutCredentials(r.source.Helm.Chart), r.err)}
	}
	findings := slices.Concat(r.result.Findings, r.result.warnings)
	return slices.Clone(r.result.Objects), findings
}

func (r *Release) comeAfter(ctx context.Context, earlier []*manifest.Object) {
	t := r.target
	mayDiffer := r.result == nil && len(earlier) > len(t.earlier) || r.result != nil && t.wouldFind(earlier, r.result)
	hasNewAPIs := r.result != nil && len(without(t.definedAPIs(earlier), r.result.apis)) > 0
	if !mayDiffer && !hasNewAPIs {
		return
	}
	t.earlier = earlier
	if mayDiffer || r.err != nil || !r.isBlindToNewAPIs(ctx) {
		r.decide(ctx)
	}
}

// isBlindToNewAPIs spares most charts a new decision, which takes several renderings and makes new keys.
func (r *Release) isBlindToNewAPIs(ctx context.Context) bool {
	again, err := renderChart(ctx, r.target, r.Loaded.Configured, r.result.situation, r.result.values.Replay(generated.StandIn))
	sameQuestion := func(a, b installation.Lookup) bool { return a.ID() == b.ID() }
	if err != nil || again.Digest != r.result.Digest || again.Notes != r.result.Notes || !slices.EqualFunc(again.view.asked, r.result.view.asked, sameQuestion) {
		return false
	}
	r.result.apis = again.apis
	return true
}

func warning(s project.Source, rule, format string, args ...any) manifest.Finding {
	return manifest.Finding{Rule: rule, Severity: manifest.Warning, Position: s.Position, Message: fmt.Sprintf(format, args...)}
}

func releaseNamespace(s project.Source, surroundings Surroundings) string {
	return cmp.Or(s.Helm.Namespace, surroundings.Installation.Namespace)
}
