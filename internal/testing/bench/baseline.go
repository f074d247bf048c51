package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// slowest is how much longer than the baseline a run may take.
const slowest = 1.1

// baseline is an earlier kx. It repeats each run of kx right after it, so that both meet the machine in the same state.
type baseline struct {
	binary string
	// active says that commands run it in the place of kx, and wanted that one has run kx since the last repetition.
	active, wanted bool
}

// swap returns the command to run.
func (e *baseline) swap(command []string, kx string) []string {
	at := slices.Index(command, kx)
	if at < 0 || e.binary == "" {
		return command
	}
	if !e.active {
		e.wanted = true
		return command
	}
	return slices.Replace(slices.Clone(command), at, at+1, e.binary)
}

// repeat adds the baseline's time for the work that a contender has just done. Work that it cannot do has none.
func (e *baseline) repeat(c contender, times *[]time.Duration) {
	if !e.wanted {
		return
	}
	e.active, e.wanted = true, false
	defer func() { e.active = false }()
	s, err := c.run()
	if err != nil {
		fmt.Fprintf(os.Stderr, "  the baseline failed: %.200v\n", err)
		return
	}
	s.log("the baseline")
	*times = append(*times, s.wall)
}

// besideBaseline reports a figure of the current row.
func (b *bench) besideBaseline(f figure, times []time.Duration) {
	if len(times) < b.runs {
		return
	}
	earlier := median(times).Seconds()
	ratio := fmt.Sprintf("%.2f×", f.wall.Seconds()/earlier)
	if f.wall.Seconds() > slowest*earlier {
		ratio += ", slower"
	}
	b.report.baseline = append(b.report.baseline, []string{b.row, f.name, fmt.Sprintf("%.3g s", f.wall.Seconds()), fmt.Sprintf("%.3g s", earlier), ratio})
}
