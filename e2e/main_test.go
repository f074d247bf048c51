// Package e2e drives the kx binary against a real API server, through its commands, flags and JSON only.
package e2e

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/actors"
	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/proxy"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

var (
	stopShared = func() {}
	shared     = sync.OnceValues(func() (*controlplane.ControlPlane, error) {
		cp, err := controlplane.Start(context.Background(), controlplane.Options{})
		if err != nil {
			return nil, err
		}
		stopActors := actors.Start(cp)
		stopShared = func() {
			stopActors()
			cp.Stop()
		}
		return cp, nil
	})
)

func TestMain(m *testing.M) {
	// The slots below set the bounds instead: under one common bound, tests queueing for a control plane would hold up the rest.
	_ = flag.Set("test.parallel", "1000")
	m.Run()
	stopShared()
}

// slots bounds how many tests of one sort run at once.
type slots chan struct{}

var (
	// Much of a test's time goes in waiting for controllers, so more can run than there are cores.
	sharedSlots = make(slots, min(2+2*runtime.GOMAXPROCS(0), 16))
	planeSlots  = make(slots, min(max(1, runtime.GOMAXPROCS(0)/2), 4))
)

func (s slots) take(t *testing.T) {
	testenv.Kx(t) // if that fails, no control plane need start
	s <- struct{}{}
	t.Cleanup(func() { <-s })
}

// scene is one test's corner of a control plane: a folder, a namespace and an API group. In manifests, arguments and
// names, $NS and $GROUP stand for the last two. The folder's kx.yaml names the installation "app" and reads app.yaml.
type scene struct {
	testing.TB
	cp         *controlplane.ControlPlane
	dir        string
	ns, group  string
	kubeconfig string
	env        []string
}

// begin makes the test parallel and gives it a scene on the shared control plane.
func begin(t *testing.T) *scene {
	t.Parallel()
	sharedSlots.take(t)
	return onShared(t)
}

func onShared(t testing.TB) *scene {
	cp, err := shared()
	controlplane.Check(t, err)
	return newScene(t, cp)
}

// beginAlone is begin for a test that needs an empty cluster, or breaks it for everyone.
func beginAlone(t *testing.T, o controlplane.Options) *scene {
	t.Parallel()
	return alone(t, o)
}

func alone(t *testing.T, o controlplane.Options) *scene {
	planeSlots.take(t)
	cp := controlplane.New(t, o)
	if !o.APIServerOnly {
		t.Cleanup(actors.Start(cp))
	}
	return newScene(t, cp)
}

var apiServerOnly = controlplane.Options{APIServerOnly: true}

func newScene(t testing.TB, cp *controlplane.ControlPlane) *scene {
	// Random names, since kx takes a group that is close to a known one for a misspelling.
	word := "t" + strings.ToLower(rand.Text()[:14])
	s := &scene{TB: t, cp: cp, dir: t.TempDir(), ns: word, group: word + ".test", kubeconfig: cp.Kubeconfig()}
	s.create(namespace("$NS"))
	s.project("sources: [{name: app, path: app.yaml}]")
	return s
}

func (s *scene) expand(text string) string {
	return strings.NewReplacer("$NS", s.ns, "$GROUP", s.group).Replace(text)
}

// write puts documents into a file of the scene's folder.
func (s *scene) write(name string, documents ...string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s, os.WriteFile(path, []byte(s.expand(strings.Join(documents, "\n---\n"))+"\n"), 0o644))
}

func (s *scene) read(name string) string {
	s.Helper()
	return readFile(s, filepath.Join(s.dir, name))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// manifests sets what the installation should hold.
func (s *scene) manifests(documents ...string) { s.write("app.yaml", documents...) }

// project sets the lines of kx.yaml that follow its name and namespace.
func (s *scene) project(lines ...string) {
	s.write("kx.yaml", "apiVersion: kx/v1\nkind: Project\nname: app\nnamespace: $NS\n"+strings.Join(lines, "\n"))
}

// other returns a scene with its own folder, for a second installation in the same namespace.
func (s *scene) other(name string) *scene {
	o := *s
	o.dir = s.TempDir()
	o.write("kx.yaml", "{apiVersion: kx/v1, kind: Project, name: "+name+", namespace: $NS, sources: [{name: app, path: app.yaml}]}")
	return &o
}

// example copies a folder of examples/, and moves it to the namespace $NS-x and the group $GROUP.
func (s *scene) example(name string) {
	s.Helper()
	rename := strings.NewReplacer("mesh.example.com", "$GROUP", "policy.example.com", "$GROUP",
		"mesh-system", "$NS-x", "policy-system", "$NS-x", "kind: Project", "kind: Project\nnamespace: $NS",
		"namespace: shop", "namespace: $NS-x", "  name: shop", "  name: $NS-x", "/shop/", "/$NS-x/", ": edge", ": $NS-x")
	files, err := filepath.Glob(filepath.Join(testenv.Root(s), "examples", name, "*.yaml"))
	require.NoError(s, err)
	require.NotEmpty(s, files)
	for _, file := range files {
		s.write(filepath.Base(file), rename.Replace(readFile(s, file)))
	}
}

// connect makes kx use those credentials from now on. The test's own requests stay the administrator's.
func (s *scene) connect(config *rest.Config) {
	s.kubeconfig = filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s, controlplane.WriteKubeconfig(s.kubeconfig, config))
}

// proxied sends kx's requests through a proxy from now on.
func (s *scene) proxied() *proxy.Proxy {
	p, err := proxy.Start(s.cp.Config())
	require.NoError(s, err)
	s.Cleanup(p.Close)
	s.connect(p.Config())
	return p
}

// webhook stays open until the tests end, so that a configuration left behind never leads to someone else's port.
func (s *scene) webhook() *actors.Webhook {
	w, err := actors.StartWebhook()
	require.NoError(s, err)
	return w
}
