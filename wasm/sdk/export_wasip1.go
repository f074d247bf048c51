package sdk

// eachV1 is never called. Its export tells kx to speak the each protocol.
//
//go:wasmexport kx_each_v1
func eachV1() {}
