package wasm

import "golang.org/x/sys/unix"

// preferHugePages spares a new instance a page fault for each 4 KiB that it touches. It is only advice.
func preferHugePages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_HUGEPAGE) }
