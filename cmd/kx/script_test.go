package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kx": main})
}

// TestScripts runs every testdata/script/*.txtar; KX_UPDATE=1 rewrites their expected files. Beyond testscript's own,
// scripts have these commands:
//
//	need TOOL...     skip unless the tools are on PATH
//	guest DIR FILE   build the Go package in DIR, relative to the repository's root ($ROOT), as FILE
func TestScripts(t *testing.T) {
	root := testenv.Root(t)
	cache, err := testenv.CacheDir("kx")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: os.Getenv("KX_UPDATE") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("KX_CACHE_DIR", cache) // shared, so that each guest is compiled once
			env.Values[testingKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"need": scriptNeed, "guest": scriptGuest},
	})
}

type testingKey struct{}

func scriptNeed(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		testenv.Need(ts.Value(testingKey{}).(testing.TB), tool)
	}
}

func scriptGuest(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: guest DIR FILE")
	}
	scriptNeed(ts, false, []string{"go"})
	module, err := os.ReadFile(testenv.GoGuest(ts.Value(testingKey{}).(testing.TB), args[0]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), module, 0o600))
}
