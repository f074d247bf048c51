// Package collector paces the garbage collector of the program that imports it, unless GOGC is set.
//
// By default Go lets the heap double between collections. But most of a large heap of kx's is text, which costs a
// collection nothing. So here the heap grows only by as much as a collection has to scan.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastGrowth spares a short run its collections.
	leastGrowth = 32 << 20
	// firstGoal is the size at which Go first collects, at 100 percent.
	firstGoal = 4 << 20
)

// This cannot wait for main, since the libraries fill the first goal several times while they set themselves up.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(percent(0, 0))
	}
}

// pace sets the percentage, and has the next collection set it anew.
func pace(growth int) {
	debug.SetGCPercent(growth)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		pace(percent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	}, struct{}{})
}

func percent(live, scanned uint64) int {
	return int(100 * max(leastGrowth, min(scanned, live)) / max(live, firstGoal))
}
