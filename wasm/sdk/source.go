//go:build !wasip1

package sdk

import "embed"

// Source holds the files of this SDK and, under rust, of the Rust one, which kx new copies into projects.
//
//go:embed sdk.go object.go value.go edit.go scan.go json.go export_wasip1.go rust/Cargo.toml rust/src
var Source embed.FS
