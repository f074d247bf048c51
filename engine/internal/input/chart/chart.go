// Package chart renders Helm charts with Helm's own loader and template engine. Unlike Helm it remembers what a chart
// generated and what it saw of its own objects, so that rendering an unchanged chart again gives the same objects.
package chart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// The rules of this package's warnings.
const (
	RuleUnknownValue    = "unknown-value"
	RuleLookup          = "chart-lookup"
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
	// Regenerate names the sources whose generated values are made anew.
	Regenerate []string
	// NamesOnly says that the objects will not be applied, so that what their generated values are does not matter.
	NamesOnly bool
}

// Surroundings is what a chart needs from its run.
type Surroundings struct {
	Options
	// Installation has no name where nothing can be remembered. Its namespace is that of a chart that names none.
	Installation installation.Ref
	// Capabilities, if set, lists exactly what an absent cluster serves.
	Capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	Fetcher      *fetch.Fetcher
	// ReadValues returns the text of a values file, given its path or address.
	ReadValues func(ctx context.Context, location string) ([]byte, error)
	Stdin      io.Reader
	Secrets    *secret.Set
	Log        func(message string)
}

// Release is one chart source in one run.
type Release struct {
	Surroundings
	source          project.Source
	name, namespace string
	loaded          *loaded
	// cluster is nil where there is none.
	cluster *Cluster
	reads   *reads
	served  capabilities
	// live has each of the chart's objects that has been read, and nil for one that does not exist.
	live map[object.ID]object.JSON

	// twin is true for a source that has the same chart, release and namespace as an earlier one.
	twin       bool
	secretName string
	stored     installation.ChartMemory
	// remembered is nil if nothing is stored.
	remembered *memory

	// earlier are the objects of the sources that come before this one.
	earlier []*manifest.Object
	// result is the latest rendering, and next the memory that would repeat it.
	result   *rendering
	next     *memory
	warnings manifest.Findings
	err      error
}

// Open loads a chart and renders it as if no source came before it. What goes wrong is reported by Objects.
func Open(ctx context.Context, s project.Source, surroundings Surroundings) *Release {
	r := &Release{Surroundings: surroundings, source: s, namespace: s.Helm.Namespace}
	if r.namespace == "" {
		r.namespace = r.Installation.Namespace
	}
	if r.err = r.open(ctx); r.err != nil {
		r.loaded = nil
		return r
	}
	r.err = r.decide(ctx)
	return r
}

func (r *Release) open(ctx context.Context) (err error) {
	if r.loaded, err = r.load(ctx); err != nil {
		return err
	}
	if r.name, err = releaseName(r.source, r.loaded.chart.Name()); err != nil {
		return err
	}
	if r.Cluster != nil {
		cluster, err := r.Cluster()
		if err != nil {
			return err
		}
		r.cluster, r.reads, r.live = &cluster, &reads{reader: cluster.Reader}, map[object.ID]object.JSON{}
		if r.source.Helm.CreateNamespace {
			go r.readNamespace(ctx) //nolint:errcheck // this saves Namespace a round trip, and it gets the error
		}
	}
	if r.served, err = r.capabilities(ctx); err != nil {
		return err
	}
	return r.recall(ctx)
}

// Provisional returns the chart's objects as they are if no source comes before it.
func (r *Release) Provisional() []*manifest.Object {
	if r.result == nil {
		return nil
	}
	return slices.Clone(r.result.objects)
}

// TellApart gives the release a memory of its own if one of the others has the same chart, name and namespace.
func (r *Release) TellApart(ctx context.Context, others []*Release) {
	if r.loaded == nil || r.secretName == "" || !slices.ContainsFunc(others, func(o *Release) bool { return o != nil && o.secretName == r.secretName }) {
		return
	}
	r.twin, r.remembered = true, nil
	if r.err = r.recall(ctx); r.err != nil {
		r.loaded = nil
		return
	}
	r.err = r.decide(ctx)
}

// Objects returns the chart's objects, hooks included, given the objects that earlier sources install in this run. It
// renders the chart again only if those change what the chart sees.
func (r *Release) Objects(ctx context.Context, earlier []*manifest.Object) ([]*manifest.Object, manifest.Findings) {
	if r.loaded != nil && r.affectedBy(earlier) {
		r.earlier = earlier
		r.err = r.decide(ctx)
	}
	if r.result != nil {
		r.declareSecrets(r.result)
	}
	if r.err != nil {
		rule := source.Rule
		if errors.Is(r.err, fetch.ErrOffline) {
			rule = source.RuleNeedsNetwork
		}
		return nil, manifest.Findings{r.source.Position.Errorf(rule,
			"cannot render the chart %s: %v", project.WithoutCredentials(r.source.Helm.Chart), r.err)}
	}
	findings := slices.Concat(r.result.findings, r.warnings, r.expiring())
	for _, message := range r.loaded.unknownValues {
		findings = append(findings, r.warning(RuleUnknownValue, "%s", message))
	}
	for _, refused := range r.result.view.forbidden {
		findings = append(findings, r.warning(RuleLookup, "the chart looks up %s, which you may not read, so it finds nothing", refused))
	}
	return slices.Clone(r.result.objects), findings
}

func (r *Release) affectedBy(earlier []*manifest.Object) bool {
	seen := r.served.apis
	if r.result != nil {
		seen = r.result.apis
		if r.result.view.missed(earlier) {
			return true
		}
	}
	return slices.ContainsFunc(definedAPIs(earlier), func(api string) bool { return !slices.Contains(seen, api) })
}

func (r *Release) warning(rule, format string, args ...any) manifest.Finding {
	return manifest.Finding{Rule: rule, Severity: manifest.Warning, Position: r.source.Position, Message: fmt.Sprintf(format, args...)}
}

// remembers reports whether the run has a place to keep the chart's memory.
func (r *Release) remembers() bool { return r.cluster != nil && r.Installation.Name != "" }
