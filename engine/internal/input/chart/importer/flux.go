package importer

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// flux has the cluster's HelmRelease objects, which say where each chart came from.
type flux struct {
	releases []object.JSON
	// source returns one of Flux's source objects, or nil.
	source func(kind, namespace, name string) object.JSON
}

// readFlux passes over what it may not read, since a release can be imported without it.
func readFlux(ctx context.Context, cluster chart.Cluster) (f flux) {
	if resource := cluster.API.Preferred("helm.toolkit.fluxcd.io", "HelmRelease"); resource != nil {
		f.releases, _ = cluster.Reader.List(ctx, kube.Target{Resource: resource}, kube.ListOptions{})
	}
	f.source = func(kind, namespace, name string) (found object.JSON) {
		if resource := cluster.API.Preferred("source.toolkit.fluxcd.io", kind); resource != nil && name != "" {
			found, _ = cluster.Reader.Get(ctx, kube.Target{Resource: resource, Namespace: namespace, Name: name})
		}
		return found
	}
	return f
}

// helmNames returns what Helm calls the release of a HelmRelease, and where its record lies.
func helmNames(release object.JSON) (name, storageNamespace string) {
	spec := release.Field("spec")
	name = release.Name()
	if target := spec.Field("targetNamespace").Text(); target != "" {
		name = target + "-" + name
	}
	name = cmp.Or(release.Get("status", "history", 0, "name").Text(), spec.Field("releaseName").Text(), name)
	return name, cmp.Or(spec.Field("storageNamespace").Text(), release.Namespace())
}

// releaseOf returns the HelmRelease that manages a release, or nil.
func (f flux) releaseOf(record *chart.HelmRecord) object.JSON {
	for _, release := range f.releases {
		if name, storage := helmNames(release); name == record.Name && storage == record.StorageNamespace {
			return release
		}
	}
	return nil
}

// chartOf returns where a HelmRelease gets its chart, if that is a place which kx can fetch from.
func (f flux) chartOf(release object.JSON) (_ project.Chart, found bool) {
	follow := func(from, reference object.JSON) object.JSON {
		return f.source(reference.Field("kind").Text(), cmp.Or(reference.Field("namespace").Text(), from.Namespace()), reference.Field("name").Text())
	}
	owner, template := release, release.Get("spec", "chart", "spec")
	if reference := release.Get("spec", "chartRef"); reference.Filled() {
		owner = follow(release, reference)
		template = owner.Field("spec")
		if reference.Field("kind").Is("OCIRepository") {
			return project.Chart{Chart: template.Field("url").Text(), PlainHTTP: isInsecure(template)}, owner != nil
		}
	}
	source := follow(owner, template.Field("sourceRef"))
	address, name := source.Get("spec", "url").Text(), template.Field("chart").Text()
	switch kind := template.Get("sourceRef", "kind"); {
	case source == nil:
	case kind.Is("HelmRepository"):
		return project.Chart{Chart: name, Repo: address, PlainHTTP: isInsecure(source.Field("spec"))}, true
	case kind.Is("GitRepository"):
		// The revision is spelt as "main@sha1:HASH".
		revision, wanted := source.Get("status", "artifact", "revision").Text(), source.Get("spec", "ref")
		ref := cmp.Or(wanted.Field("tag").Text(), revision[strings.LastIndexByte(revision, ':')+1:], wanted.Field("commit").Text(), wanted.Field("branch").Text(), "HEAD")
		return project.Chart{Chart: strings.TrimSuffix(address, "/") + "/" + path.Clean("/"+name) + "?ref=" + ref}, true
	}
	return project.Chart{}, false
}

func isInsecure(spec object.JSON) bool { return string(spec.Field("insecure")) == "true" }

// skipsCRDs reports whether Flux was told to leave the chart's crds folder alone.
func skipsCRDs(release object.JSON) bool {
	install := release.Get("spec", "install")
	return install.Field("crds").Is("Skip") || string(install.Field("skipCRDs")) == "true"
}
