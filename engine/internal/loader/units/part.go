package units

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// part is one delivery of a cluster, or the entry point's own objects.
type part struct {
	// Delivery is nil for the entry point.
	*gitops.Delivery
	survey      *survey
	slot        slot
	destination string
	// parent is the part that has the owner.
	parent *part
	// unit has the files of this repository that the part reads.
	unit repository.Unit
	// chart is set for a Helm release. apis are the custom APIs that it is told of.
	chart *chartFacts
	apis  []string
	// inherited are the sensitive values of other parts that have reached this one's settings.
	inherited []string
	// key covers all that the objects depend on, but for the content of a kustomization's or a directory's files.
	key [sha256.Size]byte
	// waiting says that the owner refers to an object that the cluster may yet get.
	waiting bool

	// result is that of the slot's earlier part, or nil, until the part is done.
	result *result
	done   bool
}

// slot is the place of a delivery in a cluster, which stays the same when the delivery changes.
type slot struct {
	owner ownerKey
	index int
}

// result is what reading a part gave.
type result struct {
	bundle *pipeline.Bundle
	// skipped says why the part was left out, if it was.
	skipped error
}

// resultKey lets the clusters that share a part read it once.
type resultKey struct {
	key       [sha256.Size]byte
	ownerFile string
}

func encode(values ...any) []byte {
	data, _ := json.Marshal(values) // they came from JSON
	return data
}

// partFor returns the part of a delivery into a cluster. That is the slot's earlier part if nothing has changed.
func (s *survey) partFor(ctx context.Context, d *gitops.Delivery, into *cluster, earlier *part) *part {
	p := &part{Delivery: d, survey: s}
	if chart := d.Chart(); chart != nil && d.Err == nil {
		p.chart = s.inspect(ctx, *chart)
		p.apis = append(into.serving(p.chart.asks), d.APIs...)
	}
	if earlier != nil && earlier.Delivery == d && slices.Equal(earlier.apis, p.apis) {
		return earlier
	}
	p.unit, p.key = p.filesRead(ctx), p.fingerprint()
	if earlier != nil {
		p.result, p.done = earlier.result, earlier.done && earlier.key == p.key
	}
	return p
}

func (p *part) filesRead(ctx context.Context) repository.Unit {
	unit := repository.Unit{Kind: repository.Manifests, Files: slices.Clone(p.Uses)}
	for _, s := range p.Sources {
		switch {
		case s.Kustomize != "":
			unit = p.survey.built(ctx, append([]string{s.Kustomize}, p.Uses...)...)
		case s.Helm != nil && p.Checkout.Root != "":
			unit.Files = append(unit.Files, filepath.Clean(s.Helm.Chart))
		case s.Helm == nil:
			unit.Files = append(unit.Files, s.Path)
		}
	}
	if p.Checkout.Downloaded {
		unit.Kind, unit.Patches = repository.Manifests, nil
		unit.Files = slices.DeleteFunc(unit.Files, func(file string) bool { return strings.HasPrefix(file, p.Checkout.Root) })
	}
	return unit
}

// fingerprint names files from the top of their repository, so that it is the same in a copy.
func (p *part) fingerprint() [sha256.Size]byte {
	inputs := []any{p.Owner.ID(), p.Field, p.Owner.Spec().Sorted(), p.Inputs, p.apis, p.Incomplete, p.Checkout.Name}
	if p.Err != nil {
		inputs = append(inputs, p.Err.Error())
	}
	for _, s := range p.Sources {
		switch {
		case s.Helm == nil:
			inputs = append(inputs, p.Checkout.Relative(s.Kustomize+s.Path))
		case p.chart == nil: // the delivery has an error
		case p.Checkout.Root != "" && p.chart.err == nil:
			inputs = append(inputs, s.Helm.Values, []byte(p.chart.digest()))
		default:
			inputs = append(inputs, s.Helm.Values, s.Helm.Repo, s.Helm.Chart, s.Helm.Version)
		}
	}
	return sha256.Sum256(encode(inputs...))
}

func (p *part) inherit(sensitive []string) {
	if len(sensitive) == 0 {
		return
	}
	settings := slices.Concat(p.Owner.Spec(), object.JSON(encode(p.Inputs)))
	if p.chart != nil {
		settings = append(settings, p.Chart().Values...)
	}
	p.inherited = slices.DeleteFunc(slices.Clone(sensitive), func(value string) bool {
		quoted := object.Quote(value)
		return value == "" || !bytes.Contains(settings, quoted[1:len(quoted)-1])
	})
}

func (p *part) objects() []*manifest.Object {
	if p.result == nil {
		return nil
	}
	return p.result.bundle.Objects
}

// mayDeliver reports whether a chart may render objects that lead to further parts.
func (p *part) mayDeliver() bool {
	return p.chart.err == nil && (p.chart.mayDeliver || repository.MayDeliver(p.Chart().Values))
}

func (p *part) position() manifest.Position { return p.Owner.Place(p.Field) }

func (p *part) run(ctx context.Context) {
	p.result = p.survey.results.Get(resultKey{p.key, p.Owner.Position().File}, func() *result { return p.read(ctx) })
	p.done = true
}

func (p *part) read(ctx context.Context) *result {
	err := p.Err
	switch {
	case err != nil:
	case p.chart != nil && p.chart.err != nil:
		err = p.chart.err
	case p.unit.Obstacle != "":
		err = obstacleError(p.unit.Obstacle)
	case p.chart != nil:
		return p.renderChart(ctx)
	case len(p.Sources) > 0:
		bundle := p.load(ctx, p.Sources, nil)
		if obstacle := p.unit.ObstacleIn(bundle.Findings); obstacle != "" {
			return p.failed(obstacleError(obstacle))
		}
		return &result{bundle: bundle}
	default:
		bundle := pipeline.Describe(&project.Project{})
		for _, o := range p.Generated {
			bundle.Objects = append(bundle.Objects, o.Object)
		}
		return &result{bundle: bundle}
	}
	return p.failed(err)
}

// failed is the result of a part that gives no objects.
func (p *part) failed(err error) *result {
	r := &result{bundle: pipeline.Describe(&project.Project{})}
	mistakes, isMistake := errors.AsType[manifest.Findings](err)
	switch {
	case gitops.IsUnknown(err):
		r.skipped = err
	case isMistake:
		r.bundle.Findings = mistakes
	default:
		r.bundle.Findings = manifest.Findings{p.position().Errorf(source.Rule, "%s: %v", p.Owner.Ref(), err)}
	}
	return r
}

// load takes the part's sources through the pipeline.
func (p *part) load(ctx context.Context, sources []project.Source, apis []string) *pipeline.Bundle {
	in := p.survey.bare
	described := &project.Project{Sources: slices.Clone(sources), Transforms: p.Steps, Secrets: &secret.Set{}}
	for _, value := range slices.Concat(p.Sensitive, p.inherited) {
		described.Secrets.AddSensitive(value)
	}
	position := p.position()
	for i := range described.Sources {
		s := &described.Sources[i]
		s.Name, s.Position, s.Namespace, s.EnableHelm = p.Owner.Ref().String(), position, p.Namespace, in.EnableHelm
		// The reader has checked the path itself, so the hidden folders on the way to it are open.
		s.Boundary = &project.Boundary{Root: cmp.Or(p.Checkout.Root, p.survey.top.Root), Home: cmp.Or(s.Kustomize, s.Path)}
		if s.Helm != nil {
			s.Boundary.Home = s.Helm.Chart
		}
	}
	in.Pipeline.Charts.APIVersions = slices.Concat(in.Pipeline.Charts.APIVersions, apis)
	if p.KubeVersion != "" {
		in.Pipeline.Charts.KubeVersion = p.KubeVersion
	}
	bundle, err := in.Run(ctx, described)
	if err != nil {
		return p.failed(err).bundle
	}
	return bundle
}

// locate gives one of the part's objects the way back to its lines.
func (p *part) locate(o *manifest.Object) gitops.Object {
	return gitops.Object{Object: o, Files: p.unit.Files, Place: func(path fieldpath.Path) manifest.Position { return p.place(o, path) }}
}

func (p *part) place(o *manifest.Object, path fieldpath.Path) manifest.Position {
	if p.Delivery != nil {
		for _, generated := range p.Generated {
			if generated.ID() == o.ID() {
				return generated.Place(path)
			}
		}
		if p.chart != nil || p.Checkout.Downloaded {
			return p.placeInRelease(o, path)
		}
	}
	if p.unit.Kind != repository.Kustomization {
		position, _ := o.Locate(path)
		return position
	}
	unit := p.unit
	if p.Delivery != nil && bytes.Contains(p.Owner.Spec(), []byte(`"patches":`)) {
		unit.Patches = append(slices.Clone(unit.Patches), p.Owner.Position().File)
	}
	return p.survey.placer.Place(o, path, unit)
}

// placeInRelease finds the value that gives a field of a chart's object. What the chart or another repository alone has
// written is placed where the owner names that.
func (p *part) placeInRelease(o *manifest.Object, path fieldpath.Path) manifest.Position {
	position, _ := o.Locate(path)
	if p.chart != nil && p.result != nil {
		position = p.result.bundle.Relocate(context.Background(), manifest.Findings{o.Finding(manifest.Error, source.Rule, path, "")})[0].Position
	}
	if !p.isOwnFile(position.File) {
		return p.position()
	}
	return position
}

// isOwnFile reports whether a finding's file is one of the repository, and not one of a download.
func (p *part) isOwnFile(file string) bool {
	_, err := p.survey.top.Resolve(p.survey.top.Root, p.survey.top.Relative(file))
	return file != "" && err == nil
}

func groupOf(api string) string {
	group, _, _ := strings.Cut(api, "/")
	return group
}
