// Package cachedir finds kx's per-user cache and keeps it in bounds.
package cachedir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Open returns the folder called name in the cache at root, creating it if need be. An empty root means
// $KX_CACHE_DIR, or else "kx" in the user's cache folder. The result is "" where there is no folder that only this
// user can write: what kx caches, it later trusts.
func Open(root, name string) string {
	if root == "" {
		root = os.Getenv("KX_CACHE_DIR")
	}
	if root == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		root = filepath.Join(base, "kx")
	}
	dir := filepath.Join(root, name)
	if os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	if info, err := os.Stat(dir); err != nil || !private(info) {
		return ""
	}
	return dir
}

// Touch marks an entry as just used.
func Touch(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // A read-only cache still serves.
}

// Trim removes the least recently used entries of dir until the rest fit in limit bytes.
func Trim(dir string, limit int64) {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos {
		path := filepath.Join(dir, info.Name())
		limit -= size(path)
		if limit < 0 {
			_ = os.RemoveAll(path)
		}
	}
}

func size(root string) (total int64) {
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}
