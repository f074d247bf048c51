package source

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// overlaid is the disk with a source's Overlay applied to the kustomization in dir, which need not have one.
type overlaid struct {
	*kustomizeDisk
	dir     string
	overlay func(kustomization map[string]any)
}

func (o overlaid) ReadFile(path string) ([]byte, error) {
	if filepath.Dir(path) != o.dir || !isKustomization(path) {
		return o.kustomizeDisk.ReadFile(path)
	}
	names := konfig.RecognizedKustomizationFileNames()
	own := slices.IndexFunc(names, func(name string) bool { return isPresent(filepath.Join(o.dir, name)) })
	if filepath.Base(path) != names[max(own, 0)] {
		return o.kustomizeDisk.ReadFile(path)
	}
	settings := map[string]any{}
	if own >= 0 {
		data, err := o.readWithin(path)
		documents, findings := manifest.File{}.Documents(data)
		if err != nil || len(findings) > 0 || len(documents) > 0 && documents[0].Value.Type() != object.Mapping {
			return o.kustomizeDisk.ReadFile(path) // which says what is wrong with it
		}
		if len(documents) > 0 {
			settings = documents[0].Value.Map()
		}
	}
	o.overlay(settings)
	if settings["resources"] == nil {
		settings["resources"] = []any{} // kustomize refuses a kustomization with nothing in it
	}
	data, err := o.prepare(path, manifest.Emit(object.Encode(settings)))
	o.failure = cmp.Or(o.failure, err)
	return data, err
}

func isPresent(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Kustomize applies the patches and images of a kustomization to objects in memory. It returns the new body of each, or nil
// for one that a patch has deleted.
func Kustomize(bodies []object.JSON, settings map[string]any) (_ []object.JSON, err error) {
	memory := filesys.MakeFsInMemory()
	var stream []byte
	for _, body := range bodies {
		stream = slices.Concat(stream, []byte("---\n"), manifest.Emit(body))
	}
	settings["resources"] = []any{"objects.yaml"}
	kustomization := object.Encode(settings)
	for _, patch := range kustomization.Field("patches").Elements() {
		err = cmp.Or(err, checkAliases([]byte(patch.Field("patch").Text())))
	}
	const root = filesys.Separator // the file system in memory takes only this system's own
	if err := cmp.Or(err, memory.WriteFile(root+"objects.yaml", stream), memory.WriteFile(root+"kustomization.yaml", kustomization)); err != nil {
		return nil, err
	}
	resources, err := runKustomizer(krusty.MakeDefaultOptions(), memory, root)
	if err != nil {
		return nil, withoutObjects(err)
	}
	return inPlacesOf(bodies, resources)
}

// inPlacesOf pairs what kustomize returns with what it was given: by name, and what a patch has renamed by order.
func inPlacesOf(given []object.JSON, resources []*resource.Resource) ([]object.JSON, error) {
	identity := func(body object.JSON) [3]string {
		return [3]string{body.Field("kind").Text(), body.Namespace(), body.Name()}
	}
	free := map[[3]string][]int{}
	for i, body := range given {
		free[identity(body)] = append(free[identity(body)], i)
	}
	results := make([]object.JSON, len(given))
	var renamed []object.JSON
	for _, r := range resources {
		data, err := r.MarshalJSON()
		if err != nil {
			return nil, withoutObjects(err)
		}
		body, err := object.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("its result: %w", err)
		}
		if places := free[identity(body)]; len(places) > 0 {
			results[places[0]], free[identity(body)] = body.OrderLike(given[places[0]]), places[1:]
		} else {
			renamed = append(renamed, body)
		}
	}
	for _, body := range renamed {
		at := slices.IndexFunc(results, func(result object.JSON) bool { return result == nil })
		if at < 0 {
			return nil, errors.New("it has made more objects than it was given")
		}
		results[at] = body
	}
	return results, nil
}
