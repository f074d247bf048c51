package conformance

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
)

// enoughForTwo is a number of objects that kx shares out among two instances.
const enoughForTwo = 640

// runOnTwoCores runs a script that prints "loaded", and sets data.n of each object. It returns the last such value, and the
// number of instances whose result counted.
func runOnTwoCores(t *testing.T, project files, script string) (last string, instances int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	t.Setenv("KX_CACHE_DIR", cacheDir(t, "kx"))
	t.Chdir(t.TempDir())
	var input strings.Builder
	for i := range enoughForTwo {
		fmt.Fprintf(&input, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {}}\n", i)
	}
	project["input.yaml"], project["list.json"] = input.String(), "[]"
	project.write(t, ".")
	rendered, err := engine.Render(t.Context(), engine.Input{
		Files: []string{"input.yaml"}, Transforms: []engine.Step{{Use: script, Files: []string{"list.json"}}},
		OnEvent: func(e engine.Event) { instances += strings.Count(e.Message, "loaded") },
	})
	require.NoError(t, err)
	_, last, _ = strings.Cut(string(rendered.Objects[enoughForTwo-1].JSON()), `"n":"`)
	return strings.TrimRight(last, `"}`), instances
}

// stateCase has the top level of a script, and the expression that its transform writes.
type stateCase struct{ top, value string }

func (c stateCase) python(t *testing.T) (string, int) {
	source := fmt.Sprintf("import kx\nprint('loaded')\n%s\ndef transform(obj, config):\n    obj['data']['n'] = str(%s)\n", c.top, c.value)
	return runOnTwoCores(t, files{"t.py": source, "other.py": "seen = []\ndef see():\n    seen.append(1)\n    return len(seen)\ndef same(n):\n    return n\n"}, "t.py")
}

func (c stateCase) javaScript(t *testing.T) (string, int) {
	source := fmt.Sprintf("import * as kx from 'kx';\nconsole.log('loaded');\n%s\nexport function transform(obj, config) { obj.data.n = String(%s); }\n", c.top, c.value)
	return runOnTwoCores(t, files{"t.js": source, "other.js": "let n = 0;\nexport const see = () => ++n;\nexport const same = (x) => x;\n"}, "t.js")
}

func TestStateIsFoundWhereverItIsKept(t *testing.T) {
	check := func(t *testing.T, run func(*testing.T) (string, int)) {
		last, instances := run(t)
		assert.Equal(t, fmt.Sprint(enoughForTwo), last)
		assert.Equal(t, 1, instances)
	}
	for name, c := range map[string]stateCase{
		"a global":           {"n = 0\ndef count():\n    global n\n    n += 1\n    return n", "count()"},
		"a set":              {"seen = set()", "seen.add(obj['metadata']['name']) or len(seen)"},
		"only late":          {"late = []", "(obj['metadata']['name'] == 'c300' and late.append(1)) or 639 + len(late)"},
		"a default":          {"def count(seen=[]):\n    seen.append(1)\n    return len(seen)", "count()"},
		"a closure":          {"def make():\n    n = 0\n    def count():\n        nonlocal n\n        n += 1\n        return n\n    return count\ncount = make()", "count()"},
		"a function's field": {"", "setattr(transform, 'n', getattr(transform, 'n', 0) + 1) or transform.n"},
		"a module's field":   {"", "setattr(kx, 'n', getattr(kx, 'n', 0) + 1) or kx.n"},
		"the config":         {"", "config.update(n=config.get('n', 0) + 1) or config['n']"},
		"a data file":        {"", "kx.data('list.json').append(1) or len(kx.data('list.json'))"},
		"an iterator":        {"import itertools\nnumbers = itertools.count(1)", "next(numbers)"},
		"a bound method":     {"count = iter(range(1, 999)).__next__", "count()"},
		"a class":            {"class C:\n    seen = []", "C.seen.append(1) or len(C.seen)"},
		"another file":       {"from other import see", "see()"},
		"a late import":      {"def count():\n    import other\n    return other.see()", "count()"},
		"the environment":    {"import os", "os.environ.update(N=str(int(os.environ.get('N', 0)) + 1)) or os.environ['N']"},
	} {
		t.Run("Python, "+name, func(t *testing.T) { check(t, c.python) })
	}
	for name, c := range map[string]stateCase{
		"a variable":         {"let n = 0;", "++n"},
		"a set":              {"const seen = new Set();", "seen.add(obj.metadata.name).size"},
		"only late":          {"let late = 0;", "639 + (late += obj.metadata.name === 'c300')"},
		"a closure":          {"const count = (() => { let n = 0; return () => ++n; })();", "count()"},
		"a block":            {"let count; { let n = 0; count = () => ++n; }", "count()"},
		"a function's field": {"", "transform.n = (transform.n ?? 0) + 1"},
		"a global":           {"", "globalThis.n = (globalThis.n ?? 0) + 1"},
		"a built-in's field": {"", "Math.n = (Math.n ?? 0) + 1"},
		"the config":         {"", "config.n = (config.n ?? 0) + 1"},
		"a data file":        {"", "kx.data('list.json').push(1)"},
		"a generator":        {"const numbers = (function* () { for (let n = 1; ; n++) yield n; })();", "numbers.next().value"},
		"a bound method":     {"const add = Array.prototype.push.bind([]);", "add(1)"},
		"a private field":    {"class C { #n = 0; next() { return ++this.#n; } }\nconst c = new C();", "c.next()"},
		"a static one":       {"class C { static #n = 0; static next() { return ++C.#n; } }", "C.next()"},
		"a pattern's place":  {"const any = /./g, text = 'x'.repeat(999);", "any.exec(text).index + 1"},
		"another file":       {"import { see } from './other.js';", "see()"},
	} {
		t.Run("JavaScript, "+name, func(t *testing.T) { check(t, c.javaScript) })
	}
}

func TestScriptsWithoutStateRunOnAllCores(t *testing.T) {
	for name, run := range map[string]func(*testing.T) (string, int){
		"Python": stateCase{
			"import re\nfrom typing import Any\nfrom other import same\nPREFIX: str = re.compile('^c')\nTEAMS = {'a': [1]}",
			"same(PREFIX.sub('', obj['metadata']['name'])) if TEAMS and not kx.containers(obj) else config.get('x')",
		}.python,
		"JavaScript": stateCase{
			"import { same } from './other.js';\nconst PREFIX = /^c/, TEAMS = new Map([['a', [1]]]);\nfunction name(o) { return o.metadata.name; }",
			"TEAMS.size > kx.containers(obj).length ? same(name(obj).replace(PREFIX, '')) : JSON.stringify(config)",
		}.javaScript,
	} {
		t.Run(name, func(t *testing.T) {
			last, instances := run(t)
			assert.Equal(t, fmt.Sprint(enoughForTwo-1), last)
			assert.Equal(t, 2, instances)
		})
	}
}
