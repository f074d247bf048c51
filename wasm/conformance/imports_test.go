package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// importers has a script in each language that marks every object, with the help of other files.
var importers = files{
	"team.yaml": "team: shop",

	"steps/fix.ts": "import { data } from 'kx';\nimport { mark } from './marks.js';\n" +
		"export const transform = (obj: any) => mark(obj, data('team.yaml').team);",
	"steps/marks.ts": "import key from 'keys';\n" +
		"export function mark(obj: any, team: string) { (obj.metadata.labels ??= {})[key] = team }",
	"node_modules/keys/package.json": `{"main": "main.js"}`,
	"node_modules/keys/main.js":      "module.exports = require('./key.json')",
	"node_modules/keys/key.json":     `"example.com/team"`,

	"steps/fix.py": "import kx, marks\ndef transform(obj): marks.mark(obj, kx.data('team.yaml')['team'])\nif __name__ == '__main__': 1/0",
	"steps/marks.py": "from keys import KEY\ndef mark(obj, team):\n" +
		"  obj['metadata']['labels'] = (obj['metadata'].get('labels') or {}) | {KEY: team}",
	".venv/lib/python3.12/site-packages/keys/__init__.py": "from .inner import KEY",
	".venv/lib/python3.12/site-packages/keys/inner.py":    "KEY = 'example.com/team'",

	"steps/fix.star": "load('marks.star', 'mark')\nmark(obj, data('team.yaml')['team'])",
	"steps/marks.star": "load('//keys.star', 'KEY')\ndef mark(obj, team):\n" +
		"  obj['metadata']['labels'] = (obj['metadata'].get('labels') or {}) | {KEY: team}",
	"keys.star": "KEY = 'example.com/team'",
}

var importingScripts = []string{"steps/fix.star", "steps/fix.ts", "steps/fix.py"}

func TestImportsWorkOnVendorManifestsWithNoTools(t *testing.T) {
	corpus, dir := testenv.Corpus(t), t.TempDir()
	testenv.Kx(t) // Building it needs the PATH.
	t.Setenv("PATH", "")
	importers.write(t, dir)
	bundles, err := filepath.Glob(filepath.Join(corpus, "*", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, bundles)
	var first string
	for _, script := range importingScripts {
		files{"kx.yaml": "apiVersion: kx/v1\nkind: Project\nname: all\nsources: [{path: " + filepath.Dir(bundles[0]) + "}]\n" +
			"transforms: [{use: " + script + ", files: [team.yaml]}]"}.write(t, dir)
		got := kx(t, "render", "-c", filepath.Join(dir, "kx.yaml"))
		require.Contains(t, got, "example.com/team: shop", script)
		if first == "" {
			first = got
		}
		require.Equal(t, first, got, script)
	}
}

func TestScriptsSeeNothingOutsideTheProject(t *testing.T) {
	outside := t.TempDir()
	files{"x.py": "x = 1", "x.js": "export const x = 1", "x.star": "x = 1", "x.yaml": "x: 1"}.write(t, outside)
	for source, use := range map[string]string{
		"import x":                     "e.py",
		"import linked.x":              "e.py",
		"import './x.js'":              "e.js",
		"import './linked/x.js'":       "e.js",
		"import 'OUTSIDE/x.js'":        "e.js",
		"import '../NAME/x.js'":        "e.js",
		"load('x.star', 'x')":          "e.star",
		"load('OUTSIDE/x.star', 'x')":  "e.star",
		"load('../NAME/x.star', 'x')":  "e.star",
		"load('//../NAME/x.star','x')": "e.star",
	} {
		source = strings.NewReplacer("OUTSIDE", filepath.ToSlash(outside), "NAME", filepath.Base(outside)).Replace(source)
		t.Chdir(t.TempDir())
		files{"input.yaml": awkwardInput, use: source, "ok.star": "obj"}.write(t, ".")
		require.NoError(t, os.Symlink(outside, "linked"))
		for _, name := range []string{"x.py", "x.js", "x.star", "x.yaml"} {
			require.NoError(t, os.Symlink(filepath.Join(outside, name), name))
		}
		assert.Contains(t, trial{step: engine.Step{Use: use}}.render(t), "outside the project's folder", source)
	}
	for _, name := range []string{"x.yaml", "linked/x.yaml", filepath.Join(outside, "x.yaml"), "../" + filepath.Base(outside) + "/x.yaml"} {
		assert.Contains(t, trial{step: engine.Step{Use: "ok.star", Files: []string{name}}}.render(t), "outside the project's folder", name)
	}
}

func TestImportsAndDataAreBounded(t *testing.T) {
	large := strings.Repeat(" ", 17<<20)
	for _, tr := range []trial{
		{files: files{"e.py": "import big", "big.py": large}, step: engine.Step{Use: "e.py"}},
		{files: files{"e.js": "import './big'", "big.js": large}, step: engine.Step{Use: "e.js"}},
		{files: files{"e.star": "load('big.star', 'x')", "big.star": large}, step: engine.Step{Use: "e.star"}},
		{files: files{"e.star": "obj", "big.txt": large}, step: engine.Step{Use: "e.star", Files: []string{"big.txt"}}},
	} {
		assert.Contains(t, tr.run(t), "more than 16 MiB", tr.step.Use)
	}
}

func TestSmallScriptsCannotMakeBundlingHuge(t *testing.T) {
	doubling := `enum E { a0 = "xx"`
	for i := range 40 {
		doubling += fmt.Sprintf(", a%d = a%d + a%[2]d", i+1, i)
	}
	for source, want := range map[string]string{
		strings.Repeat("!", 1<<20) + "1": "nests too deeply",
		doubling + "}":                   "more than 512 MiB",
		"import './missing'":             "big.ts:1:8: cannot import",
	} {
		dir := t.TempDir()
		files{"input.yaml": awkwardInput, "e.ts": "import './big'", "big.ts": source}.write(t, dir)
		command := exec.Command(testenv.Kx(t), "render", "-f", "input.yaml", "-t", "e.ts")
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
	}
}
