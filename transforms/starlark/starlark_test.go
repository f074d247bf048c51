package starlark

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/transforms/internal/stamp"
	"github.com/kx-engine/kx/wasm"
)

func TestGuestIsUpToDate(t *testing.T) {
	require.NoError(t, stamp.Check("starlark", Module()))
}

func TestPrepareRefusesWhatCannotRun(t *testing.T) {
	for source, want := range map[string]string{
		"":                         "t.star: define transform(obj, config) or transform_all(objs, config)",
		"def fix(obj): obj":        "t.star: define transform",
		"def transform(obj)\n":     "t.star:2:1: got newline, want ':'",
		"import re":                "Starlark has no import",
		"del obj['a']":             "use obj.pop(key)",
		"x = obj is None":          "use == or !=",
		"x = f'{obj}'":             "use % or format()",
		"load('a.star', 'f')":      "t.star:1:1: a script cannot load files",
		"\xff":                     "UTF-8",
		strings.Repeat("(", 1<<20): "t.star:1:",
		"def transform(obj): pass\ndef transform_all(objs): pass": "t.star:2:1: define transform or transform_all, not both",
	} {
		_, _, err := Prepare("t.star", []byte(source), nil)
		require.ErrorContains(t, err, want)
	}
}

func TestScriptsRunUnderTheSandboxsLimits(t *testing.T) {
	cache, err := testenv.CacheDir("kx")
	require.NoError(t, err)
	sandbox, err := wasm.New(wasm.Config{CacheDir: cache})
	require.NoError(t, err)
	defer sandbox.Close()
	guest, err := sandbox.Load(t.Context(), "starlark", Module())
	require.NoError(t, err)
	run := func(source string, limits wasm.Limits) (wasm.Replies, error) {
		each, config, err := Prepare("t.star", []byte(source), nil)
		require.NoError(t, err)
		require.True(t, each)
		objects := [][]byte{[]byte(`{"n":0}`), []byte(`{"n":9007199254740993}`)}
		return guest.RunEach(t.Context(), fmt.Appendf(nil, `{"config":%s}`, config), objects, limits)
	}

	replies, err := run("\uFEFFif obj['n']:\r\n  print('hello')\r\n  obj['n'] += 2", wasm.Limits{})
	require.NoError(t, err)
	require.Equal(t, `{} {"patch":[{"op":"replace","path":"/n","value":9007199254740995}]}`, string(bytes.Join(replies.Lines, []byte(" "))))
	require.Equal(t, "hello\n", string(replies.Stderr))

	var failure *wasm.Error
	_, err = run("while obj['n']: pass", wasm.Limits{Timeout: 2 * time.Second})
	require.ErrorAs(t, err, &failure)
	require.ErrorContains(t, err, "Limits.Timeout")
	require.Equal(t, 1, failure.Index)

	_, err = run("obj['x'] = 'x' * 100000000", wasm.Limits{Memory: 64 << 20})
	require.ErrorContains(t, err, "Limits.Memory")
}
