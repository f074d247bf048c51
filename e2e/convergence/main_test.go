// Package convergence tests that kx reaches the state of a fresh install from wherever a random history has left a real
// cluster. Each seed draws that history. docs/testing.md describes the moves and the checks.
package convergence

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

var (
	seeds      = flag.Int("seeds", 8, "how many seeds to run")
	firstSeed  = flag.Int("first-seed", 0, "the seed to start from")
	sideBySide = flag.Int("side-by-side", 8, "how many seeds run at once")
)

// patience is there to end a hung test, so it is far beyond any slow one.
const patience = 2 * time.Minute

// leanControlPlane does nothing but delete on its own, which keeps a seed cheap. Without the ServiceAccount
// plugin, pods need no account and get no volume with a random name.
var leanControlPlane = controlplane.Options{
	Controllers: []string{"garbagecollector", "namespace", "pvc-protection", "pv-protection"},
	APIServerFlags: []string{
		"--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false",
	},
}

// suite is what all the seeds share.
type suite struct {
	cp    *controlplane.ControlPlane
	kinds []*kind
	// fresh holds what the server makes of a manifest that is new to it, by the manifest's text.
	fresh sync.Map

	mu    sync.Mutex
	tally map[string]int
}

func (s *suite) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
}

// seedsPerControlPlane bounds what earlier seeds leave behind, since deleting a cluster-scoped object lists it all.
const seedsPerControlPlane = 250

func TestConvergence(t *testing.T) {
	s := &suite{kinds: readKinds(t), tally: map[string]int{}}
	for first, end := *firstSeed, *firstSeed+*seeds; first < end; first += seedsPerControlPlane {
		s.playSeeds(t, first, min(first+seedsPerControlPlane, end))
	}
	for _, what := range slices.Sorted(maps.Keys(s.tally)) {
		t.Logf("%6d %s", s.tally[what], what)
	}
}

func (s *suite) playSeeds(t *testing.T, first, end int) {
	s.cp = controlplane.New(t, leanControlPlane)
	defer s.cp.Stop()
	s.cp.NeedControllers(t)
	s.createNamespace(t, freshNamespace)
	s.defineWidgets(t)

	var running errgroup.Group
	running.SetLimit(*sideBySide)
	for seed := first; seed < end; seed++ {
		running.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				newWorld(t, s, seed).play()
				if !t.Failed() {
					s.count("seeds passed")
				}
			})
			return nil
		})
	}
	require.NoError(t, running.Wait())
}

func (s *suite) createNamespace(t *testing.T, name string) {
	namespace := &unstructured.Unstructured{Object: fields{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": name}}}
	_, err := s.cp.Client().Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).
		Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
}

func (s *suite) defineWidgets(t *testing.T) {
	var definition unstructured.Unstructured
	readYAML(t, "testdata/widget.yaml", &definition)
	definitions := definition.GroupVersionKind().GroupVersion().WithResource("customresourcedefinitions")
	_, err := s.cp.Client().Resource(definitions).Create(t.Context(), &definition, metav1.CreateOptions{})
	require.NoError(t, err)
	eventually(t, "widgets to be served", func() bool {
		widgets := schema.GroupVersionResource{Group: "convergence.test", Version: "v1", Resource: "widgets"}
		_, err := s.cp.Client().Resource(widgets).List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
}

func readYAML(t *testing.T, path string, into any) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, into), path)
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		return happened(), nil
	})
	require.NoError(t, err, "waiting for %s", what)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
