// Package atomicfile writes a file whole or not at all, so that a full disk or a crash never leaves half of one.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Write creates or updates a file of the user's. It follows a link, and an existing file keeps its mode.
func Write(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o666)
	existing, statErr := os.Stat(path)
	if statErr == nil {
		mode = existing.Mode().Perm()
	}
	return replace(path, data, mode, func(file *os.File) error {
		if statErr == nil { // the umask may have taken bits away
			return errors.Join(file.Chmod(mode), file.Sync())
		}
		return file.Sync()
	})
}

// Replace puts a new file with the given mode in the place of whatever is at path, a link included. It is for files that
// kx can make again, so it does not wait for the disk.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return replace(path, data, mode, func(*os.File) error { return nil })
}

func replace(path string, data []byte, mode fs.FileMode, finish func(*os.File) error) error {
	// The name is hidden, so that a source which reads the folder passes over it.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".kx-new-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return named(path, err)
	}
	_, err = file.Write(data)
	if err == nil {
		err = finish(file)
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		// Windows refuses while another program, such as a virus scanner, has either file open. robustio retries briefly.
		err = robustio.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error is the one to report
		return named(path, err)
	}
	return nil
}

// named makes an error speak of the file that was asked for, and not of the temporary one.
func named(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
