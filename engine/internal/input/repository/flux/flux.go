// Package flux reads Flux's Kustomizations and HelmReleases as kx's own sources and steps.
package flux

import (
	"cmp"
	"context"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
)

// Reader is the gitops.Reader for Flux.
type Reader struct{}

// Name implements gitops.Reader.
func (Reader) Name() string { return "flux" }

// Delivers implements gitops.Reader.
func (Reader) Delivers(id object.ID) bool {
	return id.Group == kustomizeGroup && id.Kind == "Kustomization" || id.Group == helmGroup && id.Kind == "HelmRelease"
}

// Claims implements gitops.Reader.
func (Reader) Claims(o gitops.Object, cluster gitops.Cluster) []gitops.Claim {
	reference, path := o.Spec("sourceRef"), o.Spec("path").Text()
	if o.ID().Group == helmGroup {
		reference, path = o.Spec("chart", "spec", "sourceRef"), o.Spec("chart", "spec", "chart").Text()
	}
	if reference.Unset() || reference.Get("kind").Is("HelmRepository") {
		return nil
	}
	claim, _, err := claimOf(cluster, sourceID(reference, o), path)
	if err != nil {
		return nil
	}
	return []gitops.Claim{claim}
}

// Read implements gitops.Reader.
func (Reader) Read(ctx context.Context, o gitops.Object, cluster gitops.Cluster) []*gitops.Delivery {
	d := &gitops.Delivery{Owner: o, Destination: cmp.Or(o.Spec("kubeConfig", "secretRef", "name").Text(), o.Spec("kubeConfig", "configMapRef", "name").Text())}
	if o.ID().Group == helmGroup {
		d.Err = readRelease(ctx, d, cluster)
	} else {
		d.Err = readKustomization(ctx, d, cluster)
	}
	if metadata := o.Spec("commonMetadata"); metadata.Filled() {
		d.Steps = append(d.Steps, commonMetadata(metadata))
	}
	return []*gitops.Delivery{d}
}

func commonMetadata(metadata object.JSON) project.Step {
	return gitops.EachObject("commonMetadata", func(o *manifest.Object) (object.JSON, manifest.Findings) {
		body := o.Body()
		for _, field := range []string{"labels", "annotations"} {
			for key, value := range metadata.Get(field).Members() {
				if edited, err := body.Set(value, "metadata", field, key.Text()); err == nil { // lint reports labels that are no map
					body = edited
				}
			}
		}
		return body, nil
	})
}

// referenced returns the ConfigMap or Secret that an item of valuesFrom or substituteFrom names. If the repository does
// not have it, the delivery gets a remark.
func referenced(d *gitops.Delivery, cluster gitops.Cluster, field fieldpath.Path) (gitops.Object, bool) {
	reference := d.Owner.Body().Get(field...)
	id := object.ID{Kind: reference.Get("kind").Text(), Namespace: d.Owner.ID().Namespace, Name: reference.Get("name").Text()}
	found, ok := cluster.Find(id)
	if !ok && (id.Kind == "ConfigMap" || id.Kind == "Secret") {
		d.Findings = append(d.Findings, d.Owner.Finding(manifest.Info, gitops.RuleClusterValue, gitops.Below(field, "name"),
			"the repository has no %s %s here, so what depends on its values is not checked", id.Kind, id.Name))
	}
	return found, ok
}
