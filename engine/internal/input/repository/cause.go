package repository

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// causeOf traces a failed build to a broken file or a missing resource, where it can. kustomize words the failure anew for
// each overlay and gives it no line, whereas the cause is one finding that they all share.
func (u Unit) causeOf(failure manifest.Finding) manifest.Finding {
	for _, path := range u.Files {
		isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
		if !isKustomization && !strings.Contains(failure.Message, filepath.Base(path)) {
			continue
		}
		data, _ := source.ReadFile(path) // kustomize's own message covers a file that cannot be read
		documents, findings := manifest.File{Name: path}.Documents(data)
		if at := slices.IndexFunc(findings, func(f manifest.Finding) bool { return f.Severity == manifest.Error }); at >= 0 {
			return findings[at]
		}
		if isKustomization && len(documents) > 0 {
			if missing, found := missingResource(documents[0], filepath.Dir(path)); found {
				return missing
			}
		}
	}
	failure.Position.File = cmp.Or(failure.Position.File, u.Path)
	return failure
}

func missingResource(kustomization *manifest.Document, dir string) (manifest.Finding, bool) {
	for _, key := range []string{"resources", "bases", "components"} {
		for i, entry := range kustomization.Value.Get(key).Elements() {
			if name := entry.Text(); !exists(filepath.Join(dir, name)) && !remoteAddress.MatchString(name) {
				return kustomization.Locate(fieldpath.Path{key, i}).Errorf(source.Rule, "%q does not exist; add it, or correct the path", name), true
			}
		}
	}
	return manifest.Finding{}, false
}
