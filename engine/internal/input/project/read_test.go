package project

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

const start = "apiVersion: kx/v1\nkind: Project\n"

var complete = start + `name: mesh
namespace: ${env}
vars:
  env: dev
  host: ${env}.example.com
  replicas: 2
  tag: 1.10
sources:
  - name: operator
    url: https://${host}/operator.yaml
    sha256: ` + strings.Repeat("AB", 32) + `
    transforms: [{use: ./fix.star}]
  - path: config/
    dependsOn: [operator]
  - kustomize: ./overlay
  - helm: {chart: web, repo: "https://${host}", version: 1.20, valuesFiles: [v.yaml], values: {n: 1}}
transforms:
  - use: tune.wasm
    select: [{kind: [Job, Pod], group: ""}, {labels: {tier: "*"}}]
    with:
      count: ${replicas}
      quoted: "${replicas}"
      tag: ${tag}
      version: 1.10
      ${env}/key: $${left}
  - {use: set-labels, with: {count: "${replicas}", version: 1.10, enabled: no}}
checks: [{use: policy.wasm, protocol: each}]
outputs:
  port: {from: {apiVersion: apps/v1, kind: Deployment, name: web}, jsonpath: "{.spec.replicas}"}
lint: {disable: [duplicate-key]}
`

func parse(text string, vars map[string]string) (*Project, error) {
	return Parse(manifest.File{Name: "kx.yaml"}, []byte(text), "dir", Options{Vars: vars})
}

func TestRead(t *testing.T) {
	p, err := parse(complete, map[string]string{"env": "prod", "replicas": "5"})
	require.NoError(t, err)
	require.Equal(t, "prod", p.Namespace)
	require.Equal(t, "https://prod.example.com/operator.yaml", p.Sources[0].URL)
	require.Equal(t, strings.Repeat("ab", 32), p.Sources[0].SHA256)
	require.Equal(t, filepath.Join("dir", "fix.star"), p.Sources[0].Transforms[0].Resolve(p.Sources[0].Transforms[0].Use))
	require.Equal(t, []string{"config/", filepath.Join("dir", "config"), "operator"}, []string{p.Sources[1].Name, p.Sources[1].Path, p.Sources[1].DependsOn[0]})
	require.Equal(t, filepath.Join("dir", "overlay"), p.Sources[2].Kustomize)
	require.Equal(t, "1.20", p.Sources[3].Helm.Version)

	step := p.Transforms[0]
	require.Equal(t, `{"count":5,"quoted":"5","tag":"1.10","version":1.1,"prod/key":"${left}"}`, string(step.With))
	require.Equal(t, `{"count":"5","version":"1.10","enabled":"no"}`, string(p.Transforms[1].With))
	require.Equal(t, "kx.yaml:25", step.Locate("with", "tag").String())
	require.Equal(t, "apps", p.Outputs[0].Group)
	require.Equal(t, []string{"duplicate-key"}, p.LintOff)
	require.Len(t, p.Warnings, 1, `the key n is read as "false"`)
}

// structuralMistakes are those that the JSON Schema catches too.
var structuralMistakes = map[string]string{
	"source: []":                                         `kx.yaml:3: source: unknown key "source"; did you mean "sources"?`,
	"sources:\n- path: a\n  depends_on: [b]":             `kx.yaml:5: sources[0].depends_on: unknown key "depends_on"; did you mean "dependsOn"?`,
	"sources: [a.yaml]":                                  "a source is a mapping",
	"sources: {path: a}":                                 "expected a list, not a mapping",
	"sources: [{path: a, url: 'https://b'}]":             "exactly one of path, url, kustomize and helm",
	"sources: [{helm: {repo: r}}]":                       "sources[0].helm.chart: this is required",
	"sources: [{path: a, sha256: abc}]":                  "64 hexadecimal digits",
	"transforms: [{with: {a: b}}]":                       "transforms[0].use: this is required",
	"transforms:\n- use: drop\n  select:\n":              "kx.yaml:5: transforms[0].select: a selector needs",
	"transforms: [{use: drop, select: {}}]":              "a selector needs",
	"transforms: [{use: drop, select: {name: }}]":        "this has no value",
	"transforms: [{use: drop, select: {kinds: [Job]}}]":  `did you mean "kind"?`,
	"outputs: {a: {from: {kind: Service}, jsonpath: x}}": "outputs.a.from.name: this is required",
}

func TestMistakes(t *testing.T) {
	cases := map[string]string{
		"vars: {registry: a}\nname: ${registyr}":         `kx.yaml:4: name: unknown variable "registyr"; did you mean "registry"?`,
		"name: ${HOME}":                                  `declare it under vars, or write "$${HOME}"`,
		"vars: {env: }\nname: ${env}":                    "set it with Input.Vars env=VALUE",
		"name: ${open":                                   "is not closed",
		"sources: [{path: ${a}}]":                        "put a ${variable} in quotes",
		"sources: [{name: db, path: a, dependsOn: bd}]":  `no source is named "bd"`,
		"sources: [{name: a, path: a, dependsOn: [a]}]":  "cannot depend on itself",
		"sources: [{path: a}, {name: a, path: b}]":       `another source is named "a"`,
		"sources: [{url: a.yaml}]":                       "use path for a file",
		"transforms: [{use: drop, select: {name: '['}}]": "not a valid glob",
		"transforms: []\ntransforms: []":                 "kx.yaml:4: transforms: this key is repeated",
		"---\nkind: Namespace":                           "kx.yaml:4: a project is one document",
	}
	maps.Copy(cases, structuralMistakes)
	for text, want := range cases {
		_, err := parse(start+text, nil)
		require.ErrorContains(t, err, want)
		require.Len(t, err, 1, "one mistake gives one message:\n%s", err)
	}
	_, err := parse(complete, map[string]string{"replica": "1"})
	require.ErrorContains(t, err, `kx.yaml:5: vars: --var sets "replica", which is not declared here; did you mean "replicas"?`)
	_, err = parse("apiVersion: v1\nkind: Namespace\n", nil)
	require.ErrorContains(t, err, "for manifests, use Input.Files")
}

func TestSelectors(t *testing.T) {
	p, err := parse(complete, nil)
	require.NoError(t, err)
	for text, want := range map[string]bool{
		"{apiVersion: v1, kind: Pod}":                                true,
		"{apiVersion: batch/v1, kind: Job}":                          false,
		"{apiVersion: v1, kind: T, metadata: {labels: {tier: a/b}}}": true,
		"{apiVersion: v1, kind: T, metadata: {labels: {app: a}}}":    false,
	} {
		objects, _ := manifest.Parse("f", []byte(text))
		require.Equal(t, want, p.Transforms[0].Select.Match(objects[0].ID(), objects[0]), text)
	}
}
