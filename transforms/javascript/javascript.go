// Package javascript holds QuickJS-ng, which kx runs as a guest in its sandbox for JavaScript and TypeScript.
// The file LICENSES has the terms of all that is built into it.
package javascript

import _ "embed" // For the guest.

//go:generate go run ../internal/generate

//go:embed guest.wasm.gz
var guest []byte

//go:embed kx.d.ts
var types string

// Module returns the interpreter, gzipped, as wasm.Sandbox.Load takes it. The caller must not change it.
func Module() []byte { return guest }

// Types returns the text of kx.d.ts, which describes the module "kx" to editors and type checkers.
func Types() string { return types }
