package fetch

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/cachedir"
)

const maxCacheSize = 512 << 20

// cache is a folder of content by hash, and of the hashes that names last stood for. It is "" where there is none.
// A failure to read or write it only costs a download.
type cache string

func (f *Fetcher) cache(kind Kind) cache {
	if kind == KindModule {
		return cache(cachedir.Open(f.CacheDir, "modules"))
	}
	return cache(cachedir.Open(f.CacheDir, "sources"))
}

func (c cache) content(hash string) ([]byte, bool) {
	if !isSum(hash) {
		return nil, false
	}
	data := c.read(hash)
	return data, len(data) > 0 && sum(data) == hash
}

func (c cache) put(hash string, data []byte) {
	if _, cached := c.content(hash); !cached && c != "" {
		c.write(hash, data)
		cachedir.Trim(string(c), maxCacheSize)
	}
}

func (c cache) lastSeen(name string) (Content, bool) {
	hash, version, _ := strings.Cut(string(c.read(refFile(name))), " ")
	data, ok := c.content(hash)
	return Content{data, version}, ok
}

func (c cache) putLastSeen(name, hash, version string) {
	c.write(refFile(name), []byte(hash+" "+version))
}

func refFile(name string) string { return "ref-" + sum([]byte(name)) }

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
		_ = atomicfile.Replace(filepath.Join(string(c), name), data, 0o600)
	}
}
