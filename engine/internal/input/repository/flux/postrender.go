package flux

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// PostRendererStep names the step of a HelmRelease's post-renderer.
const PostRendererStep = "postRenderers"

// postRenderer runs kustomize on a chart's output.
func postRenderer(release gitops.Object, field fieldpath.Path) project.Step {
	return project.Step{Name: PostRendererStep, Edit: func(_ object.JSON, objects []*manifest.Object) ([]object.JSON, manifest.Findings) {
		bodies := make([]object.JSON, len(objects))
		var indexes []int
		var given []object.JSON
		for i, o := range objects {
			bodies[i] = o.Body()
			if inCRDFolder(o) {
				continue
			}
			// A patch must find the object as the template wrote it, without the release's namespace.
			body := o.Body()
			if o.Original().ID().Namespace == "" {
				body = body.Delete("metadata", "namespace")
			}
			indexes, given = append(indexes, i), append(given, body)
		}
		k := gitops.Kustomization{}
		addPatches(k, release.Body().Get(field...))
		patched, err := source.Kustomize(given, k)
		if err != nil {
			return bodies, manifest.Findings{release.Place(field).Errorf(source.Rule, "the post-renderer of %s fails: %v", release.Ref(), err)}
		}
		for at, i := range indexes {
			body, namespace := patched[at], objects[i].ID().Namespace
			if body != nil && body.Namespace() == "" && namespace != "" {
				body, _ = body.Set(object.Quote(namespace), "metadata", "namespace") // kustomize has read the metadata
			}
			bodies[i] = body
		}
		return bodies, nil
	}}
}

// inCRDFolder finds the objects that Helm installs as they are, before it renders the chart.
func inCRDFolder(o *manifest.Object) bool {
	folders := strings.Split(filepath.ToSlash(o.Position().File), "/")
	return slices.Contains(folders, "crds") && !slices.Contains(folders, "templates")
}
