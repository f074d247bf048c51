package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// kustomizing keeps builds apart: the library holds the OpenAPI schema in a global variable.
var kustomizing sync.Mutex

// buildKustomization does what `kustomize build` does without flags, so no plugin is run, and helm only if the source says so.
func buildKustomization(ctx context.Context, s project.Source, o Options) ([]file, error) {
	location := s.Kustomize
	files, err := abandonable(ctx, func() (files []file, err error) {
		fetched := &remotes{fetcher: o.Fetcher.For(location), files: map[string]remoteFile{}, checkouts: map[fetch.Repository]string{}}
		defer fetched.close()
		dir := location
		if base, remote := fetch.ParseGitFolder(location); remote {
			if dir, err = fetched.base(ctx, base); err != nil {
				return nil, err
			}
		} else if isKustomization(dir) {
			dir = filepath.Dir(dir)
		}
		return kustomize(&kustomizeDisk{
			FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, remotes: fetched, options: o, enableHelm: s.EnableHelm, boundary: s.Boundary, roles: map[string]fileRole{},
		}, dir, s.Overlay)
	})
	if err != nil {
		return nil, fmt.Errorf("kustomize cannot build %s: %w", project.WithoutCredentials(location), err)
	}
	return files, nil
}

func kustomize(disk *kustomizeDisk, dir string, overlay func(map[string]any)) ([]file, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	if disk.enableHelm {
		options.PluginConfig.HelmConfig = types.HelmConfig{Enabled: true, Command: "helm"}
	}
	var view filesys.FileSystem = disk
	if overlay != nil {
		view, options.LoadRestrictions = overlaid{disk, realPath(dir), overlay}, types.LoadRestrictionsNone
	}
	tracker := &originTracker{FileSystem: view}
	resources, err := disk.build(options, tracker, dir)
	if err != nil {
		return nil, err
	}
	files, copied, root := make([]file, len(resources)), false, realPath(dir)
	for i, r := range resources {
		name, origin := originOf(r, dir, root, disk.remotes)
		if tracker.tracking {
			origin = nil
		}
		if err := r.SetOrigin(origin); err != nil {
			return nil, err
		}
		text, err := r.AsYAML()
		if err != nil {
			return nil, withoutObjects(err)
		}
		files[i] = file{name: name, generated: true, read: inMemory(text)}
		copied = copied || tracker.tracking && bytes.Contains(text, []byte(originAnnotation))
	}
	if !copied {
		return files, nil
	}
	// A replacement has copied the annotation that kx asked for, so the objects come from a build without it.
	if resources, err = disk.build(options, view, dir); err != nil {
		return nil, err
	}
	untracked := make([]file, len(resources))
	for i, r := range resources {
		untracked[i] = file{name: files[min(i, len(files)-1)].name, generated: true, read: r.AsYAML}
	}
	return untracked, nil
}

const originAnnotation = "config.kubernetes.io/origin"

// build builds from view, which is the disk or a wrapper of it.
func (d *kustomizeDisk) build(options *krusty.Options, view filesys.FileSystem, dir string) ([]*resource.Resource, error) {
	resources, err := runKustomizer(options, view, dir)
	switch {
	case d.failure != nil:
		return nil, d.failure
	case err != nil:
		return nil, withoutObjects(errors.New(d.remotes.restore(err.Error())))
	}
	return resources, nil
}

func runKustomizer(options *krusty.Options, files filesys.FileSystem, dir string) (_ []*resource.Resource, err error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it crashed on this input: %v", cause)
		}
	}()
	resources, err := krusty.MakeKustomizer(options).Run(files, dir)
	if err != nil {
		return nil, err
	}
	return resources.Resources(), nameKustomize(resources.Resources())
}

// kustomizeVersion is the release of the program that has the same library.
const kustomizeVersion = "v5.8.1"

var ownLabel = sync.OnceValue(func() string { return "kustomize-" + provenance.GetProvenance().Semver() })

// nameKustomize corrects the label that managedByLabel asks for. The library puts the running program's version there, and
// kx's is often no valid label.
func nameKustomize(resources []*resource.Resource) error {
	for _, r := range resources {
		if r.GetLabels(konfig.ManagedbyLabelKey)[konfig.ManagedbyLabelKey] == ownLabel() {
			if err := r.PipeE(kyaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+kustomizeVersion)); err != nil {
				return err
			}
		}
	}
	return nil
}

// originOf names the file that an object came from, and gives its origin with no stand-in in it. root is dir's real path.
func originOf(r *resource.Resource, dir, root string, fetched *remotes) (string, *resource.Origin) {
	origin, err := r.GetOrigin()
	if err != nil || origin == nil {
		return fetched.name(dir), nil
	}
	path := filepath.Join(root, origin.Path+origin.ConfiguredIn)
	remote := fetched.origin(path)
	if remote == nil {
		return filepath.Join(dir, origin.Path+origin.ConfiguredIn), origin
	}
	if origin.ConfiguredIn != "" {
		remote.Path, remote.ConfiguredIn, remote.ConfiguredBy = "", remote.Path, origin.ConfiguredBy
	}
	return fetched.name(path), remote
}

// originTracker has kustomize record where each object came from, which only the top kustomization can ask for.
type originTracker struct {
	filesys.FileSystem
	seen, tracking bool
}

func (t *originTracker) ReadFile(path string) ([]byte, error) {
	data, err := t.FileSystem.ReadFile(path)
	if err != nil || t.seen || !isKustomization(path) {
		return data, err
	}
	t.seen = true
	amended := slices.Concat(bytes.TrimSuffix(data, []byte("\n")), []byte("\nbuildMetadata: [originAnnotations]\n"))
	before, after := onlyDocument(data), onlyDocument(amended)
	// The added line must change nothing else, as it could after a block of text or in JSON.
	t.tracking = before != nil && object.Equal(before, after.Delete("buildMetadata")) &&
		(bytes.HasSuffix(data, []byte("\n")) || !bytes.ContainsAny(data, "|>"))
	if t.tracking {
		return amended, nil
	}
	return data, nil
}

func onlyDocument(data []byte) object.JSON {
	documents, findings := manifest.File{}.Documents(data)
	if len(documents) != 1 || len(findings) > 0 {
		return nil
	}
	return documents[0].Value
}

// withoutObjects cuts an error short where kustomize starts to quote an object, a patch or a literal, any of which
// may hold a Secret's values.
func withoutObjects(err error) error {
	message := []byte(err.Error())
	cut := len(message)
	for _, start := range []string{"map[", `{"`, "{{", "literal source", "apiVersion:", `patch: "`, "patch from ["} {
		if at := bytes.Index(message, []byte(start)); at >= 0 {
			cut = min(cut, at+len(start))
		}
	}
	if cut == len(message) {
		return err
	}
	return fmt.Errorf("%s... (the rest may quote a Secret; `kustomize build` shows it)", message[:cut])
}
