// Package scaffold writes and builds transform projects.
package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/script"
)

// Module is the file that a project builds.
const Module = "transform.wasm"

// Language is a language that projects can be written in.
type Language struct {
	Name string
	// Source is the file that holds the transform, with forward slashes.
	Source string
	// Tool is the program that builds it; "" if there is nothing to build.
	Tool string

	marker  string // a file by which to know such a project
	install string // where to get the tool
	ignored string // for .gitignore
	// sdk says which files of sdk.Source to copy, and how the example's mention of them must change.
	sdkFrom, sdkInRepository, sdkInProject string
}

// Languages lists every language, in the order in which Detect tries them.
var Languages = []Language{
	{Name: "starlark", Source: "transform.star", marker: "transform.star"},
	{Name: "python", Source: "transform.py", marker: "transform.py", ignored: "/.venv/\n"},
	{Name: "typescript", Source: "transform.ts", marker: "transform.ts", ignored: "/node_modules/\n"},
	{Name: "javascript", Source: "transform.js", marker: "transform.js", ignored: "/node_modules/\n"},
	{
		Name: "go", Source: "main.go", Tool: "go", marker: "main.go", install: "https://go.dev/dl/",
		sdkFrom: ".", sdkInRepository: "github.com/kx-engine/kx/wasm/sdk", sdkInProject: "transform/sdk",
	},
	{
		Name: "rust", Source: "src/lib.rs", Tool: "cargo", marker: "Cargo.toml", ignored: "/target/\n",
		install: "https://rustup.rs, then run 'rustup target add " + rustTarget + "'",
		sdkFrom: "rust", sdkInRepository: "../../../wasm/sdk/rust", sdkInProject: "sdk",
	},
	{Name: "c", Source: "main.c", Tool: "zig", marker: "main.c", install: "https://ziglang.org/download/ (it compiles C too)"},
	{Name: "zig", Source: "main.zig", Tool: "zig", marker: "main.zig", install: "https://ziglang.org/download/ (version 0.15)"},
	{
		Name: "assemblyscript", Source: "assembly/index.ts", Tool: "npm", marker: "asconfig.json",
		install: "https://nodejs.org", ignored: "/node_modules/\n",
	},
}

// Names returns the names of the languages.
func Names() (names []string) {
	for _, language := range Languages {
		names = append(names, language.Name)
	}
	return names
}

// Find returns the language of that name.
func Find(name string) (Language, error) {
	i := slices.Index(Names(), strings.ToLower(name))
	if i < 0 {
		return Language{}, fmt.Errorf("unknown language %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	return Languages[i], nil
}

// Detect returns the language of the project in dir. A folder with only a built module has one with no name or tool.
func Detect(dir string) (Language, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return Language{}, err
	}
	var markers []string
	for _, language := range append(slices.Clone(Languages), Language{marker: Module}) {
		if exists(filepath.Join(dir, language.marker)) {
			return language, nil
		}
		markers = append(markers, language.marker)
	}
	return Language{}, fmt.Errorf("%s holds no transform: expected one of %s; 'kx new' starts a project", dir, strings.Join(markers, ", "))
}

// Step returns the file of a project that a step uses.
func (l Language) Step(dir string) string {
	if script.LanguageOf(l.marker) != nil {
		return filepath.Join(dir, l.Source)
	}
	return filepath.Join(dir, Module)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
