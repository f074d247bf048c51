package project

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func sourceNames(p *Project) (names []string) {
	for _, s := range p.Sources {
		names = append(names, s.Name)
	}
	return names
}

func TestEnvironmentsPickSourcesAndSteps(t *testing.T) {
	files := map[string]string{"kx.yaml": `vars: {token: }
environments: {dev: {context: kind}, prod-eu: {vars: {token: t}}, prod-us: }
sources:
  - {name: debug, path: debug.yaml, environments: dev}
  - {name: db, path: small.yaml, environments: [dev]}
  - {name: db, url: "https://example.com/${token}", environments: ["prod-*"]}
  - {name: app, path: app.yaml, dependsOn: [debug, db]}
transforms: [{use: drop, environments: [dev]}]`}
	dev, err := readTree(t, files, Options{Environment: "dev"})
	require.NoError(t, err)
	require.Equal(t, []string{"debug", "db", "app"}, sourceNames(dev))
	require.Len(t, dev.Transforms, 1)

	prod, err := readTree(t, files, Options{Environment: "prod-eu"})
	require.NoError(t, err)
	require.Equal(t, "https://example.com/t", prod.Sources[0].URL)
	require.Equal(t, []string{"db"}, prod.Sources[1].DependsOn)
	require.Empty(t, prod.Transforms)

	declared, err := Environments("kx.yaml")
	require.NoError(t, err)
	require.Equal(t, []Environment{{"dev", "kind"}, {"prod-eu", ""}, {"prod-us", ""}}, declared)
	_, err = readTree(t, files, Options{Environment: "prod-ue"})
	require.ErrorContains(t, err, `there is no environment "prod-ue"`)
}

func TestInclude(t *testing.T) {
	p, err := readTree(t, map[string]string{
		"kx.yaml": `vars: {size: 2}
environments: {prod: {vars: {retention: 9}}}
include: [monitoring, logs/kx.yaml]
sources: [{path: all.yaml, dependsOn: monitoring/all.yaml}]`,
		"monitoring/kx.yaml": `name: unused
namespace: watch
vars: {size: 1, retention: 1, level: info}
sources: [{path: all.yaml}, {name: rules, path: rules.yaml, dependsOn: all.yaml, environments: [prod]}]
transforms: [{use: a.star, with: {all: "${size} ${retention} ${level}"}}]`,
		"logs/kx.yaml": "include: [../monitoring]\nsources: [{path: all.yaml}]",
	}, Options{Environment: "prod", Vars: map[string]string{"level": "debug"}})
	require.NoError(t, err)
	require.Equal(t, []string{"monitoring/all.yaml", "rules", "logs/all.yaml", "all.yaml"}, sourceNames(p))
	require.Equal(t, []string{"monitoring/all.yaml"}, p.Sources[1].DependsOn)
	require.Equal(t, []string{"", "watch", ""}, []string{p.Name, p.Sources[0].Namespace, p.Sources[2].Namespace})
	require.Equal(t, `{"all":"2 9 debug"}`, string(p.Transforms[0].With))
	require.Equal(t, []string{"monitoring/all.yaml", "rules"}, p.Transforms[0].Within)
	require.Equal(t, "monitoring/a.star", p.Transforms[0].Resolve("a.star"))
}

func TestMistakesInEnvironmentsAndIncludes(t *testing.T) {
	for want, files := range map[string][2]string{
		"a/kx.yaml:3: include[0]: the includes form a cycle: kx.yaml -> a/kx.yaml -> kx.yaml": {"include: [a]", "include: [..]"},
		`a/kx.yaml:3: source: unknown key`:                         {"include: [a]", "source: []"},
		`kx.yaml:3: include[0]: the project file b does not exist`: {"include: [b]", ""},
		`another source is named "x" too, at a/kx.yaml:3`:          {"include: [a]\nsources: [{name: x, path: x}]", "sources: [{name: x, path: y.yaml}]"},
		`there is no environment "prd"; did you mean "prod"?`:      {"environments: {prod: {}}\nsources: [{path: x, environments: [prd]}]", ""},
		`name at least one environment`:                            {"environments: {prod: {}}\nsources: [{path: x, environments: []}]", ""},
		`unknown key "contxt"`:                                     {"environments: {prod: {contxt: a}}", ""},
		`environments.prod.vars.sise: "sise" is not declared`:      {"vars: {size: 1}\nenvironments: {prod: {vars: {sise: 2}}}", ""},
		`varFiles[0]: the variable file gone.yaml does not exist`:  {"vars: {x: }\nvarFiles: [gone.yaml]\nname: ${x}", ""},
		`sensitive[0]: "pasword" is not declared`:                  {"vars: {password: }\nsensitive: [pasword]", ""},
		`the variable "m" is a mapping, and only text fits here`:   {"vars: {m: {a: b}}\nname: a-${m}", ""},
	} {
		_, err := readTree(t, map[string]string{"kx.yaml": files[0], "a/kx.yaml": files[1]}, Options{})
		require.ErrorContains(t, err, want)
		require.Len(t, err, 1, "one mistake gives one message:\n%s", err)
	}
}

func TestAddressesLoseTheirCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:hunter2@example.com/a?token=hunter2#x": "https://example.com/a",
		"https://me:hun/te#r2@example.com/a":               "https://example.com/a",
		"https://hunter2@example.com:8443/a@1.0/b":         "https://example.com:8443/a@1.0/b",
		"oci://localhost:5000/a@sha256:00":                 "oci://localhost:5000/a@sha256:00",
		"http://[::1]:80/a@b":                              "http://[::1]:80/a@b",
		"what?.yaml":                                       "what?.yaml",
	} {
		require.Equal(t, want, WithoutCredentials(address))
	}
}
