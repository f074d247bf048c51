package wasm

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/cachedir"
	"github.com/kx-engine/kx/wasm/internal/meter"
)

// maxCacheSize bounds the compiled code on disk.
const maxCacheSize = 512 << 20

const infoFile = "info"

var errDamaged = errors.New("damaged cache entry")

// cacheEntry is the folder of one module, as compiled by one runtime. The cache only ever saves time: each failure
// to read or write it ends in compiling afresh.
type cacheEntry string

const noCache cacheEntry = ""

// cacheKey covers the module as given, so that a hit needs neither decompression nor metering.
func cacheKey(runtimeName string, module []byte) string {
	hash := sha256.New()
	sources, _ := fs.Glob(meter.Source, "*")
	for _, name := range sources {
		source, _ := meter.Source.ReadFile(name)
		hash.Write(source)
	}
	hash.Write(module)
	return runtimeName + "-" + runtime.GOARCH + "-" + hex.EncodeToString(hash.Sum(nil))
}

func openEntry(root, key string) cacheEntry {
	dir := cachedir.Open(root, "compiled")
	if dir == "" {
		return noCache
	}
	return cacheEntry(filepath.Join(dir, key))
}

func (e cacheEntry) path(name string) string { return filepath.Join(string(e), name) }

func (e cacheEntry) info() (info meter.Info, ok bool) {
	data, err := e.read(infoFile)
	if err != nil || json.Unmarshal(data, &info) != nil {
		return info, false
	}
	cachedir.Touch(string(e))
	return info, true
}

// draft returns a folder in which to build the entry apart from other processes, or noCache.
func (e cacheEntry) draft() cacheEntry {
	if e == noCache {
		return noCache
	}
	dir, err := os.MkdirTemp(filepath.Dir(string(e)), "draft-")
	if err != nil {
		return noCache
	}
	return cacheEntry(dir)
}

func (e cacheEntry) remove() {
	if e != noCache {
		_ = os.RemoveAll(string(e))
	}
}

// commit replaces the entry with a draft.
func (e cacheEntry) commit(draft cacheEntry, info meter.Info) {
	if data, err := json.Marshal(info); err == nil && draft != noCache {
		draft.write(infoFile, data)
		e.remove()
		_ = os.Rename(string(draft), string(e)) // It fails if another process was quicker.
		cachedir.Trim(filepath.Dir(string(e)), maxCacheSize)
	}
}

// write saves data with a checksum.
func (e cacheEntry) write(name string, data []byte) {
	if e != noCache {
		_ = atomicfile.Replace(e.path(name), binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0o600)
	}
}

func (e cacheEntry) read(name string) ([]byte, error) {
	if e == noCache {
		return nil, fs.ErrNotExist
	}
	data, err := os.ReadFile(e.path(name))
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errDamaged
	}
	return data[:end], nil
}
