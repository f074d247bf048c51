// Package starlark holds the Starlark interpreter that kx runs as a guest in its sandbox.
package starlark

import (
	_ "embed" // For the guest.
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/kx-engine/kx/transforms/starlark/internal/script"
)

//go:generate go run ./internal/generate

//go:embed guest.wasm.gz
var guest []byte

// maxScriptSize bounds what is parsed outside the sandbox.
const maxScriptSize = 1 << 20

// Module returns the interpreter, gzipped, as wasm.Sandbox.Load takes it. The caller must not change it.
func Module() []byte { return guest }

// Prepare checks a script's syntax and packs it with its config, which is JSON or empty. If each is true, guestConfig
// is the "config" in the header of the each protocol; otherwise it is the functionConfig of a ResourceList.
func Prepare(file string, source, config []byte) (each bool, guestConfig []byte, err error) {
	if len(source) > maxScriptSize || !utf8.Valid(source) {
		return false, nil, fmt.Errorf("%s: a script must be UTF-8 text of at most %d bytes", file, maxScriptSize)
	}
	_, entry, err := script.Parse(file, string(source))
	if err != nil {
		return false, nil, withHint(err, string(source))
	}
	if len(config) == 0 || string(config) == "null" {
		config = []byte("{}")
	}
	guestConfig, err = json.Marshal(map[string]any{
		"apiVersion": "kx/v1", "kind": "Starlark", "file": file, "script": string(source), "config": json.RawMessage(config),
	})
	return entry == script.Each, guestConfig, err
}
