package pipeline

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
)

// runWithFiles runs a project with each sort of file, of which some are changed. Its folder's name looks like a pattern.
func runWithFiles(t *testing.T, changed map[string]string) (*Bundle, error) {
	files := map[string]string{
		"kx.yaml": `apiVersion: kx/v1
kind: Project
sources:
  - {name: files, path: "app/*.yaml", transforms: [{use: patch, with: {file: patch.yaml}}]}
  - {name: built, kustomize: base}
  - {name: chart, helm: {chart: ./chart, valuesFiles: [values.yaml]}}
`,
		"app/a.yaml": configMaps("a"), "app/b.yaml": configMaps("b"), "patch.yaml": "data: {k: v}",
		"base/kustomization.yaml": "{resources: [c.yaml, d.yaml], patches: [{path: p.yaml}], configMapGenerator: [{name: g, envs: [a.env], files: [a.md]}]}",
		"base/c.yaml":             configMaps("c"), "base/d.yaml": configMaps("d"), "base/p.yaml": configMaps("c"), "base/a.env": "A=b", "base/a.md": "# Title",
		"values.yaml": "{}", "chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}", "chart/values.yaml": "{}",
		"chart/templates/e.yaml": configMaps("e"), "chart/templates/f.yaml": configMaps("f"), "chart/templates/g.yaml": "# {{ .Release.Name }}",
	}
	maps.Copy(files, changed)
	dir := filepath.Join(t.TempDir(), "shop [old]")
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	p, err := project.Read(dir, project.Options{})
	require.NoError(t, err)
	return Run(t.Context(), p, Options{Log: func(string) {}})
}

func TestAnEmptyFileIsAGapOfItsSourceAlone(t *testing.T) {
	for _, c := range []struct{ file, text, source, memberFile string }{
		{"app/b.yaml", "", "files", "b.yaml"},
		{"app/b.yaml", "# all\n# gone\n", "files", "b.yaml"},
		{"app/b.yaml", "{apiVersion: v1, kind: List, items: []}", "files", "b.yaml"},
		{"base/d.yaml", "# gone", "built", ""},
		{"base/a.env", "# gone", "built", ""},
		{"base/a.md", "\n", "built", ""},
		{"values.yaml", "", "chart", ""},
		{"values.yaml", "---\n# gone\n", "chart", ""},
		{"chart/values.yaml", "", "chart", ""},
		{"chart/templates/f.yaml", "", "chart", ""},
	} {
		bundle, err := runWithFiles(t, map[string]string{c.file: c.text})
		require.NoError(t, err, c.file)
		assert.Equal(t, "a.yaml", bundle.Sources[0].FileOf(bundle.Objects[0]))
		for _, s := range bundle.Sources {
			gap, found := s.GapAt(c.memberFile)
			first, _ := s.AnyGap()
			require.Equal(t, s.Name == c.source, found, "%s in %s", c.file, s.Name)
			assert.Equal(t, gap, first)
			if found {
				assert.True(t, gap.Accident)
				assert.Equal(t, filepath.Base(c.file), filepath.Base(gap.Position.File))
			}
		}
		_, found := bundle.Sources[0].GapAt("a.yaml")
		assert.False(t, found, "the objects of another manifest may still be pruned")
	}
}

func TestFilesThatWouldGiveAWrongResultAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"patch.yaml", "# gone", "the patch is empty"},
		{"base/p.yaml", "# gone", "the patch is empty"},
		{"base/kustomization.yaml", "# gone", "empty"},
		{"values.yaml", "password: !secret\n", `line 1: YAML reads a word that starts with "!"`},
		{"values.yaml", "db: {a: 1}\ndb: {b: 2}\n", "line 2: this key is repeated at the top level"},
		{"base/d.yaml", configMaps("d") + "data:\n  password: &secret\n", `d.yaml: line 8: YAML reads a word that starts with "&"`},
	} {
		_, err := runWithFiles(t, map[string]string{c[0]: c[1]})
		assert.ErrorContains(t, err, c[2], c[0])
	}
}

func TestASourceThatDropEmptiesIsAGap(t *testing.T) {
	bundle, err := runWithFiles(t, map[string]string{
		"kx.yaml": "{apiVersion: kx/v1, kind: Project, sources: [{path: app}], transforms: [{use: drop, select: {name: '*'}}]}",
	})
	require.NoError(t, err)
	gap := bundle.EmptySources()["app"]
	assert.True(t, gap.Accident)
	assert.Contains(t, gap.Cause, "after step drop")
}

func TestAStepsEmptyDataFileIsAGapOfTheSourcesThatItSees(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "teams.yaml"), []byte("# none\n"), 0o600))
	spec := project.Step{Dir: dir, Files: []string{"teams.yaml"}}
	for want, s := range map[string]*step{"ab": {Step: spec}, "b": {Step: spec, source: "b"}, "": {Step: spec, check: true}} {
		r := &run{Options: Options{SOPS: &sops.Opener{}}, bundle: &Bundle{Sources: []Origin{{Name: "a"}, {Name: "b"}}}}
		_, err := r.filesOf(t.Context(), s).data()
		require.NoError(t, err)
		got := ""
		for _, origin := range r.bundle.Sources {
			if _, found := origin.GapAt("any.yaml"); found {
				got += origin.Name
			}
		}
		assert.Equal(t, want, got)
	}
}
