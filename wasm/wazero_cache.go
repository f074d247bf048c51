package wasm

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tetratelabs/wazero"

	"github.com/kx-engine/kx/wasm/internal/meter"
)

// Even with its machine code cached, wazero validates and hashes every function of a module at each load, which for a
// Go guest is most of a small run. So an entry keeps a hollow copy of the module, whose functions are empty, and the
// real machine code under the name that wazero looks up for that copy.
const (
	hollowFile = "hollow.wasm"
	sealFile   = "seal"
	// sealMargin is how much the seal covers at each end of the machine code's file, beside the table of functions.
	sealMargin = 256
)

// saveHollow follows a compilation into the entry. If it fails there is no seal, and the next load compiles again.
func saveHollow(hollow []byte, info meter.Info, entry cacheEntry) {
	compiled := machineCode(entry)
	if len(compiled) != 1 {
		return
	}
	// Compiling the hollow copy is the way to learn its name.
	w, err := newWazeroProgram(wazero.NewRuntimeConfig(), hollow, info, entry)
	if err != nil {
		return
	}
	w.close()
	for _, path := range machineCode(entry) {
		if path != compiled[0] && os.Rename(compiled[0], path) != nil {
			return
		}
	}
	if _, seal, err := sealOf(entry, info); err == nil {
		entry.write(hollowFile, hollow)
		entry.write(sealFile, seal)
	}
}

func (wazeroBackend) restore(entry cacheEntry, info meter.Info) (program, error) {
	hollow, hollowErr := entry.read(hollowFile)
	want, wantErr := entry.read(sealFile)
	before, seal, err := sealOf(entry, info)
	if errors.Join(hollowErr, wantErr, err) != nil || !bytes.Equal(seal, want) {
		return nil, errDamaged
	}
	// The interpreter, which wazero otherwise may fall back on, would run the empty functions.
	w, err := newWazeroProgram(wazero.NewRuntimeConfigCompiler(), hollow, info, entry)
	if err != nil {
		return nil, err
	}
	// A new file means that wazero missed, being of another version or on another processor, and compiled them.
	after, _, err := sealOf(entry, info)
	if err != nil || !os.SameFile(before, after) || !before.ModTime().Equal(after.ModTime()) {
		w.close()
		return nil, errDamaged
	}
	return w, nil
}

// machineCode lists the files that wazero has written into an entry.
func machineCode(entry cacheEntry) []string {
	if entry == noCache {
		return nil
	}
	paths, _ := fs.Glob(os.DirFS(string(entry)), "wazero-*/*")
	for i, path := range paths {
		paths[i] = entry.path(filepath.FromSlash(path))
	}
	return paths
}

// sealOf sums up the entry's one file of machine code. wazero's own checksum covers the code, but neither the table of
// functions before it nor the few bytes after it.
func sealOf(entry cacheEntry, info meter.Info) (fs.FileInfo, []byte, error) {
	paths := machineCode(entry)
	if len(paths) != 1 {
		return nil, nil, errDamaged
	}
	file, err := os.Open(paths[0])
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	head := io.NewSectionReader(file, 0, sealMargin+8*int64(info.Functions))
	tail := io.NewSectionReader(file, max(stat.Size()-sealMargin, 0), sealMargin)
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.MultiReader(head, tail))
	return stat, fmt.Append(nil, stat.Size(), sum.Sum32()), err
}
