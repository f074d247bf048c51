package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/proxy"
)

// The faults in this file may stop a run. What they must never do is make it report a success that did not happen, or
// forget a member, so that the next run cannot finish the job.

var restartSeeds = flag.Int("restart-seeds", 1, "how many seeds TestFaultsOfARestartingServer runs")

// disturbance runs kx under some fault, and returns once the cluster answers properly again.
type disturbance func(args []string) result

// survive goes through some releases and a delete, each under the disturbance. It returns how many runs that stopped.
func (s *scene) survive(disturb disturbance, expected []map[string]string, releaseOrder []int) (stopped int) {
	finish := func(command string) result {
		r := disturb(unattended(command)).hides(password)
		if r.code == 0 {
			return r
		}
		stopped++
		r.exits(1)
		s.dropLock()
		return s.kx(unattended(command)...).ok()
	}
	for _, release := range releaseOrder {
		s.manifests(releases()[release]...)
		r := finish("apply")
		require.Equal(s, expected[release], s.state(), "release %d, after\n%s", release, r)
		s.plan().is()
	}
	s.expectNothingLeft("after\n%s", finish("delete"))
	return stopped
}

func TestFaultsOfAFrontEnd(t *testing.T) {
	expected := cleanStates(begin(t))
	var stopped atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d seeds: wrong answers stopped %d of %d runs", *faultSeeds, stopped.Load(), 3**faultSeeds)
	})
	for seed := range uint64(*faultSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := begin(t), rand.New(rand.NewPCG(seed, 1))
			front, answers := s.proxied(), proxy.RandomWrongAnswers(seed, 0.03)
			stopped.Add(int64(s.survive(func(args []string) result {
				front.Intercept(answers)
				r := s.kx(args...)
				front.Intercept(nil)
				front.Take()
				return r
			}, expected, random.Perm(len(expected))[:2])))
		})
	}
}

func TestFaultsOfARestartingServer(t *testing.T) {
	first := beginAlone(t, controlplane.Options{})
	cp, expected := first.cp, cleanStates(first)
	for seed := range uint64(*restartSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newScene(t, cp), rand.New(rand.NewPCG(seed, 1))
			front := s.proxied()
			// The first release has custom resources, which a server that has just started does not serve yet.
			s.install(releases()[0]...)
			stopped := s.survive(func(args []string) result {
				var requests atomic.Int64
				restartAt := 1 + random.Int64N(2)*random.Int64N(40) // half the time, before anything else
				front.Intercept(func(proxy.Request) proxy.Fault {
					if requests.Add(1) == restartAt {
						assert.NoError(t, cp.RestartAPIServer())
					}
					return proxy.Pass
				})
				r := s.kx(args...)
				front.Intercept(nil)
				require.NoError(t, cp.AwaitReady(t.Context()))
				return r
			}, expected, []int{1 + random.IntN(len(expected)-1)})
			t.Logf("restarts stopped %d of 2 runs", stopped)
		})
	}
}
