//go:build unix

package cachedir

import (
	"io/fs"
	"os"
	"syscall"
)

// private reports whether only this user, or root, can write the folder.
func private(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == os.Geteuid()) && info.Mode().Perm()&0o022 == 0
}
