//go:build unix

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

var (
	windowsKx = flag.String("windows-kx", "", "the `file` kx.exe, which make windows builds")
	wine      = flag.String("wine", "wine", "the `program` that runs kx.exe")
)

func beginOnWindows(t *testing.T) *scene {
	if *windowsKx == "" {
		t.Skip("`make windows` builds kx.exe and runs this test under Wine")
	}
	return begin(t)
}

// startOnWindows is start for kx.exe.
func (s *scene) startOnWindows(args ...string) *process {
	s.Helper()
	return s.startProgram(*wine, append([]string{*windowsKx}, args...)...)
}

func (s *scene) onWindows(args ...string) result {
	s.Helper()
	return s.startOnWindows(args...).wait()
}

// writeCRLF is write with the line endings that git gives a file on Windows.
func (s *scene) writeCRLF(name string, documents ...string) {
	s.Helper()
	s.write(name, documents...)
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, name), []byte(strings.ReplaceAll(s.read(name), "\n", "\r\n")), 0o644))
}

func TestWindowsAppliesAndDeletesAProject(t *testing.T) {
	s := beginOnWindows(t)
	s.writeCRLF("kx.yaml", `apiVersion: kx/v1
kind: Project
name: app
namespace: $NS
include: [team/kx.yaml]
sources:
  - path: apps/*.yaml
  - kustomize: overlays/live
  - helm: {chart: ./charts/db}`)
	s.writeCRLF("team/kx.yaml", "apiVersion: kx/v1\nkind: Project\nsources: [{path: files}]")
	s.writeCRLF("team/files/nested/text.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: text}\ndata:\n  lines: |\n    one\n    two")
	s.writeCRLF("apps/web.yaml", deployment("web"), service("web", "ClusterIP"))
	s.writeCRLF("base/kustomization.yaml", "resources: [account.yaml]")
	s.writeCRLF("base/account.yaml", serviceAccount("robot"))
	s.writeCRLF("overlays/live/kustomization.yaml", "resources: [../../base]\nnamePrefix: live-")
	s.writeCRLF("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0")
	s.writeCRLF("charts/db/templates/login.yaml", secret("login", "password: "+randomText))
	objects := []string{"Deployment/web", "Service/web", "ConfigMap/text", "ServiceAccount/live-robot", "Secret/login"}

	s.onWindows("plan", "--detailed-exitcode").exits(2)
	s.onWindows(unattended("apply")...).ok()
	s.present(objects...)
	s.expect("ConfigMap/text", "data.lines", "one\ntwo\n")
	s.onWindows("plan", "--detailed-exitcode").ok()
	s.settled() // a colleague on another system has nothing to change

	s.onWindows(unattended("delete")...).ok()
	s.absent(objects...)
	assert.Empty(t, s.names("Secret"))
}

func TestWindowsNamesSourcesAsOtherSystemsDo(t *testing.T) {
	s := beginOnWindows(t)
	require.NoError(t, os.Remove(filepath.Join(s.dir, "kx.yaml")))
	s.write("apps/web/a.yaml", configMap("a"))
	s.write("overlays/live/kustomization.yaml", "resources: [b.yaml]")
	s.write("overlays/live/b.yaml", configMap("b"))

	s.onWindows(unattended("apply", "--name", "app", "-n", "$NS", "-f", `apps\web`, "-k", `overlays\live`)...).ok()
	s.uninstall("--only", "apps/web").ok()
	s.absent("ConfigMap/a")
	s.present("ConfigMap/b")
	s.uninstall("--only", "overlays/live").ok()
	s.absent("ConfigMap/b")
}

func TestWindowsRunsEachKindOfTransform(t *testing.T) {
	s := beginOnWindows(t)
	s.manifests(deployment("web"))
	s.write("steps/go.wasm")
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "steps/go.wasm"), []byte(readFile(t, testenv.GoGuest(t, "examples/transforms/go"))), 0o644))
	steps := []string{"go.wasm"}
	for _, file := range []string{"starlark/transform.star", "python/transform.py", "typescript/transform.ts"} {
		steps = append(steps, filepath.Base(file))
		s.writeCRLF("steps/"+filepath.Base(file), readFile(t, filepath.Join(testenv.Root(t), "examples/transforms", file)))
	}
	for _, step := range steps {
		onWindows := s.onWindows("render", "-t", `steps\`+step+",team=shop").ok().says("team: shop")
		assert.Equal(t, s.kx("render", "-t", "steps/"+step+",team=shop").ok().stdout, onWindows.stdout, step)
	}
}

func TestWindowsRendersAFluxRepository(t *testing.T) {
	s := beginOnWindows(t)
	archive := must(txtar.ParseFile(filepath.Join(testenv.Root(t), "cmd/kx/testdata/script/repository_flux.txtar")))
	require.NoError(t, txtar.Write(archive, s.dir))
	require.NoError(t, os.Mkdir(filepath.Join(s.dir, "mirror"), 0o755))
	for chart, version := range map[string]string{"web": "1.2.0", "operator": "1.0.0"} {
		s.startProgram(testenv.Need(t, "tar"), "czf", "mirror/"+chart+"-"+version+".tgz", chart).wait().ok()
	}
	s.dir = filepath.Join(s.dir, "repo")
	s.startProgram(testenv.Need(t, "git"), "init", "-q").wait().ok()

	args := []string{"render", ".", "--mirror=oci://=../mirror", "--mirror=https://=../mirror"}
	assert.Equal(t, s.kx(args...).ok().stdout, s.onWindows(args...).ok().says("post-rendered").stdout)
}

// Wine turns SIGINT into Ctrl-C.
func TestWindowsStopsAtCtrlC(t *testing.T) {
	s := beginOnWindows(t)
	defer s.cp.Hold(s.ns, "web")()
	s.manifests(deployment("web"), dependsOn(configMap("later"), "apps/namespaces/$NS/Deployment/web"))
	run := s.startOnWindows(unattended("apply")...)
	run.untilEvent("applied", "Deployment/web")
	require.NoError(t, run.cmd.Process.Signal(os.Interrupt))

	run.wait().fails("interrupt").reports("skipped ConfigMap/later")
	assert.False(t, s.locked())
}

func TestWindowsEndsQuietlyWhenStdoutCloses(t *testing.T) {
	s := beginOnWindows(t)
	s.manifests(configMap("large", "k: "+strings.Repeat("x", 1<<19)))
	r := s.startProgram(testenv.Need(t, "bash"), "-o", "pipefail", "-c", `"$0" "$1" render | head -c 1`, *wine, *windowsKx).wait()
	assert.Empty(t, r.exits(141).stderr)
}
