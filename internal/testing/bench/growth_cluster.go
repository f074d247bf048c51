package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// scenario is a dimension whose commands need a cluster, and follow from each other. Only kx's own CPU counts.
type scenario struct {
	name string
	size int
	// input is the project at a release, which counts from 0. Each apply takes the next.
	input func(n, release int) files
	// unmeasured is how many applies come before the stages.
	unmeasured func(n int) int
	stages     []stage
}

type stage struct{ name, command string }

const applyCommand = "apply --yes"

var lifeCycle = []stage{
	{"install", applyCommand}, {"no change", "plan"}, {"upgrade", applyCommand}, {"status", "status"}, {"drift", "drift"},
	{"compare revisions", "history 1 2"}, {"rollback", "rollback --yes"}, {"delete", "delete --yes"},
}

// atRelease gives every ConfigMap key a value that names the release.
func atRelease(release int, manifests, rest string) files {
	value := fmt.Sprintf(": r%d\n", release)
	return project(strings.NewReplacer(": value\n", value, ": v\n", value).Replace(manifests), "name: growth\n"+rest)
}

var scenarios = []scenario{
	{name: "cluster-objects", size: 200, stages: lifeCycle, input: func(n, release int) files {
		return atRelease(release, configMaps(n), "")
	}},
	{name: "cluster-keys", size: 2000, stages: lifeCycle, input: func(n, release int) files {
		return atRelease(release, wideMap(n), "")
	}},
	{name: "cluster-chain", size: 100, stages: []stage{{"install", applyCommand}, {"delete", "delete --yes"}}, input: func(n, release int) files {
		return atRelease(release, firstMap+repeat(n, link), "")
	}},
	{
		name: "cluster-revisions", size: 10, unmeasured: func(n int) int { return n },
		stages: []stage{{"upgrade", applyCommand}, {"history", "history"}, {"rollback", "rollback --yes"}, {"delete", "delete --yes"}},
		input:  func(n, release int) files { return atRelease(release, configMaps(5), fmt.Sprintln("history:", n)) },
	},
}

func (b *bench) growInCluster(s scenario) error {
	n := max(s.size/b.divisor, 2)
	return b.withControlPlane(func(cp *controlplane.ControlPlane) (failures error) {
		var samples [2][][]sample // by size, then by stage
		for i, size := range []int{n, 10 * n} {
			samples[i] = make([][]sample, len(s.stages))
			for range b.runs {
				if err := b.play(cp, s, size, samples[i]); err != nil {
					return err
				}
			}
		}
		for i, stage := range s.stages {
			failures = errors.Join(failures, b.judgeGrowth(s.name+": "+stage.name, n, summarize(samples[0][i]), summarize(samples[1][i])))
		}
		return failures
	})
}

// play runs the stages once, and adds a sample to each. The last stage leaves the cluster empty.
func (b *bench) play(cp *controlplane.ControlPlane, s scenario, n int, samples [][]sample) error {
	inner, err := b.within("growth", nil)
	if err != nil {
		return err
	}
	release := 0
	run := func(command string) (sample, error) {
		if command == applyCommand {
			if err := inner.writeAll(s.input(n, release)); err != nil {
				return sample{}, err
			}
			release++
		}
		return inner.commands(append([]string{b.kx}, strings.Fields(command)...))(cp.Config())
	}
	for s.unmeasured != nil && release < s.unmeasured(n) {
		if _, err := run(applyCommand); err != nil {
			return err
		}
	}
	for i, stage := range s.stages {
		measured, err := run(stage.command)
		if err != nil {
			return err
		}
		measured.log(count(n) + ", " + stage.name)
		samples[i] = append(samples[i], measured)
	}
	return nil
}
