package source

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// EmptyFile is a file that was read and held nothing. A failed export or a bad merge leaves such a file, so what it used
// to give must not be pruned unasked.
type EmptyFile struct {
	Name        string
	HasComments bool
	// IsManifest says that only the file's own objects can be missing. Any other file may change all that its source gives.
	IsManifest bool
}

// NoteIfEmpty reports a file that the whole source depends on, if it holds no value.
func (o Options) NoteIfEmpty(name string, data []byte) {
	if manifest.IsBlank(data) {
		o.reportEmpty(EmptyFile{Name: name, HasComments: hasComments(data)})
	}
}

// NoteIfNoText is NoteIfEmpty for a file of unknown format, in which "#" need not start a comment.
func (o Options) NoteIfNoText(name string, data []byte) {
	if len(bytes.TrimSpace(data)) == 0 {
		o.reportEmpty(EmptyFile{Name: name})
	}
}

func (o Options) reportEmpty(f EmptyFile) {
	if o.OnEmpty != nil {
		o.OnEmpty(f)
	}
}

func hasComments(data []byte) bool { return bytes.ContainsRune(data, '#') }

// NoteEmptyChartFiles reports the empty templates, CRDs and default values in a chart's folder. A packaged chart is left
// alone, since its files cannot have been emptied by accident.
func (o Options) NoteEmptyChartFiles(dir string) {
	files := os.DirFS(dir)
	// Loading the chart reports what cannot be read.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		parts := strings.Split(name, "/")
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || len(parts) == 1 && !slices.Contains([]string{"templates", "crds", "charts"}, name)):
			return fs.SkipDir
		case entry.Name() == "values.yaml" || IsManifestName(name) && (slices.Contains(parts, "templates") || slices.Contains(parts, "crds")):
			path := filepath.Join(dir, name)
			// An action in a comment may still print objects.
			if data, err := readRegularFile(path); err == nil && !bytes.Contains(data, []byte("{{")) {
				o.NoteIfEmpty(path, data)
			}
		}
		return nil
	})
}
