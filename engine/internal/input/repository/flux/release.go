package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// readRelease does what helm-controller does on the first install.
func readRelease(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster) error {
	o := d.Owner
	var values gitops.Values
	chart, replaced, err := readChart(ctx, d, cluster, &values)
	if err != nil {
		return err
	}
	chart.Release, chart.Namespace = gitops.ReleaseName(releaseName(o)), cmp.Or(o.Spec("targetNamespace").Text(), o.ID().Namespace)
	chart.SkipCRDs = o.Spec("install", "crds").Is("Skip") || string(o.Spec("install", "skipCRDs")) == "true"
	chart.SkipSchemaValidation = string(o.Spec("install", "disableSchemaValidation")) == "true"
	for i := range o.Spec("valuesFrom").Elements() {
		if err := addValuesFrom(d, cluster, &values, fieldpath.Path{"spec", "valuesFrom", i}); err != nil {
			return err
		}
	}
	values.MergeField(o, fieldpath.Path{"spec", "values"})
	values.Replace(replaced)
	d.Sources = []project.Source{{Helm: chart}}
	for i, renderer := range o.Spec("postRenderers").Elements() {
		if renderer.Get("kustomize").Filled() {
			d.Steps = append(d.Steps, postRenderer(o, fieldpath.Path{"spec", "postRenderers", i, "kustomize"}))
		}
	}
	return values.Give(chart)
}

// releaseName shortens a name that Helm would refuse, as Flux does.
func releaseName(o gitops.Object) string {
	const maxLength, hashLength = 53, 12
	name := o.ID().Name
	if target := o.Spec("targetNamespace").Text(); target != "" {
		name = target + "-" + name
	}
	if name = cmp.Or(o.Spec("releaseName").Text(), name); len(name) <= maxLength {
		return name
	}
	return name[:maxLength-hashLength-1] + "-" + fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:hashLength]
}

// readChart returns a release's chart, and adds its valuesFiles to the values. replaced are the chart's defaults if those
// files take their place.
func readChart(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster, values *gitops.Values) (_ *project.Chart, replaced map[string]any, _ error) {
	holder, field := d.Owner, fieldpath.Path{"spec", "chart", "spec"}
	d.Field = gitops.Below(field, "chart")
	if reference := d.Owner.Spec("chartRef"); !reference.Unset() {
		d.Field = fieldpath.Path{"spec", "chartRef"}
		id := sourceID(reference, d.Owner)
		source, found := cluster.FindAnywhere(id)
		switch {
		case id.Kind == "ExternalArtifact":
			chart, err := chartInFiles(ctx, d, cluster, id, ".")
			return chart, nil, err
		case !found:
			return nil, nil, missingSource(id)
		case id.Kind != "HelmChart":
			chart, err := chartInRegistry(source)
			return chart, nil, err
		}
		holder, field = source, fieldpath.Path{"spec"}
	}
	spec := holder.Body().Get(field...)
	chart, err := chartOfSource(ctx, d, cluster, sourceID(spec.Get("sourceRef"), holder), spec)
	if err != nil || !spec.Get("valuesFiles").Filled() {
		return chart, nil, err
	}
	for i, name := range spec.Get("valuesFiles").Elements() {
		text, place, err := readValuesFile(ctx, d, cluster, *chart, name.Text())
		if err == nil {
			_, err = values.Merge(text, place)
		}
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist) && string(spec.Get("ignoreMissingValuesFiles")) == "true":
		case gitops.IsUnknown(err):
			return nil, nil, err
		default:
			return nil, nil, holder.Mistake(gitops.Below(field, "valuesFiles", i), "cannot use the values in %s: %v", name.Text(), err)
		}
	}
	defaults, _ := cluster.ChartFile(ctx, *chart, "values.yaml") // a chart need not have any
	replaced, err = load.ParseValues(defaults)
	return chart, replaced, err
}

func chartOfSource(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster, id object.ID, spec object.JSON) (*project.Chart, error) {
	name := spec.Get("chart").Text()
	if name == "" || id.Name == "" {
		return nil, gitops.Unknown("it names no chart and source")
	}
	if id.Kind != "HelmRepository" {
		return chartInFiles(ctx, d, cluster, id, name)
	}
	source, found := cluster.FindAnywhere(id)
	if !found {
		return nil, missingSource(id)
	}
	chart, err := gitops.RemoteChart(strings.TrimSuffix(source.Spec("url").Text(), "/"), name, spec.Get("version").Text())
	if err == nil {
		chart.PlainHTTP = string(source.Spec("insecure")) == "true"
	}
	return chart, err
}

func chartInFiles(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster, id object.ID, path string) (*project.Chart, error) {
	claim, _, err := claimOf(cluster, id, path)
	if err != nil {
		return nil, err
	}
	if d.Checkout, err = cluster.Checkout(ctx, claim.Origin); err != nil {
		return nil, err
	}
	dir, err := d.Checkout.Require(d.Owner, d.Field, d.Checkout.Root, claim.Path)
	return gitops.LocalChart(dir), err
}

// readValuesFile reads an item of valuesFiles, which is a path from the top of the chart's source.
func readValuesFile(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster, chart project.Chart, name string) (_ []byte, place func(fieldpath.Path) manifest.Position, _ error) {
	inOwner := func(fieldpath.Path) manifest.Position { return d.Owner.Place(d.Field) }
	if chart.Repo != "" {
		text, err := cluster.ChartFile(ctx, chart, filepath.ToSlash(filepath.Clean(name)))
		return text, inOwner, err
	}
	path, err := d.Checkout.Resolve(d.Checkout.Root, name)
	if err != nil {
		return nil, nil, err
	}
	d.Uses = append(d.Uses, path)
	text, err := cluster.ReadValues(ctx, path)
	if d.Checkout.Downloaded {
		return text, inOwner, err
	}
	return text, func(field fieldpath.Path) manifest.Position { return gitops.PlaceInFile(path, text, field) }, err
}
