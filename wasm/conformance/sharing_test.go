package conformance

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestPushedTransformRunsOffline(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag := "oci://" + server.Listener.Addr().String() + "/team/mirror:v1"
	input := filepath.Join(testenv.Root(t), "examples", "transforms", "go", "tests", "mirror", "input.yaml")

	refusal, err := exec.Command(testenv.Kx(t), "push", filepath.Join(testenv.Root(t), "LICENSE"), tag).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "nothing was pushed: not a WebAssembly module")

	pinned := strings.TrimSpace(kx(t, "push", testenv.GoGuest(t, "examples/transforms/go"), tag))
	require.Contains(t, pinned, tag+"@sha256:")
	online := kx(t, "render", "-f", input, "-t", pinned+",team=shop")
	require.Contains(t, online, "team: shop")
	require.Equal(t, online, kx(t, "render", "-f", input, "-t", tag+",team=shop"))

	server.Close()
	require.Equal(t, online, kx(t, "render", "-f", input, "-t", pinned+",team=shop"))
	offline, note := kxStreams(t, "render", "-f", input, "-t", tag+",team=shop")
	require.Equal(t, online, offline)
	require.Contains(t, note, "using the cached")
}

func TestPythonHabitWorksOnVendorManifests(t *testing.T) {
	corpus := testenv.Corpus(t)
	script := filepath.Join(t.TempDir(), "fix.star")
	require.NoError(t, os.WriteFile(script, []byte(`if obj.get("kind") == "CustomResourceDefinition": obj.pop("status", None)`), 0o644))
	bundles, err := os.ReadDir(corpus)
	require.NoError(t, err)
	changed := 0
	for _, bundle := range bundles {
		if !bundle.IsDir() {
			continue
		}
		render := func(steps ...string) string {
			return kx(t, append([]string{"render", "--no-default-transforms", "-f", filepath.Join(corpus, bundle.Name())}, steps...)...)
		}
		fixed := render("-t", script)
		if fixed != render("-t", "strip-crd-status") {
			t.Errorf("%s: the script and the built-in disagree", bundle.Name())
		}
		if fixed != render() {
			changed++
		}
	}
	require.Positive(t, changed)
}

func TestPushedScriptBringsItsImports(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	for _, script := range importingScripts {
		local := trial{files: importers, step: engine.Step{Use: script, Files: []string{"team.yaml"}}}
		want := local.run(t)
		require.Contains(t, want, "example.com/team: shop")
		pinned, err := engine.PushFile(t.Context(), script, "oci://"+server.Listener.Addr().String()+"/team/fix:v1")
		require.NoError(t, err)
		elsewhere := trial{files: files{"team.yaml": importers["team.yaml"]}, step: engine.Step{Use: pinned, Files: local.step.Files}}
		require.Equal(t, want, elsewhere.run(t), script)
	}
}
