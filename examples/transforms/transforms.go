// Package transforms holds the same small transform in each language. They are also what kx new starts a project from.
package transforms

import "embed"

// Source has a folder for each language, without its build output.
//
//go:embed */tests go/*.go starlark/*.star c/*.[ch] zig/*.zig rust/Cargo.* rust/src
//go:embed python/*.py typescript/transform.ts typescript/tsconfig.json javascript/*.js
//go:embed assemblyscript/*.json assemblyscript/assembly
var Source embed.FS
