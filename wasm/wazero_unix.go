//go:build unix

package wasm

import (
	"context"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// mapping is a linear memory outside Go's heap. It grows without a copy and goes back to the system at once, so the
// process's real use of memory stays near the limit.
type mapping []byte

func (m mapping) Reallocate(size uint64) []byte {
	if size > uint64(len(m)) {
		return nil
	}
	return m[:size:size]
}

// Free does nothing, since wazero skips it on some failures. withLinearMemory's caller unmaps.
func (mapping) Free() {}

func withLinearMemory(ctx context.Context, size int64) (_ context.Context, release func()) {
	pages, err := unix.Mmap(-1, 0, int(min(size, maxLinearMemory)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return ctx, func() {} // Go's heap will do.
	}
	preferHugePages(pages)
	allocate := func(_, _ uint64) experimental.LinearMemory { return mapping(pages) }
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(allocate)), func() { _ = unix.Munmap(pages) }
}
