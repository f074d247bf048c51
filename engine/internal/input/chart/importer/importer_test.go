package importer

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

func fromYAML(t *testing.T, text string) object.JSON {
	documents, findings := manifest.File{}.Documents([]byte(text))
	require.Empty(t, findings)
	return documents[0].Value
}

func TestSplitValues(t *testing.T) {
	record := &chart.HelmRecord{Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {config: 'pin=inside-a-secret'}}"}
	plain, _, paths := splitValues(record, object.JSON(`{"auth":{"password":"p","existingSecret":"name","usePassword":true},"pin":"inside-a-secret",
		"gone":null,"empty":{},"url":"db://me:pw@host","env":[{"name":"API_TOKEN","value":"t"}],"args":["-v"]}`).Map())
	assert.Equal(t, []string{"auth.password", "env", "pin", "url"}, paths)
	assert.JSONEq(t, `{"auth":{"existingSecret":"name","usePassword":true},"gone":null,"empty":{},"args":["-v"]}`, string(object.Encode(plain)))
}

func TestIntegersStayExact(t *testing.T) {
	got := withNumbers(map[string]any{"set": json.Number("9007199254740993"), "file": []any{json.Number("2000000")}, "ratio": json.Number("0.5")})
	assert.Equal(t, map[string]any{"set": int64(9007199254740993), "file": []any{int64(2000000)}, "ratio": 0.5}, got)
}

func TestOverrides(t *testing.T) {
	got := overrides(fromYAML(t, "{image: {name: db, tag: '17'}, added: true, l: [a], same: {}}").Map(), fromYAML(t, "{image: {name: db, tag: '15'}, old: 1, l: [b], same: {}}").Map())
	assert.JSONEq(t, `{"image": {"tag": "15"}, "added": null, "old": 1, "l": ["b"]}`, string(object.Encode(got)))
}

func TestDifferences(t *testing.T) {
	parse := func(documents ...string) []*manifest.Object {
		objects, findings := manifest.Parse("", []byte("{apiVersion: v1, "+strings.Join(documents, "}\n---\n{apiVersion: v1, ")+"}"))
		require.Empty(t, findings)
		return objects
	}
	live := parse("kind: Secret, metadata: {name: s}, stringData: {rotated: now, wrong: before}")[0]
	c := comparison{namespace: "shop", secrets: &secret.Set{}, live: func(_ *manifest.Object, id object.ID) object.JSON {
		if id.Kind == "Secret" {
			return live.Body()
		}
		return nil
	}}
	c.secrets.AddSensitive("plum-orchard-7731")
	const rendered = `kind: ConfigMap, metadata: {name: a}, data: {file: "a\nb=2\n", url: "u:plum-orchard-7731", roll: `
	c.again = func() map[object.ID]*manifest.Object { return c.byID(parse(rendered + "c}")) }
	got := c.compare(parse(
		`kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {helm.toolkit.fluxcd.io/name: a}}, data: {file: "a\nb=1\n", gone: x, url: "u:former", roll: a}`,
		"kind: ConfigMap, metadata: {name: old}", "kind: Secret, metadata: {name: s}, stringData: {rotated: before, wrong: before}",
	), parse(
		rendered+"b}",
		"kind: ConfigMap, metadata: {name: new}", "kind: Secret, metadata: {name: s}, stringData: {rotated: now, wrong: after}",
	))
	assert.Equal(t, []string{"ConfigMap a: data.roll"}, got.redrawn)
	assert.Equal(t, []string{
		`ConfigMap a: data.file: Helm has "b=1", and the project gives "b=2"`,
		`ConfigMap a: data.gone: Helm has "x", and the project gives nothing`,
		"ConfigMap a: data.url: the values differ",
		"ConfigMap new: only the project has it",
		"ConfigMap old: only Helm has it",
		"Secret s: data.wrong: the values differ",
	}, got.differences)
}

func TestWhereFluxGetsAChart(t *testing.T) {
	sources := map[string]string{
		"HelmRepository flux/charts": "{spec: {url: 'https://example.com/charts'}}",
		"OCIRepository apps/web":     "{spec: {url: 'oci://example.com/web', insecure: true}}",
		"GitRepository apps/code":    "{spec: {url: 'ssh://git@example.com/a/b', ref: {branch: main}}, status: {artifact: {revision: 'main@sha1:abc123'}}}",
		"HelmChart apps/shared":      "{metadata: {namespace: apps}, spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: code}}}",
	}
	f := flux{source: func(kind, namespace, name string) object.JSON {
		if text, found := sources[kind+" "+namespace+"/"+name]; found {
			return fromYAML(t, text)
		}
		return nil
	}}
	for spec, want := range map[string]project.Chart{
		"chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts, namespace: flux}}}": {Chart: "web", Repo: "https://example.com/charts"},
		"chartRef: {kind: OCIRepository, name: web}":                                                    {Chart: "oci://example.com/web", PlainHTTP: true},
		"chartRef: {kind: HelmChart, name: shared}":                                                     {Chart: "ssh://git@example.com/a/b//charts/web?ref=abc123"},
		"chart: {spec: {chart: web, sourceRef: {kind: Bucket, name: files}}}":                           {},
	} {
		f.releases = []object.JSON{fromYAML(t, "{metadata: {name: web, namespace: apps}, spec: {targetNamespace: shop, "+spec+"}}")}
		got, found := f.chartOf(f.releaseOf(&chart.HelmRecord{Name: "shop-web", StorageNamespace: "apps"}))
		assert.Equal(t, want, got, spec)
		assert.Equal(t, want.Chart != "", found)
		assert.NoError(t, refuseCredentials(got))
	}
}
