//go:build !wasmtime

package wasm

import "errors"

const defaultRuntime = "wazero"

func newWasmtime() (backend, error) {
	return nil, errors.New("this build has no wasmtime, which needs cgo: in a clone of kx, run 'go install -tags wasmtime ./cmd/kx'")
}
