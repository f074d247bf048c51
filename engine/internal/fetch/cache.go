package fetch

import (
	"os"
	"path/filepath"

	"github.com/kx-engine/kx/internal/cachedir"
)

const maxCacheSize = 512 << 20

// cache is a folder of modules by hash, and of the hashes that references last stood for. It is "" where there is
// none. A failure to read or write it only costs a download.
type cache string

func openCache(root string) cache { return cache(cachedir.Open(root, "modules")) }

func (c cache) module(hash string) ([]byte, bool) {
	if !isSum(hash) {
		return nil, false
	}
	module := c.read(hash)
	return module, len(module) > 0 && sum(module) == hash
}

func (c cache) putModule(module []byte) {
	hash := sum(module)
	if _, cached := c.module(hash); !cached && c != "" {
		c.write(hash, module)
		cachedir.Trim(string(c), maxCacheSize)
	}
}

func (c cache) resolve(ref string) ([]byte, bool) { return c.module(string(c.read(refFile(ref)))) }

func (c cache) putRef(ref, hash string) { c.write(refFile(ref), []byte(hash)) }

func refFile(ref string) string { return "ref-" + sum([]byte(ref)) }

func (c cache) read(name string) []byte {
	if c == "" {
		return nil
	}
	path := filepath.Join(string(c), name)
	cachedir.Touch(path)
	data, _ := os.ReadFile(path)
	return data
}

func (c cache) write(name string, data []byte) {
	if c != "" {
		_ = cachedir.Write(filepath.Join(string(c), name), data)
	}
}
