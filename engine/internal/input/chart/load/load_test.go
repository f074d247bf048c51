package load

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const web = "apiVersion: v2\nname: web\nversion: 1.0.0\n"

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func loadWith(t *testing.T, c project.Chart, fetcher *fetch.Fetcher, stdin string) (*Loaded, error) {
	files := source.Options{Fetcher: fetcher, SOPS: &sops.Opener{}, Stdin: strings.NewReader(stdin)}
	return Chart(t.Context(), project.Source{Name: "web", Helm: &c}, Options{Fetcher: fetcher, ReadValues: files.ReadChartValues, Log: func(message string) { t.Error(message) }})
}

func TestASchemasReferencesAreLockedAndVendored(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(folderWith(t, map[string]string{
		"a.json": `{"properties": {"size": {"$ref": "b.json#/$defs/size"}, "any": {"$ref": "urn:example:any"}}}`, "b.json": `{"$defs": {"size": {"type": "integer"}}}`,
	}))))
	defer server.Close()
	dir := folderWith(t, map[string]string{
		"Chart.yaml": web, "charts/db/Chart.yaml": strings.Replace(web, "web", "db", 1), "charts/db/values.schema.json": `{"$ref": "` + server.URL + `/a.json"}`,
	})
	lock, contents := &fetch.Lock{Entries: map[fetch.Key]fetch.Entry{}}, map[fetch.Entry][]byte{}
	_, err := loadWith(t, project.Chart{Chart: dir}, &fetch.Fetcher{CacheDir: t.TempDir(), OnFetch: func(e fetch.Entry, data []byte) {
		lock.Entries[e.Key], contents[e] = e, data
	}}, "")
	require.NoError(t, err)
	require.Len(t, lock.Entries, 2)

	vendored := &fetch.Fetcher{NoNetwork: true, Lock: lock, VendorDir: t.TempDir(), CacheDir: t.TempDir()}
	require.NoError(t, fetch.WriteVendor(vendored.VendorDir, contents))
	_, err = loadWith(t, project.Chart{Chart: dir, Values: object.JSON(`{"db":{"size":"big"}}`)}, vendored, "")
	require.ErrorContains(t, err, "the schema of db:\n- at '/size': got string, want integer")
}

func TestChartInGit(t *testing.T) {
	outside := folderWith(t, map[string]string{"Chart.yaml": strings.Replace(web, "web", "db", 1)})
	repo := folderWith(t, map[string]string{
		"charts/web/Chart.yaml":  web + "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]",
		"charts/db/Chart.yaml":   strings.Replace(web, "web", "db", 1),
		"charts/lost/Chart.yaml": web + "dependencies: [{name: db, version: 1.0.0, repository: 'file://" + outside + "'}]",
	})
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add charts"}, {"tag", "v1"}} {
		require.NoError(t, exec.Command(testenv.Need(t, "git"), append([]string{"-C", repo}, args...)...).Run())
	}
	var locked []fetch.Key
	fetcher, address := &fetch.Fetcher{CacheDir: t.TempDir(), OnFetch: func(e fetch.Entry, _ []byte) { locked = append(locked, e.Key) }}, "file://"+repo+"//charts/"
	l, err := loadWith(t, project.Chart{Chart: address + "web?ref=v1"}, fetcher, "")
	require.NoError(t, err)
	assert.Len(t, l.Chart.Helm.Dependencies(), 1)
	assert.Equal(t, []fetch.Key{{Kind: fetch.KindGit, Address: "file://" + repo, Ref: "v1"}}, locked)
	for want, c := range map[string]project.Chart{
		"is not in the chart's repository": {Chart: address + "lost"}, "has no folder charts/none": {Chart: address + "none"},
		"takes no version": {Chart: address + "web", Version: "1.0.0"},
	} {
		_, err := loadWith(t, c, fetcher, "")
		assert.ErrorContains(t, err, want)
	}
	for address, want := range map[string]bool{
		"https://example.com/a/b.git//web": true, "git@example.com:a/b.git?ref=v1": true, "github.com/a/b//web": true,
		"https://example.com/a/b//web-1.0.0.tgz": false, "https://example.com/api/files/web/raw?ref=main": false, "oci://example.com/a//b": false,
	} {
		_, inGit := fetch.ChartInGit(address)
		assert.Equal(t, want, inGit, address)
	}
}

func TestSettingsOfASource(t *testing.T) {
	dir := folderWith(t, map[string]string{"Chart.yaml": web, "crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}"})
	for _, c := range []struct {
		chart   project.Chart
		crds    int
		version string
	}{
		{project.Chart{Chart: dir, Version: "2.0.0+0123456789ab"}, 1, "1.0.0"},
		{project.Chart{Chart: dir, Version: "1.0.0+0123456789ab", SkipCRDs: true}, 0, "1.0.0+0123456789ab"},
	} {
		l, err := loadWith(t, c.chart, &fetch.Fetcher{}, "")
		require.NoError(t, err)
		assert.Len(t, l.Configured.CRDs(), c.crds)
		assert.Equal(t, c.version, l.Configured.Helm.Metadata.Version)
	}
}

func TestValuesThatCannotBeUsed(t *testing.T) {
	const encrypted = "ENC[AES256_GCM,data:AAAA,iv:AAAAAAAAAAAAAAAA,tag:AAAAAAAAAAAAAAAA,type:str]"
	piped := project.Chart{Chart: folderWith(t, map[string]string{"Chart.yaml": web}), ValuesFiles: []string{"-"}}
	for stdin, want := range map[string]string{"": "which is empty", "# failed\n": "which is empty", "a: " + encrypted: "is encrypted with SOPS"} {
		_, err := loadWith(t, piped, &fetch.Fetcher{}, stdin)
		assert.ErrorContains(t, err, want)
	}
	own := folderWith(t, map[string]string{"Chart.yaml": web, "values.yaml": "a: " + encrypted + "\nsops: {mac: '" + encrypted + "'}"})
	_, err := loadWith(t, project.Chart{Chart: own}, &fetch.Fetcher{}, "")
	assert.ErrorContains(t, err, "move it to a source or a values file of its own")
}
