package argo

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
)

// readKustomization makes the changes that Argo CD makes with "kustomize edit" before it builds.
func (a *application) readKustomization() error {
	if !gitops.HasKustomization(a.dir) {
		return a.Owner.Mistake(a.Field, "the folder has no kustomization.yaml; add one, or remove the source's kustomize settings")
	}
	settings := a.source.Get("kustomize")
	var components []object.JSON
	for i, component := range settings.Get("components").Elements() {
		_, err := a.Checkout.Resolve(a.dir, component.Text())
		if errors.Is(err, fs.ErrNotExist) && isTrue(settings.Get("ignoreMissingComponents")) {
			continue
		}
		if !strings.Contains(component.Text(), "://") {
			path, err := a.Checkout.Require(a.Owner, gitops.Below(a.field, "kustomize", "components", i), a.dir, component.Text())
			if err != nil {
				return err
			}
			a.Uses = append(a.Uses, path)
		}
		components = append(components, component)
	}
	a.Inputs = append(a.Inputs, components)
	a.Sources = []project.Source{{Kustomize: a.dir, Overlay: func(own map[string]any) {
		k := gitops.Kustomization(own)
		for _, key := range []string{"namePrefix", "nameSuffix", "namespace"} {
			k.Set(key, settings.Get(key))
		}
		k.Append("components", components...)
		k.Append("patches", gitops.Only(settings.Get("patches"), "patch", "path", "target", "options")...)
		for _, image := range settings.Get("images").Elements() {
			k.Upsert("images", parseImage(a.expand(image.Text())))
		}
		for _, replicas := range settings.Get("replicas").Elements() {
			count, _ := strconv.Atoi(strings.Trim(string(replicas.Get("count")), `"`)) // it is a number or its text
			k.Upsert("replicas", map[string]any{"name": replicas.Get("name").Text(), "count": count})
		}
		a.addMetadata(k, settings)
	}}}
	return nil
}

func (a *application) addMetadata(k gitops.Kustomization, settings object.JSON) {
	labels := map[string]any{}
	for key, value := range settings.Get("commonLabels").Members() {
		labels[key.Text()] = a.expand(value.Text())
	}
	if len(labels) > 0 {
		k.Append("labels", object.Encode(map[string]any{
			"pairs": labels, "includeSelectors": !isTrue(settings.Get("labelWithoutSelector")), "includeTemplates": isTrue(settings.Get("labelIncludeTemplates")),
		}))
	}
	for key, value := range settings.Get("commonAnnotations").Members() {
		annotations, ok := k["commonAnnotations"].(map[string]any)
		if !ok {
			annotations = map[string]any{}
			k["commonAnnotations"] = annotations
		}
		if annotations[key.Text()] = value.Text(); isTrue(settings.Get("commonAnnotationsEnvsubst")) {
			annotations[key.Text()] = a.expand(value.Text())
		}
	}
}

// parseImage reads [NAME=]IMAGE[:TAG][@DIGEST].
func parseImage(text string) map[string]any {
	image := map[string]any{}
	name, reference, renamed := strings.Cut(text, "=")
	if !renamed {
		reference = text
	}
	reference, digest, pinned := strings.Cut(reference, "@")
	if pinned {
		image["digest"] = digest
	}
	if colon := strings.LastIndexByte(reference, ':'); colon > strings.LastIndexByte(reference, '/') {
		reference, image["newTag"] = reference[:colon], reference[colon+1:]
	}
	if image["name"] = reference; renamed {
		image["name"], image["newName"] = name, reference
	}
	return image
}
