package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"
)

// slowest is how much longer than the baseline a run may take.
const slowest = 1.1

// baseline is an earlier kx. It repeats each run of kx, in turns right after it and right before it, since the second of two like
// runs finds the machine warmer.
type baseline struct {
	binary string
	// active says that commands run it in the place of kx, and sawKx that one has run kx.
	active, sawKx bool
}

// swap returns the command to run.
func (e *baseline) swap(command []string, kx string) []string {
	at := slices.Index(command, kx)
	if at < 0 || e.binary == "" {
		return command
	}
	if !e.active {
		e.sawKx = true
		return command
	}
	return slices.Replace(slices.Clone(command), at, at+1, e.binary)
}

// around runs a contender, and adds the baseline's time for the same work. Work without kx has none, nor has work that the
// baseline cannot do.
func (e *baseline) around(c contender, round int, times *[]time.Duration) (sample, error) {
	goesOn := round == len(*times)
	if goesOn && round%2 == 1 {
		e.repeat(c, times)
	}
	e.sawKx = false
	s, err := c.run()
	if err == nil && e.sawKx && goesOn && round%2 == 0 {
		e.repeat(c, times)
	}
	return s, err
}

func (e *baseline) repeat(c contender, times *[]time.Duration) {
	e.active = true
	defer func() { e.active = false }()
	s, err := c.run()
	if err != nil {
		fmt.Fprintf(os.Stderr, "  the baseline failed: %.200v\n", err)
		return
	}
	s.log(c.name + ", baseline")
	*times = append(*times, s.wall)
}

// besideBaseline compares the fastest runs, which the machine's other work has touched least.
func (b *bench) besideBaseline(name string, samples []sample, times []time.Duration) {
	if len(times) < b.runs {
		return
	}
	ours := slices.MinFunc(samples, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) }).wall.Seconds()
	earlier := slices.Min(times).Seconds()
	ratio := fmt.Sprintf("%.2f×", ours/earlier)
	if ours > slowest*earlier {
		ratio += ", slower"
	}
	b.report.baseline = append(b.report.baseline, []string{b.row, name, fmt.Sprintf("%.3g s", ours), fmt.Sprintf("%.3g s", earlier), ratio})
}
