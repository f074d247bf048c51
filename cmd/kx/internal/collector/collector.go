// Package collector paces the garbage collector of the program that imports it, unless GOGC is set.
//
// By default Go lets the heap double between collections. A small heap is then collected too often, and a large one of kx's,
// which is mostly text and so cheap to collect, too seldom.
package collector

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap doubles as long as that adds an amount within these bounds. It may always grow by a quarter.
	leastGrowth, mostGrowth = 32 << 20, 64 << 20
	// firstGoal is the size at which Go first collects, at 100 percent.
	firstGoal = 4 << 20
)

// This cannot wait for main, since the libraries fill the first goal several times while they set themselves up.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent(0))
		go follow(percent(0))
	}
}

// follow asks for the heap's size in turns, since a cleanup hears of a collection too late.
func follow(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		metrics.Read(live)
		if wanted := percent(live[0].Value.Uint64()); wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}

func percent(live uint64) int {
	return int(100 * max(leastGrowth, min(live, mostGrowth), live/4) / max(live, firstGoal))
}
