package source

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/internal/object"
)

// kustomizing keeps builds apart: the library holds the OpenAPI schema in a global variable.
var kustomizing sync.Mutex

// buildKustomization does what `kustomize build` does without flags, so no plugin or program is run.
func buildKustomization(ctx context.Context, dir string) ([]file, error) {
	files, err := abandonable(ctx, func() (files []file, err error) {
		kustomizing.Lock()
		defer kustomizing.Unlock()
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("it crashed on this input: %v", cause)
			}
		}()
		return kustomize(dir)
	})
	if err != nil {
		return nil, fmt.Errorf("kustomize cannot build %s: %w", project.WithoutCredentials(dir), withoutObjects(err))
	}
	return files, nil
}

func kustomize(dir string) ([]file, error) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	disk := &originTracker{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(options).Run(disk, dir)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, r := range resources.Resources() {
		name := originOf(r, dir)
		if disk.tracking {
			if err := r.SetOrigin(nil); err != nil {
				return nil, err
			}
		}
		files = append(files, file{name: name, generated: true, read: r.AsYAML})
	}
	return files, nil
}

func originOf(r *resource.Resource, dir string) string {
	origin, err := r.GetOrigin()
	switch {
	case err != nil || origin == nil:
		return project.WithoutCredentials(dir)
	case origin.Repo != "":
		return project.WithoutCredentials(origin.Repo) + "//" + origin.Path + origin.ConfiguredIn
	}
	return filepath.Join(dir, origin.Path+origin.ConfiguredIn)
}

// originTracker has kustomize record where each object came from, which only the top kustomization can ask for.
type originTracker struct {
	filesys.FileSystem
	seen, tracking bool
}

func (t *originTracker) ReadFile(path string) ([]byte, error) {
	data, err := t.FileSystem.ReadFile(path)
	if err != nil || t.seen || !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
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
