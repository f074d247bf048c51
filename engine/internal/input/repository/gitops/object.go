package gitops

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Object is an object with the way back to the user's lines, which kustomize and Helm do not keep.
type Object struct {
	*manifest.Object
	// Place returns where a field is written.
	Place func(path fieldpath.Path) manifest.Position
	// Files are those that the object may have been made from.
	Files []string
}

// Spec returns the object's spec, or a part of it.
func (o Object) Spec(path ...any) object.JSON { return o.Body().Get("spec").Get(path...) }

// Finding makes a finding on a field. It is placed later, with all the others on the object.
func (o Object) Finding(severity manifest.Severity, rule string, path fieldpath.Path, format string, args ...any) manifest.Finding {
	return o.Object.Finding(severity, rule, path, fmt.Sprintf(format, args...))
}

// Mistake is the error of a field that keeps the controller from delivering anything.
func (o Object) Mistake(path fieldpath.Path, format string, args ...any) error {
	return manifest.Findings{o.Finding(manifest.Error, source.Rule, path, format, args...)}
}

// Below returns a longer path, and leaves the given one as it is.
func Below(path fieldpath.Path, steps ...any) fieldpath.Path { return slices.Concat(path, steps) }

// Entry is one value of a ConfigMap or a Secret.
type Entry struct {
	Text string
	Path fieldpath.Path
	// Sealed says that SOPS has encrypted the value, so that Text is only a stand-in.
	Sealed bool
}

// Entries returns the values of a ConfigMap or a Secret, by their keys.
func Entries(o *manifest.Object) map[string]Entry {
	entries := map[string]Entry{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range o.Body().Get(field).Members() {
			text := value.Text()
			if o.IsSecret() && field == "data" && text != sops.StandIn {
				decoded, _ := base64.StdEncoding.DecodeString(text) // lint reports what is not base64
				text = string(decoded)
			}
			entries[key.Text()] = Entry{Text: text, Path: fieldpath.Path{field, key.Text()}, Sealed: text == sops.StandIn}
		}
	}
	return entries
}

var startsBlock = regexp.MustCompile(`:\s+\|[-+0-9]*\s*(#.*)?$`)

// PlaceInText returns where a field is written of a YAML text that the object holds at path: in the file that a generator
// read the text from, or else in the object's block of text.
func (o Object) PlaceInText(path fieldpath.Path, text string, field fieldpath.Path) manifest.Position {
	for _, file := range o.Files {
		if data, _ := source.ReadFile(file); string(data) == text { // a file that cannot be read is not the one
			return PlaceInFile(file, data, field)
		}
	}
	start, inside := o.Place(path), PlaceInFile("", []byte(text), field)
	data, _ := source.ReadFile(start.File)
	lines := bytes.Split(data, []byte("\n"))
	if start.Line == 0 || inside.Line == 0 || start.Line+inside.Line > len(lines) || !startsBlock.Match(lines[start.Line-1]) {
		return start
	}
	line := lines[start.Line+inside.Line-1]
	return manifest.Position{File: start.File, Line: start.Line + inside.Line, Column: len(line) - len(bytes.TrimLeft(line, " ")) + 1}
}

// PlaceInFile returns where a field stands in the last document of a file that has it.
func PlaceInFile(name string, data []byte, field fieldpath.Path) manifest.Position {
	documents, _ := manifest.File{Name: name}.Documents(data)
	for i, document := range slices.Backward(documents) {
		if i == 0 || document.Value.Get(field...) != nil {
			return document.Locate(field)
		}
	}
	return manifest.Position{File: name}
}

// HasPlaceholder reports whether a text holds a variable that only the cluster can fill in, or a stand-in for a secret.
func HasPlaceholder[T string | object.JSON](text T) bool {
	return bytes.Contains([]byte(text), []byte("${")) || bytes.Contains([]byte(text), []byte(sops.StandIn))
}
