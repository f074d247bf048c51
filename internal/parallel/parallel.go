// Package parallel shares independent work out among the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls do for every index below n, and returns when all calls have.
func For(n int, do func(i int)) {
	workers := min(n, runtime.GOMAXPROCS(0))
	if workers <= 1 {
		for i := range n {
			do(i)
		}
		return
	}
	// Batches keep tiny tasks from contending for the counter, yet leave enough of them to balance uneven ones.
	batch := max(1, n/(workers*64))
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for {
				start := int(next.Add(int64(batch))) - batch
				if start >= n {
					return
				}
				for i := start; i < min(start+batch, n); i++ {
					do(i)
				}
			}
		})
	}
	group.Wait()
}
