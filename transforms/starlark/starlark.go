// Package starlark holds the Starlark interpreter that kx runs as a guest in its sandbox.
package starlark

import (
	_ "embed" // For the guest.
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"go.starlark.net/syntax"

	"github.com/kx-engine/kx/transforms/starlark/internal/script"
)

//go:generate go run ../internal/generate

//go:embed guest.wasm.gz
var guest []byte

// maxScriptSize bounds what is parsed outside the sandbox.
const maxScriptSize = 1 << 20

// Module returns the interpreter, gzipped, as wasm.Sandbox.Load takes it. The caller must not change it.
func Module() []byte { return guest }

// Prepare checks a script's syntax and packs it with its config, which is JSON or empty. If each is true, guestConfig
// is the "config" in the header of the each protocol; otherwise it is the functionConfig of a ResourceList.
func Prepare(file string, source, config []byte) (each bool, guestConfig []byte, err error) {
	loads, err := Loads("", file, string(source))
	if err != nil {
		return false, nil, err
	}
	if len(loads) > 0 {
		return false, nil, fmt.Errorf("%s: a script cannot load files unless it runs as a step", loads[0].Place)
	}
	_, entry, err := script.Parse(file, string(source), "")
	if err != nil {
		return false, nil, err
	}
	if len(config) == 0 || string(config) == "null" {
		config = []byte("{}")
	}
	guestConfig, err = json.Marshal(map[string]any{
		"apiVersion": "kx/v1", "kind": "Script", "main": file, "files": map[string]string{file: string(source)}, "config": json.RawMessage(config),
	})
	return entry == script.Each, guestConfig, err
}

// Load is a load statement.
type Load struct {
	// File is what it loads, relative to the project's folder.
	File string
	// Place is where it stands, as FILE:LINE:COLUMN.
	Place string
}

// Loads checks a file's syntax and returns its load statements. The name is relative to the project's folder, and
// messages put the prefix before it.
func Loads(prefix, name, source string) (loads []Load, _ error) {
	if len(source) > maxScriptSize || !utf8.ValidString(source) {
		return nil, fmt.Errorf("%s: a script must be UTF-8 text of at most %d bytes", prefix+name, maxScriptSize)
	}
	tree, err := script.ParseFile(prefix+name, source)
	if err != nil {
		return nil, withHint(err, source)
	}
	for _, statement := range tree.Stmts {
		if load, ok := statement.(*syntax.LoadStmt); ok {
			loads = append(loads, Load{File: script.Loaded(name, load.ModuleName()), Place: load.Load.String()})
		}
	}
	return loads, nil
}

// CheckFunction fails unless a script that has passed Loads defines the function. An empty name stands for transform
// or transform_all.
func CheckFunction(file, source, function string) error {
	_, _, err := script.Parse(file, source, function)
	return err
}
