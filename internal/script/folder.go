package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"
)

// Limits on a script with its imports, and apart from that on a step's data files.
const (
	maxTotalSize = 16 << 20
	maxFiles     = 5000
)

var (
	errTooLarge = fmt.Errorf("the step's files come to more than %d MiB, which is the limit", maxTotalSize>>20)
	errTooMany  = fmt.Errorf("the step reads more than %d files, which is the limit", maxFiles)
)

// Folder reads a project's files for one step, up to the limits, and nothing outside the project. It is safe for
// concurrent use.
type Folder struct {
	root string // absolute, with links resolved
	home string // the folder of the step's script within root, which may be a hidden one

	mutex sync.Mutex
	names []string // of the files that were read
	size  int
}

// OpenFolder opens the folder of the project that a script or a module belongs to. It takes "" for the working directory.
func OpenFolder(dir, script string) (*Folder, error) {
	home, _ := relative(cmp.Or(dir, "."), filepath.Dir(script))
	root, err := filepath.Abs(cmp.Or(dir, "."))
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	return &Folder{root: root, home: home}, err
}

// relative returns a file's name within a folder, and whether it is inside. It does not follow links.
func relative(folder, file string) (name string, inside bool) {
	folder, errFolder := filepath.Abs(folder)
	file, errFile := filepath.Abs(file)
	name, err := filepath.Rel(folder, file)
	return filepath.ToSlash(name), errors.Join(errFolder, errFile, err) == nil && filepath.IsLocal(name)
}

func (f *Folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.root, filepath.FromSlash(name))
}

// resolve follows links, and refuses a name that leads out of the folder.
func (f *Folder) resolve(name string) (path string, _ fs.FileInfo, _ error) {
	path, err := filepath.EvalSymlinks(f.path(name))
	if err == nil {
		within, inside := relative(f.root, path)
		if !inside {
			return "", nil, fmt.Errorf("%s leads outside the project's folder, and a step sees nothing else of the machine: copy it into the project", name)
		}
		if hidden := f.hiddenFolderOf(within); hidden != "" {
			return "", nil, fmt.Errorf("%s leads into the hidden folder %s, and such folders often hold credentials: copy it out of there", name, hidden)
		}
		info, err := os.Stat(path)
		return path, info, err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return "", nil, fmt.Errorf("%s: %w", name, err)
}

// hiddenFolderOf returns the hidden folder, such as .git, that a name lies in. It passes over those that hold packages
// or the script itself.
func (f *Folder) hiddenFolderOf(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts[:len(parts)-1] {
		folder := strings.Join(parts[:i+1], "/")
		switch {
		case part == ".venv" || part == "node_modules":
			return ""
		case strings.HasPrefix(part, ".") && !strings.HasPrefix(f.home+"/", folder+"/"):
			return folder
		}
	}
	return ""
}

// Read returns a file's bytes.
func (f *Folder) Read(name string) ([]byte, error) {
	path, info, err := f.resolve(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	if err := f.charge(name, info.Size()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// ReadText is Read for a file that must be text.
func (f *Folder) ReadText(name string) (string, error) {
	content, err := f.Read(name)
	if err != nil {
		return "", err
	}
	return asText(name, content)
}

// admit is ReadText for a file that has been read already.
func (f *Folder) admit(name string, content []byte) (string, error) {
	if err := f.charge(name, int64(len(content))); err != nil {
		return "", err
	}
	return asText(name, content)
}

func (f *Folder) charge(name string, size int64) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if size > int64(maxTotalSize-f.size) {
		return fmt.Errorf("with %s, %w", name, errTooLarge)
	}
	if len(f.names) == maxFiles {
		return fmt.Errorf("with %s, %w", name, errTooMany)
	}
	f.names, f.size = append(f.names, name), f.size+int(size)
	return nil
}

func asText(name string, content []byte) (string, error) {
	if !utf8.Valid(content) {
		return "", fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", name)
	}
	return string(bytes.TrimPrefix(content, []byte("\uFEFF"))), nil
}
