// Package crds has schemas for custom resources whose CRD is not in the input: those of Flux, Argo CD and the Gateway API,
// which are built in, and those of a catalogue.
package crds

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

//go:generate go run ./gen -o builtin.zip

// builtinZip has each CRD as JSON, under the name "GROUP/KIND".
//
//go:embed builtin.zip
var builtinZip string

var (
	archive = sync.OnceValue(func() fs.FS {
		reader, _ := zip.NewReader(strings.NewReader(builtinZip), int64(len(builtinZip))) // a test reads all of it
		return reader
	})
	builtins parallel.Memo[string, *manifest.Object]
)

// Builtin returns the built-in CRD of a kind, or nil.
func Builtin(group, kind string) *manifest.Object {
	name := group + "/" + kind
	if info, err := fs.Stat(archive(), name); err != nil || info.IsDir() {
		return nil
	}
	return builtins.Get(name, func() *manifest.Object {
		data, _ := fs.ReadFile(archive(), name)
		body, _ := object.Parse(data)
		crd, _ := manifest.Create("", body, manifest.Position{}, "")
		return crd
	})
}

// Kinds returns the kinds of a group that have a built-in CRD.
func Kinds(group string) (names []string) {
	entries, _ := fs.ReadDir(archive(), group) // most groups have none
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Serves reports whether a CRD serves a version.
func Serves(crd *manifest.Object, version string) bool {
	for _, v := range crd.Body().Get("spec", "versions").Elements() {
		if v.Get("name").Is(version) && string(v.Get("served")) == "true" {
			return true
		}
	}
	return false
}

// For returns the built-in CRDs of some objects' kinds, where they serve the objects' versions.
func For(objects []*manifest.Object) (crds []*manifest.Object) {
	seen := map[object.Ref]bool{}
	for _, o := range objects {
		kind := object.Ref{APIVersion: o.Ref().APIVersion, Kind: o.Ref().Kind}
		if seen[kind] {
			continue
		}
		seen[kind] = true
		group, version := kinds.Split(kind.APIVersion)
		if crd := Builtin(group, kind.Kind); crd != nil && Serves(crd, version) {
			crds = append(crds, crd)
		}
	}
	return crds
}
