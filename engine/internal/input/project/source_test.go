package project

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

func TestFilesNamedAfterTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"values-no.yaml": "{}", "vars-no.yaml": "n: 7"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	parse := func(text, environment string) (*Project, error) {
		return Parse(manifest.File{Name: "kx.yaml"}, []byte(start+"environments: {no: {}, se: {}}\n"+text), dir, Options{Environment: environment})
	}
	const text = `vars: {n: 1}
varFiles: [{path: "vars-${environment}.yaml", optional: true}]
sources:
  - helm: {chart: ./c, release: "r${n}", valuesFiles: [a.yaml, {path: "values-${environment}.yaml", optional: true}, {path: b.yaml}]}
`
	for environment, want := range map[string][]string{"no": {"r7", "a.yaml", "values-no.yaml", "b.yaml"}, "se": {"r1", "a.yaml", "b.yaml"}, "": {"r1", "a.yaml", "b.yaml"}} {
		p, err := parse(text, environment)
		require.NoError(t, err)
		require.Empty(t, p.Warnings)
		got := []string{p.Sources[0].Helm.Release}
		for _, file := range p.Sources[0].Helm.ValuesFiles {
			got = append(got, filepath.Base(file))
		}
		assert.Equal(t, want, got, environment)
	}

	p, err := parse("name: shop-${environment}", "se")
	require.NoError(t, err)
	assert.Equal(t, "shop-se", p.Name)
	p, err = parse("vars: {environment: mine}\nname: shop-${environment}", "se")
	require.NoError(t, err)
	assert.Equal(t, "shop-mine", p.Name)
	for text, want := range map[string]string{
		"name: shop-${environment}": "none is picked",
		"sources: [{helm: {chart: c, valuesFiles: [{path: 'https://example.com/a', optional: true}]}}]": "on this machine",
		"sops: {mac: x}": "cannot be encrypted",
	} {
		_, err := parse(text, "")
		assert.ErrorContains(t, err, want)
	}
}
