// Package outdir keeps a directory in step with a set of generated files, and touches no others.
package outdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/atomicfile"
)

// ledgerName lists, in the format of sha256sum, the files that kx wrote. It is hidden, so that readers of the
// directory pass over it.
const ledgerName = ".kx-files"

// File is one file to write.
type File struct {
	Name    string
	Content []byte
	Private bool
}

// Name joins parts into a file name that every file system takes, whether or not it tells cases apart. It loses
// detail, so one part must be unique by itself.
func Name(extension string, parts ...string) string {
	const longest = 150
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, strings.ToLower(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "-")))
	return name[:min(len(name), longest)] + extension
}

// Write makes dir hold the files, and removes those that it wrote before and that are no longer among them. If that
// would lose anyone's work, it fails before it changes anything.
func Write(dir string, files []File) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	old, err := readLedger(root)
	if err != nil {
		return err
	}
	next := ledger{}
	for _, file := range files {
		next[file.Name] = []string{digest(file.Content)}
	}
	both := old.union(next)
	present, err := both.survey(root)
	if err != nil {
		return err
	}
	// With both versions on record, the next run can finish one that is interrupted.
	if err := both.write(root, true); err != nil {
		return err
	}
	for _, file := range files {
		if present[file.Name] != next[file.Name][0] {
			if err := replace(root, file); err != nil {
				return err
			}
		}
	}
	for name := range present {
		if next[name] == nil {
			if err := root.Remove(name); err != nil {
				return err
			}
		}
	}
	return next.write(root, slices.ContainsFunc(files, func(f File) bool { return f.Private }))
}

// Current reports whether dir holds the files, and none that Write would remove.
func Current(dir string, files []File) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	old, err := readLedger(root)
	if err != nil {
		return false
	}
	present, err := old.survey(root)
	return err == nil && len(present) == len(files) && !slices.ContainsFunc(files, func(f File) bool { return present[f.Name] != digest(f.Content) })
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func replace(root *os.Root, file File) error {
	mode := fs.FileMode(0o666)
	if file.Private {
		mode = 0o600
	}
	return atomicfile.Replace(filepath.Join(root.Name(), file.Name), file.Content, mode)
}

// ledger maps a file's name to the digests of the contents that kx may have given it.
type ledger map[string][]string

func readLedger(root *os.Root) (ledger, error) {
	data, err := root.ReadFile(ledgerName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := ledger{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) == 2 && !strings.ContainsAny(fields[1], `/\`) {
			l[fields[1]] = append(l[fields[1]], fields[0])
		}
	}
	return l, nil
}

func (l ledger) union(other ledger) ledger {
	both := maps.Clone(l)
	for name, digests := range other {
		both[name] = slices.Concat(both[name], digests)
	}
	return both
}

// survey returns the digest of each listed file that exists, all of which must be kx's own.
func (l ledger) survey(root *os.Root) (map[string]string, error) {
	present := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		content, err := root.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		present[name] = digest(content)
		if !slices.Contains(l[name], present[name]) {
			return nil, fmt.Errorf("%s was edited, or not written by kx, and would be lost; move or delete it", filepath.Join(root.Name(), name))
		}
	}
	return present, nil
}

// write keeps the ledger private if a file is, since a digest lets anyone test guesses at the content.
func (l ledger) write(root *os.Root, private bool) error {
	var content []byte
	for _, name := range slices.Sorted(maps.Keys(l)) {
		for _, sum := range l[name] {
			content = fmt.Appendf(content, "%s  %s\n", sum, name)
		}
	}
	return replace(root, File{Name: ledgerName, Content: content, Private: private})
}
