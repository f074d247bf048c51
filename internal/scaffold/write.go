package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/examples/transforms"
	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/wasm/sdk"
)

// Write starts a project in dir, which must be new or hold only hidden files, such as .git.
func (l Language) Write(dir string, types Types) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("%s is not empty: choose a new folder", dir)
		}
	}
	files, err := l.files(types)
	if err != nil {
		return err
	}
	for name, text := range files {
		target := filepath.Join(dir, filepath.FromSlash(name))
		if exists(target) { // The user's own .gitignore.
			continue
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := atomicfile.Write(target, []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

func (l Language) files(types Types) (map[string]string, error) {
	files := map[string]string{"README.md": l.readme()}
	maps.Copy(files, types.files(l.Name))
	if l.Tool != "" {
		files[".gitignore"] = "/" + Module + "\n" + l.ignored
	} else if l.ignored != "" {
		files[".gitignore"] = l.ignored
	}
	if l.Name == "go" {
		files["go.mod"] = "module transform\n\ngo 1.24\n"
	}
	err := eachFile(transforms.Source, l.Name, func(name, text string) { files[name] = l.Localize(text) })
	if typed := typedExamples[l.Source]; typed != nil {
		files[l.Source] = typed.Replace(files[l.Source])
	}
	if err != nil || l.sdkFrom == "" {
		return files, err
	}
	return files, eachFile(sdk.Source, l.sdkFrom, func(name, text string) {
		if !strings.HasPrefix(name, "rust/") {
			files[path.Join("sdk", name)] = text
		}
	})
}

// Localize points source text from this repository at a project's own copy of the SDK.
func (l Language) Localize(text string) string {
	if l.sdkFrom == "" {
		return text
	}
	return strings.ReplaceAll(text, l.sdkInRepository, l.sdkInProject)
}

func eachFile(source fs.FS, dir string, visit func(name, text string)) error {
	return fs.WalkDir(source, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		visit(strings.TrimPrefix(name, dir+"/"), string(data))
		return err
	})
}

func (l Language) readme() string {
	building := ""
	if l.Tool != "" {
		building = fmt.Sprintf(" `kx test` builds it into `%s` with %s.\nGet that from %s.", Module, l.Tool, l.install)
	}
	return fmt.Sprintf(`# A kx transform

The transform is in %s.%s

    kx test .            # run the cases in tests/
    kx test . --update   # accept their present output
    kx render -f MANIFESTS -t ./%s,team=shop

A case is a folder with input.yaml and expected.yaml. It may add config.yaml, the step's settings; files.txt,
the names of its data files; and messages.txt, the warnings and errors to expect.
`, "`"+l.Source+"`", building, l.Step(""))
}
