package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	headerSize       = 8
	pageSize         = 64 << 10
	sectionMemory    = 5
	sectionData      = 11
	sectionDataCount = 12
	opI32Const       = 0x41
	opEnd            = 0x0b
)

// snapshot runs a module's kx_initialize, and returns a module that starts with the memory as that left it. Starting
// CPython and importing its common modules would otherwise be most of every run. The module must keep no other state:
// C's one mutable global, the stack pointer, is back at its first value when the function returns.
func snapshot(module []byte) ([]byte, error) {
	ctx := context.Background()
	runtime := wazero.NewRuntime(ctx)
	defer runtime.Close(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	// By default wazero has no files, a fixed clock and seeded randomness, so the result is the same every time.
	// Python would also note the type and position of a real stderr, so it gets a plain writer.
	config := wazero.NewModuleConfig().WithStderr(struct{ io.Writer }{os.Stderr}).WithStartFunctions("_initialize", "kx_initialize")
	instance, err := runtime.InstantiateWithConfig(ctx, module, config)
	if err != nil {
		return nil, err
	}
	if instance.IsClosed() {
		return nil, errors.New("the guest exited while it was initializing")
	}
	memory, _ := instance.Memory().Read(0, instance.Memory().Size())
	return withMemory(module, memory), nil
}

func withMemory(module, memory []byte) []byte {
	out := bytes.Clone(module[:headerSize])
	for rest := module[headerSize:]; len(rest) > 0; {
		id := rest[0]
		size, n := binary.Uvarint(rest[1:])
		contents := rest[1+n:][:size]
		rest = rest[1+n+len(contents):]
		switch id {
		case sectionDataCount:
			continue
		case sectionMemory: // One memory, with no maximum.
			contents = binary.AppendUvarint([]byte{1, 0}, uint64(len(memory)/pageSize))
		case sectionData:
			contents = dataSection(memory)
		}
		out = append(binary.AppendUvarint(append(out, id), uint64(len(contents))), contents...)
	}
	return out
}

// dataSection has a segment for each stretch of memory between long runs of zeros.
func dataSection(memory []byte) []byte {
	var segments []byte
	count, gap := uint64(0), make([]byte, 1024)
	for rest := bytes.TrimLeft(memory, "\x00"); len(rest) > 0; count++ {
		offset := len(memory) - len(rest)
		data, after, _ := bytes.Cut(rest, gap)
		// The offset is a signed number, here at its full width.
		segments = append(segments, 0, opI32Const,
			byte(offset)|0x80, byte(offset>>7)|0x80, byte(offset>>14)|0x80, byte(offset>>21)|0x80, byte(offset>>28), opEnd)
		segments = append(binary.AppendUvarint(segments, uint64(len(data))), data...)
		rest = bytes.TrimLeft(after, "\x00")
	}
	return append(binary.AppendUvarint(nil, count), segments...)
}
