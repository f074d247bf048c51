package flux

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitignore "github.com/monochromegane/go-gitignore"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// readKustomization does what kustomize-controller does: it adds the object's settings to the folder's kustomization,
// or to one that lists the folder's files, and substitutes variables in the result.
func readKustomization(ctx context.Context, d *gitops.Delivery, cluster gitops.Cluster) error {
	o := d.Owner
	d.Field = fieldpath.Path{"spec", "path"}
	claim, ignore, err := claimOf(cluster, sourceID(o.Spec("sourceRef"), o), o.Spec("path").Text())
	if err != nil {
		return err
	}
	if d.Checkout, err = cluster.Checkout(ctx, claim.Origin); err != nil {
		return err
	}
	dir, err := d.Checkout.Require(o, d.Field, d.Checkout.Root, claim.Path)
	if err != nil {
		return err
	}
	if gitops.IsFile(dir) {
		return o.Mistake(d.Field, "%q is a file; name its folder", claim.Path)
	}
	var resources, components []object.JSON
	if !gitops.HasKustomization(dir) {
		if d.Uses, err = listResources(d.Checkout, dir, ignore); err != nil {
			return err
		}
		for _, path := range d.Uses {
			resources = append(resources, object.Quote("./"+gitops.Checkout{Root: dir}.Relative(path)))
		}
	}
	for i, component := range o.Spec("components").Elements() {
		_, err := d.Checkout.Resolve(dir, component.Text())
		if errors.Is(err, fs.ErrNotExist) && string(o.Spec("ignoreMissingComponents")) == "true" {
			continue
		}
		path, err := d.Checkout.Require(o, fieldpath.Path{"spec", "components", i}, dir, component.Text())
		if err != nil {
			return err
		}
		d.Uses, components = append(d.Uses, path), append(components, component)
	}
	d.Inputs = append(d.Inputs, resources, components)
	d.Sources = []project.Source{{Kustomize: dir, Overlay: func(settings map[string]any) {
		k := gitops.Kustomization(settings)
		k.Append("resources", resources...)
		k.Append("components", components...)
		k.Set("namespace", o.Spec("targetNamespace"))
		k.Set("namePrefix", o.Spec("namePrefix"))
		k.Set("nameSuffix", o.Spec("nameSuffix"))
		addPatches(k, o.Spec())
	}}}
	if o.Spec("postBuild").Filled() {
		d.Steps = append(d.Steps, readVariables(d, cluster).step())
	}
	d.Steps = append(d.Steps, gitops.EachObject("flux", requireNamespace))
	return nil
}

// addPatches adds what a Kustomization and a post-renderer have in common.
func addPatches(k gitops.Kustomization, spec object.JSON) {
	k.Append("patches", gitops.Only(spec.Get("patches"), "patch", "target")...)
	// The beta APIs have these two as well, with each patch as an object and not as text.
	for _, patch := range spec.Get("patchesStrategicMerge").Elements() {
		k.Append("patches", object.Encode(map[string]any{"patch": string(patch)}))
	}
	for _, patch := range spec.Get("patchesJson6902").Elements() {
		k.Append("patches", object.Encode(map[string]any{"patch": string(patch.Get("patch")), "target": patch.Get("target").Decode()}))
	}
	for _, image := range gitops.Only(spec.Get("images"), "name", "newName", "newTag", "digest") {
		k.Upsert("images", image.Map())
	}
}

func requireNamespace(o *manifest.Object) (object.JSON, manifest.Findings) {
	id := o.ID()
	if namespaced, known := kinds.Namespaced(id.Group, id.Kind); known && namespaced && id.Namespace == "" {
		return o.Body(), manifest.Findings{o.Warnf(gitops.RuleMissingNamespace, fieldpath.Path{"metadata"},
			"the object has no namespace, and Flux gives it none; set one here, or targetNamespace in its Kustomization")}
	}
	return o.Body(), nil
}

// neverInArtifact are the names of YAML files and folders that source-controller leaves out by default.
var neverInArtifact = []string{
	".git", ".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
	"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".goreleaser.yaml", ".sops.yaml", ".flux.yaml",
}

// listResources returns the YAML files under a folder, with each folder that has a kustomization in place of its files.
func listResources(checkout gitops.Checkout, dir, ignore string) (paths []string, _ error) {
	// The matchers work on paths from the top of the checkout.
	var matchers []gitignore.IgnoreMatcher
	addRules := func(folder, more string) {
		var rules []byte
		if path, err := checkout.Resolve(folder, ".sourceignore"); err == nil && gitops.IsFile(path) {
			rules, _ = source.ReadFile(path) // source-controller could not read it either
		}
		if text := string(rules) + "\n" + more; strings.TrimSpace(text) != "" {
			matchers = append(matchers, gitignore.NewGitIgnoreFromReader(checkout.Relative(folder), strings.NewReader(text)))
		}
	}
	folder := checkout.Root
	addRules(folder, ignore)
	for name := range strings.SplitSeq(checkout.Relative(dir), "/") {
		if folder = filepath.Join(folder, name); name != "." {
			addRules(folder, "")
		}
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		path := filepath.Join(dir, name)
		ignored := slices.Contains(neverInArtifact, entry.Name()) || slices.ContainsFunc(matchers, func(m gitignore.IgnoreMatcher) bool {
			return m.Match(checkout.Relative(path), entry.IsDir())
		})
		switch extension := filepath.Ext(name); {
		case entry.IsDir() && ignored:
			return fs.SkipDir
		case entry.IsDir() && gitops.HasKustomization(path):
			paths = append(paths, path)
			return fs.SkipDir
		case entry.IsDir():
			addRules(path, "")
		case !ignored && (extension == ".yaml" || extension == ".yml"):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
