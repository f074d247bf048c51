package project

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readTree writes files into a new working directory, and reads the kx.yaml there. Project files get their first lines.
func readTree(t *testing.T, files map[string]string, o Options) (*Project, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if filepath.Base(name) == "kx.yaml" {
			content = start + content
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	return Read("kx.yaml", o)
}

const usesX = "\ntransforms:\n- use: a.wasm\n  with:\n    x: ${x}\n"

func valueOfX(p *Project) string { return string(p.Transforms[0].With.Field("x")) }

func TestVariablesKeepTheTypeOfTheirDefault(t *testing.T) {
	for _, c := range []struct{ byDefault, given, want string }{
		{"true", "False", "false"}, {"true", "no", "false"}, {"true", "OFF", "false"}, {"false", "yes", "true"}, {"no", "on", "true"},
		{"true", "maybe", "use true or false"}, {"true", `""`, "use true or false"}, {"true", "0", "use true or false"},
		{"1", "5", "5"}, {"1", "0.5", "0.5"}, {"1", "-2", "-2"}, {"1", "many", "a number"}, {"1", "9007199254740993", "9007199254740993"},
		{"text", "no", `"no"`}, {"text", "1.10", `"1.10"`}, {`"1"`, "007", `"007"`}, {"1.10", "1.20", `"1.20"`}, {"1.10", "latest", `"latest"`},
		{"[a]", "[b, 2]", `["b",2]`}, {"[a]", "b", "a list"},
		{"{a: 1}", "{b: False}", `{"b":false}`}, {"{a: 1}", "[b]", "a mapping"},
	} {
		files := map[string]string{"kx.yaml": "vars: {x: " + c.byDefault + "}" + usesX, "v.yaml": "x: " + c.given}
		for from, o := range map[string]Options{
			"flag": {Vars: map[string]string{"x": c.given}}, "environ": {Environ: []string{"KX_VAR_x=" + c.given}}, "file": {VarFiles: []string{"v.yaml"}},
		} {
			if p, err := readTree(t, files, o); strings.Contains(c.want, " ") {
				assert.ErrorContains(t, err, c.want, "%v from %s", c, from)
			} else if assert.NoError(t, err, "%v from %s", c, from) {
				assert.Equal(t, c.want, valueOfX(p), "%v from %s", c, from)
			}
		}
	}
}

func TestANumberThatIsOnlyUsedAsText(t *testing.T) {
	p, err := parse(start+"vars: {tag: 16}\nname: db-${tag}", map[string]string{"tag": "16-alpine"})
	require.NoError(t, err)
	require.Equal(t, "db-16-alpine", p.Name)
	require.Contains(t, p.Warnings.Error(), "put the default in quotes")
}

func TestANumberThatStaysTextIsPointedOut(t *testing.T) {
	p, err := parse(start+"vars: {x: 1}"+usesX, map[string]string{"x": "1200.0"})
	require.NoError(t, err)
	require.Equal(t, `"1200.0"`, valueOfX(p))
	require.Contains(t, p.Warnings.Error(), "passed on as text")
}

func TestSensitiveVariablesStayOutOfNames(t *testing.T) {
	const declaration = start + "vars: {token: hunter2-x}\nsensitive: token\n"
	p, err := parse(declaration+`sources: [{url: "https://example.com/${token}/a.yaml"}]`, nil)
	require.NoError(t, err)
	require.Equal(t, "https://example.com/***/a.yaml", p.Sources[0].Name)
	_, err = parse(declaration+"name: a-${token}", nil)
	require.ErrorContains(t, err, "name: this holds a sensitive variable")
}

func TestAQuotedFalseForAChartIsPointedOut(t *testing.T) {
	p, err := parse(start+`vars: {public: false}`+"\n"+`sources: [{helm: {chart: c, values: {public: "${public}"}}}]`, nil)
	require.NoError(t, err)
	require.Contains(t, p.Warnings.Error(), "which a template takes for true")
}

func TestOrderOfVariables(t *testing.T) {
	levels := []string{"default", "varFiles", "environment", "environmentFile", "environ", "varFile", "flag"}
	for top, want := range levels {
		upTo := func(level int, text string) string {
			if level > top {
				return ""
			}
			return text
		}
		files, o := map[string]string{
			"kx.yaml": "vars: {x: default}\nvarFiles: a.yaml\nenvironments: {prod: {vars: {" + upTo(2, "x: environment") + "}, varFiles: [b.yaml]}}" + usesX,
			"a.yaml":  "{" + upTo(1, "x: varFiles") + "}", "b.yaml": "{" + upTo(3, "x: environmentFile") + "}", "c.yaml": "{" + upTo(5, "x: varFile") + "}",
		}, Options{Environment: "prod", Environ: []string{upTo(4, "KX_VAR_x=environ")}, VarFiles: []string{"c.yaml"}}
		if top == 6 {
			o.Vars = map[string]string{"x": "flag"}
		}
		p, err := readTree(t, files, o)
		require.NoError(t, err)
		require.Equal(t, `"`+want+`"`, valueOfX(p))
	}
}

func TestVariableFilesAsPeopleSaveThem(t *testing.T) {
	read := func(content string) (*Project, error) {
		return readTree(t, map[string]string{"kx.yaml": "vars: {x: a, size: 1}" + usesX, "v": content}, Options{VarFiles: []string{"v"}})
	}
	for _, content := range []string{"x: p${q}", "\ufeffx: p${q}\r\n", "---\n# note\nx: 'p${q}'\n...\n", `{"x": "p${q}"}`, "\xff\xfex\x00:\x00 \x00p\x00$\x00{\x00q\x00}\x00"} {
		p, err := read(content)
		require.NoError(t, err, content)
		require.Equal(t, `"p${q}"`, valueOfX(p))
	}
	for content, want := range map[string]string{
		"":                      "v:1: the file sets no variable",
		"x=hunter2":             `v:1: this is a string; a variable file is one YAML or JSON mapping`,
		"x: a\n---\nx: hunter2": "v:3: this is a second document",
		"x: a\nx: hunter2":      "v:2: x: this key is repeated",
		"x:":                    "v:1: x: this has no value",
		"x: [hunter2]":          `the variable "x" takes a string`,
		"sise: hunter2":         `v:1: sise: "sise" is not declared under vars in kx.yaml; did you mean "size"?`,
	} {
		_, err := read(content)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSensitiveVariables(t *testing.T) {
	files := map[string]string{"kx.yaml": "vars: {x: }\nsensitive: [x]" + usesX, "v.yaml": "x: 123456"}
	p, err := readTree(t, files, Options{VarFiles: []string{"v.yaml"}})
	require.NoError(t, err)
	require.Equal(t, `"123456"`, valueOfX(p))
	require.Equal(t, "db://me:***@db", p.Secrets.Text("db://me:123456@db"))

	_, err = readTree(t, files, Options{Environ: []string{"KX_VAR_x="}, StandIn: "made-up"})
	require.ErrorContains(t, err, `the sensitive variable "x" is empty`)
	_, err = readTree(t, files, Options{})
	require.ErrorContains(t, err, "KX_VAR_x")
	p, err = readTree(t, files, Options{StandIn: "made-up"})
	require.NoError(t, err)
	require.Equal(t, RuleNoValue, p.Warnings[0].Rule)
}

func TestIdentityNeedsOnlyItsOwnVariables(t *testing.T) {
	files := map[string]string{"kx.yaml": `name: app
namespace: ${team}
vars: {team: , x: , url: "db://${x}"}
sensitive: [x]
varFiles: [absent.yaml]
sources: [{url: "${url}"}]` + usesX}
	p, err := readTree(t, files, Options{IdentityOnly: true, Namespace: "shop"})
	require.NoError(t, err)
	require.Equal(t, "app shop", p.Name+" "+p.Namespace)
	_, err = readTree(t, files, Options{IdentityOnly: true})
	require.ErrorContains(t, err, `namespace: the variable "team"`)
}

func TestVariablesThatDoubleEachOther(t *testing.T) {
	for _, form := range []string{`"${v%d}${v%[1]d}"`, `["${v%d}", "${v%[1]d}"]`} {
		text := start + "vars:\n  v0: xxxxxxxxxx\n"
		for i := range 40 {
			text += fmt.Sprintf("  v%d: %s\n", i+1, fmt.Sprintf(form, i))
		}
		_, err := parse(text, nil)
		require.ErrorContains(t, err, "limit of 32 MiB")
		require.Len(t, err, 1)
	}
}
