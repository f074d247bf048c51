package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/glob"
)

// listPath expands a file, a directory or a glob, or stands for standard input.
func listPath(ctx context.Context, s project.Source, o Options) ([]file, error) {
	path, sha256 := s.Path, s.SHA256
	if path == "-" {
		return []file{{name: Stdin, read: pinned(sha256, func() ([]byte, error) { return ReadStream(ctx, o.Stdin) })}}, nil
	}
	roots := []string{path}
	if _, err := os.Stat(path); err != nil {
		roots = glob.Files(path)
		if len(roots) == 0 || roots[0] == path { // a link that leads nowhere
			return nil, fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
		}
	}
	var paths []string
	for _, root := range roots {
		info, err := os.Stat(root)
		if err != nil || !info.IsDir() {
			paths = append(paths, root)
		} else if paths, err = walk(paths, root, []fs.FileInfo{info}); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	if sha256 != "" && paths[0] != path {
		return nil, fmt.Errorf("sha256 pins one file, and %s is not one", path)
	}
	files := make([]file, len(paths))
	for i, name := range paths {
		if err := s.Boundary.Check(name); err != nil {
			return nil, err
		}
		read := func() ([]byte, error) { return readRegularFile(name) }
		if name == path { // one that was asked for by name may be a pipe, as in -f <(command)
			read = func() ([]byte, error) { return abandonable(ctx, func() ([]byte, error) { return ReadFile(name) }) }
		}
		files[i] = file{name: name, read: pinned(sha256, read)}
	}
	return files, nil
}

// walk follows symbolic links, except one back to a directory that it is in.
func walk(paths []string, dir string, parents []fs.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", dir, withoutPath(err))
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		var info fs.FileInfo
		if !entry.Type().IsRegular() {
			// It may have led to a folder of manifests, whose objects would then be pruned.
			if info, err = os.Stat(path); err != nil {
				target, _ := os.Readlink(path)
				return nil, fmt.Errorf("cannot read %s: %w; it is a link to %s, so restore that or remove the link", path, withoutPath(err), target)
			}
		}
		switch {
		case info == nil || !info.IsDir():
			if IsManifestName(path) {
				paths = append(paths, path)
			}
		case !slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			if paths, err = walk(paths, path, append(parents, info)); err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

// IsManifestName reports whether a source reads a file of that name in its folder.
func IsManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// readRegularFile refuses a pipe or a device, which might never end.
func readRegularFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is a pipe, a socket or a device, not a file; move it away")
	}
	return ReadFile(path)
}

// ReadFile is os.ReadFile with the size limit.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return readLimited(f, info.Size())
}

// ReadStream reads standard input, and gives up when ctx ends even if the stream never does.
func ReadStream(ctx context.Context, stream io.Reader) ([]byte, error) {
	if stream == nil {
		return nil, errors.New("there is no standard input to read")
	}
	return abandonable(ctx, func() ([]byte, error) { return readLimited(stream, 0) })
}

// abandonable runs work that takes no context, and leaves it behind when ctx ends.
func abandonable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; split it", MaxSize>>20)

func readLimited(r io.Reader, expected int64) ([]byte, error) {
	if expected > MaxSize {
		return nil, errTooLarge
	}
	var data []byte
	var err error
	r = io.LimitReader(r, MaxSize+1)
	if expected > 0 {
		buffer := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
		_, err = buffer.ReadFrom(r)
		data = buffer.Bytes()
	} else {
		data, err = io.ReadAll(r)
	}
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	return data, err
}

// withoutPath drops the operation and path from an error whose message names the file already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
