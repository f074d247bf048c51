package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest/outdir"
)

// extensions end the names of vendored files. None is a manifest's, so that a source such as "path: ." passes them over.
var extensions = map[Kind]string{KindURL: ".txt", KindChart: ".tgz", KindGit: ".tar", KindModule: ".wasm", KindProject: ".tar"}

// vendorName is the name of an entry's copy in the vendor folder.
func (e Entry) vendorName() string {
	address, _, _ := strings.Cut(e.Address, "?")
	name, _, _ := strings.Cut(path.Base(address), "@")
	version := ""
	if e.Kind == KindChart && !strings.Contains(e.Version, ":") {
		version = e.Version
	}
	return outdir.Name("-"+e.SHA256[:12]+extensions[e.Kind], string(e.Kind), strings.TrimSuffix(name, extensions[e.Kind]), version)
}

// vendored returns the copy of a locked entry, if the project has one.
func (f *Fetcher) vendored(e Entry) (data []byte, found bool, _ error) {
	if e.SHA256 == "" || f.VendorDir == "" {
		return nil, false, nil
	}
	file := filepath.Join(f.VendorDir, e.vendorName())
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err == nil && sum(data) != e.SHA256 {
		return nil, false, fmt.Errorf("its copy %s has been changed, and no longer matches %s; delete the copy and run kx vendor", file, f.Lock.Path)
	}
	return data, err == nil, err
}

// ReadVendored returns the copy of an entry that dir has, if it is intact.
func ReadVendored(dir string, e Entry) ([]byte, bool) {
	data, err := os.ReadFile(filepath.Join(dir, e.vendorName()))
	return data, err == nil && sum(data) == e.SHA256
}

// VendorCurrent reports whether dir holds what WriteVendor would write.
func VendorCurrent(dir string, contents map[Entry][]byte) bool {
	return outdir.Current(dir, vendorFiles(contents))
}

// WriteVendor makes dir hold a copy of each entry, and removes the copies that are no longer needed.
func WriteVendor(dir string, contents map[Entry][]byte) error {
	return outdir.Write(dir, vendorFiles(contents))
}

func vendorFiles(contents map[Entry][]byte) []outdir.File {
	// Git must not convert line ends, or the copies would no longer match their hashes.
	files := []outdir.File{{Name: ".gitattributes", Content: []byte("* -text\n")}}
	written := map[string]bool{}
	for entry, data := range contents {
		if name := entry.vendorName(); !written[name] {
			written[name] = true
			files = append(files, outdir.File{Name: name, Content: data})
		}
	}
	return files
}
