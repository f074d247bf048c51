// Package lifetest is a model of a platform's life. Each seed draws a history of runs and mishaps over charts with
// passwords, hooks and claims, and checks kx's guarantees after each. docs/testing.md lists the moves and the checks.
package lifetest

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

var (
	seeds       = flag.Int("seeds", 10, "how many seeds to run on a cluster in memory")
	serverSeeds = flag.Int("server-seeds", 2, "how many seeds to run on a real API server")
	firstSeed   = flag.Int("first-seed", 0, "the seed to start from")
)

func TestLifeInMemory(t *testing.T) {
	playSeeds(t, *seeds, func(t *testing.T) *rest.Config { return clustertest.New(t).Config })
}

func TestLifeOnAServer(t *testing.T) {
	if *serverSeeds == 0 {
		return
	}
	cp := controlplane.New(t, controlplane.Options{
		Controllers: []string{"pvc-protection"}, APIServerFlags: []string{"--enable-priority-and-fairness=false"},
	})
	cp.NeedControllers(t)
	playSeeds(t, *serverSeeds, func(*testing.T) *rest.Config { return cp.Config() })
}

func playSeeds(t *testing.T, count int, cluster func(*testing.T) *rest.Config) {
	var mu sync.Mutex
	tally := map[string]int{}
	t.Run("seeds", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				p := newPlatform(t, cluster(t), seed)
				p.play()
				mu.Lock()
				defer mu.Unlock()
				for _, move := range append(p.moves, "seeds passed") {
					tally[move]++
				}
			})
		}
	})
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%6d %s", tally[what], what)
	}
}
