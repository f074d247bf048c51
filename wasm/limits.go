package wasm

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// The limits that a zero field of Limits stands for.
const (
	DefaultTimeout = 30 * time.Second
	DefaultMemory  = 512 << 20
	DefaultOutput  = 256 << 20
)

const (
	// maxStderr is how much of stderr is kept.
	maxStderr = 64 << 10
	// maxLinearMemory is the most that one instance can address: a page short of 4 GiB, so that its size fits 32 bits.
	maxLinearMemory = 1<<32 - 1<<16
)

// Limits bound one call of Run or RunEach, over all the instances that it starts. Zero means the default.
type Limits struct {
	Timeout time.Duration // real time; also bounds the sum of an instance's sleeps, which take none
	Memory  int64         // bytes of linear memory and tables
	Output  int64         // bytes written to stdout and stderr
}

func (l Limits) withDefaults() (Limits, error) {
	if l.Timeout < 0 || l.Memory < 0 || l.Output < 0 {
		return l, errors.New("a limit on time, memory or output cannot be negative")
	}
	return Limits{cmp.Or(l.Timeout, DefaultTimeout), cmp.Or(l.Memory, DefaultMemory), cmp.Or(l.Output, DefaultOutput)}, nil
}

// budget is a number of bytes that instances draw on together.
type budget struct {
	limit int64
	used  atomic.Int64
}

func (b *budget) take(n int64) bool {
	for {
		used := b.used.Load()
		if n > b.limit-used {
			return false
		}
		if b.used.CompareAndSwap(used, used+n) {
			return true
		}
	}
}

func (b *budget) give(n int64) { b.used.Add(-n) }

// quantity writes a size as the flags take it.
func quantity(bytes int64) string {
	unit := ""
	for _, larger := range []string{"Ki", "Mi", "Gi"} {
		if bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	if unit == "" {
		unit = " bytes"
	}
	return fmt.Sprint(bytes, unit)
}
