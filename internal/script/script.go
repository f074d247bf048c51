// Package script packs a transform in Starlark, JavaScript, TypeScript or Python with the files that it imports, for
// its language's interpreter to run in the sandbox.
package script

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/transforms/javascript"
	"github.com/kx-engine/kx/transforms/python"
	"github.com/kx-engine/kx/transforms/starlark"
)

// The exit statuses of an interpreter.
const (
	// FailedToLoad means that the script's top level failed. The reason is on stderr.
	FailedToLoad = 1
	// WantsAll turns down the each protocol, because the script defines transform_all. It must then be run again with
	// a ResourceList.
	WantsAll = 3
	// KeepsState turns down a share of the objects, because the result may depend on the earlier ones.
	KeepsState = 4
)

// Language is a language whose interpreter is built into kx.
type Language struct {
	Name string
	// Interpreter returns the guest that runs it.
	Interpreter func() []byte
	// AllowsState says that a script can keep state between objects. One that does must see them all in one instance.
	AllowsState bool

	extensions []string
	// gather fills in the program's files, given the main file's text.
	gather func(ctx context.Context, p *Program, project *Folder, source string) error
}

var languages = []*Language{
	{"Starlark", starlark.Module, false, []string{".star"}, gatherStarlark},
	{"JavaScript", javascript.Module, true, []string{".js", ".mjs", ".cjs", ".ts", ".mts"}, gatherJavaScript},
	{"Python", python.Module, true, []string{".py"}, gatherPython},
}

// LanguageOf goes by a file's extension. It returns nil for a file that is no script.
func LanguageOf(file string) *Language {
	for _, language := range languages {
		if slices.Contains(language.extensions, strings.ToLower(filepath.Ext(file))) {
			return language
		}
	}
	return nil
}

var functionSuffix = regexp.MustCompile(`^(.+):([\pL_$][\pL\d_$]*)$`)

// Split reads FILE:FUNCTION. For anything else it returns use as it is, and no function.
func Split(use string) (file, function string) {
	if parts := functionSuffix.FindStringSubmatch(use); parts != nil && LanguageOf(parts[1]) != nil {
		return parts[1], parts[2]
	}
	return use, ""
}

// Program is a script with all that it imports. Its names are relative to the project's folder, with forward slashes.
type Program struct {
	Main string `json:"main"`
	// Function is the one to call, or "" for transform or transform_all.
	Function string            `json:"function,omitempty"`
	Files    map[string]string `json:"files"`
	// Paths are the folders in which Python looks for modules.
	Paths []string `json:"paths,omitempty"`
	// SourceMap leads from a JavaScript bundle back to the files that it was made of.
	SourceMap json.RawMessage `json:"sourceMap,omitempty"`
	// Bundled names the files that a JavaScript bundle was made of. It is not published.
	Bundled []string `json:"bundled,omitempty"`
	// Folder is what Starlark's messages put before a file's name.
	Folder string `json:"-"`
}

// Pack gathers what a script imports, from the project's folder. An empty folder means the working directory. A script
// outside that folder is a project of its own, in the folder where it stands.
func Pack(ctx context.Context, folder, file, function string, source []byte) (*Program, error) {
	language := LanguageOf(file)
	if language == nil {
		return nil, fmt.Errorf("%s is not a script", file)
	}
	main, inside := relative(folder, file)
	if !inside {
		folder, main = filepath.Dir(file), filepath.Base(file)
	}
	project, err := OpenFolder(folder, file)
	if err != nil {
		return nil, err
	}
	p := &Program{Main: main, Function: function, Files: map[string]string{}}
	p.Folder, _ = strings.CutSuffix(file, filepath.FromSlash(main))
	if p.Folder == file {
		p.Folder = ""
	}
	text, err := project.admit(main, source)
	if err != nil {
		return nil, err
	}
	return p, language.gather(ctx, p, project, text)
}

// FromAddress returns what was fetched from an address as a module. A script's source is packed, as if it were published
// with nothing to import.
func FromAddress(ctx context.Context, address string, content []byte) ([]byte, error) {
	name := path.Base(address)
	if LanguageOf(name) == nil || strings.HasPrefix(address, "oci://") || bytes.HasPrefix(content, []byte(moduleStart[:4])) {
		return content, nil
	}
	empty, err := os.MkdirTemp("", "kx-script-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	p, err := Pack(ctx, empty, filepath.Join(empty, name), "", content)
	if err != nil {
		text := strings.ReplaceAll(err.Error(), empty+string(filepath.Separator), "")
		return nil, fmt.Errorf("%s (a script at an address stands alone; one that imports files must be published with kx push)", text)
	}
	return p.Encode()
}

// Language returns the language that the program is written in.
func (p *Program) Language() *Language { return LanguageOf(p.Main) }

// Config returns what the interpreter takes as its config, under either protocol. The step's settings are JSON. shared says
// that the objects are shared out among several instances.
func (p *Program) Config(settings []byte, shared bool) ([]byte, error) {
	code := *p
	code.SourceMap, code.Bundled = nil, nil
	return json.Marshal(struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Program
		Prefix string          `json:"folder,omitempty"`
		Config json.RawMessage `json:"config"`
		Shared bool            `json:"shared,omitempty"`
	}{"kx/v1", "Script", code, p.Folder, settings, shared})
}

// A packed program is a WebAssembly module with one custom section and no code, so registries and caches treat it as
// they treat any module.
const (
	moduleStart = "\x00asm\x01\x00\x00\x00" + "\x00"
	sectionName = "\x0c" + "kx-script-v1"
)

// Encode returns the program as one file, to publish.
func (p *Program) Encode() ([]byte, error) {
	published := *p
	published.Bundled = nil
	text, err := json.Marshal(published)
	size := binary.AppendUvarint(nil, uint64(len(sectionName)+len(text)))
	return slices.Concat([]byte(moduleStart), size, []byte(sectionName), text), err
}

// Decode reads what Encode wrote. It returns nil for any other module.
func Decode(module []byte) (*Program, error) {
	rest, isModule := bytes.CutPrefix(module, []byte(moduleStart))
	size, n := binary.Uvarint(rest)
	rest = rest[max(n, 0):]
	text, isScript := bytes.CutPrefix(rest[:min(size, uint64(len(rest)))], []byte(sectionName))
	if !isModule || !isScript {
		return nil, nil
	}
	if len(text) > 2*maxTotalSize {
		return nil, fmt.Errorf("the published script is larger than %d MiB", 2*maxTotalSize>>20)
	}
	var p Program
	if err := json.Unmarshal(text, &p); err != nil {
		return nil, fmt.Errorf("the published script is damaged: %w", err)
	}
	if p.Language() == nil {
		return nil, fmt.Errorf("the published script is %.80q, in a language that this version of kx does not run", p.Main)
	}
	return &p, nil
}
