package crds

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
)

func TestEveryBuiltinCRDIsUnderItsKind(t *testing.T) {
	names, err := fs.Glob(archive(), "*/*")
	require.NoError(t, err)
	require.Subset(t, names, []string{"helm.toolkit.fluxcd.io/HelmRelease", "argoproj.io/ApplicationSet", "gateway.networking.k8s.io/HTTPRoute"})
	for _, name := range names {
		spec := Builtin(path.Dir(name), path.Base(name)).Body().Get("spec")
		assert.Equal(t, name, spec.Get("group").Text()+"/"+spec.Get("names", "kind").Text())
		assert.True(t, spec.Get("versions", 0, "schema", "openAPIV3Schema").Filled(), name)
		assert.NotContains(t, string(spec), `"description":"`, name)
	}
	assert.Nil(t, Builtin("argoproj.io", "Rollout"))
	assert.Nil(t, Builtin("argoproj.io", "."))
}

func TestCatalogueGivesStructuralSchemas(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "example.com"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com", "widget_v1.json"), []byte(`{"type": "object", "properties": {
		"spec": {"type": "object", "additionalProperties": false, "description": "text", "properties": {
			"port": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
			"description": {"type": ["string", "null"]},
			"properties": {"type": "object", "additionalProperties": {"type": "string"}},
			"additionalProperties": false}}}}`), 0o600))
	catalogue, err := NewCatalogue([]string{t.TempDir(), dir + "/" + kubeconformLayout}, &fetch.Fetcher{NoNetwork: true})
	require.NoError(t, err)

	crd, err := catalogue.CRD(t.Context(), "example.com", "Widget", []string{"v2", "v1"})
	require.NoError(t, err)
	assert.False(t, Serves(crd, "v2"))
	assert.JSONEq(t, `{"type": "object", "properties": {
		"port": {"x-kubernetes-int-or-string": true},
		"description": {"type": "string", "nullable": true},
		"properties": {"type": "object", "additionalProperties": {"type": "string"}}}}`,
		string(crd.Body().Get("spec", "versions", 0, "schema", "openAPIV3Schema", "properties", "spec")))

	crd, err = catalogue.CRD(t.Context(), "other.example/../example.com", "Widget", []string{"v1"})
	require.NoError(t, err)
	assert.Nil(t, crd, "an object's apiVersion names no path")
	_, err = NewCatalogue([]string{filepath.Join(dir, "missing")}, nil)
	require.ErrorContains(t, err, "is neither")
}
