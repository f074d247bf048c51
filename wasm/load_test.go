package wasm

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRefusedModulesAreToldWhatToBuild(t *testing.T) {
	wasi := func(name, kind string) []byte {
		return assemble(t, `(import "wasi_snapshot_preview1" "`+name+`" `+kind+`)`+start(``))
	}
	const header = "\x00asm\x01\x00\x00\x00"
	cases := map[string]struct {
		module []byte
		want   string
	}{
		"empty":          {nil, "not a WebAssembly module"},
		"native":         {[]byte("\x7fELF\x02\x01\x01\x00"), "GOOS=wasip1"},
		"component":      {[]byte("\x00asm\x0d\x00\x01\x00"), "build for WASI preview 1"},
		"GOOS=js":        {assemble(t, `(import "gojs" "runtime.wasmExit" (func (param i32))) (func (export "run"))`), "build it with GOOS=wasip1"},
		"unknown import": {assemble(t, `(import "env" "\1b[2Jrun" (func))`+start(``)), `imports "env.\x1b[2Jrun"`},
		"the hooks":      {assemble(t, `(import "kx:sandbox" "refuel" (func (result i32)))`+start(``)), "WASI preview 1 and nothing else"},
		"not in WASI":    {wasi("sock_open", "(func)"), "WASI preview 1 and nothing else"},
		"wrong type":     {wasi("fd_read", "(func)"), "a type that is not WASI's"},
		"memory import":  {wasi("memory", "(memory 1)"), "not a function"},
		"reactor":        {assemble(t, `(func (export "_initialize"))`), "no _start"},
		"threads":        {assemble(t, `(memory 1 1 shared)`+start(``), "--enable-threads"), "uses threads"},
		"tail calls":     {assemble(t, start(`(return_call 0)`), "--enable-tail-call"), "uses tail calls"},
		"the fuel":       {assemble(t, start(`(global.set 0 (i32.const 1))`), "--no-check"), "out of range"},
		"a helper":       {assemble(t, start(`(call 1)`), "--no-check"), "out of range"},
		"invalid":        {assemble(t, start(`i32.add`), "--no-check"), "not valid WebAssembly"},
		"elements":       {assemble(t, `(table 1 funcref) (elem (i32.const 1) 0)`+start(``)), "past the end of their table"},
		"cut short":      {assemble(t, greeter)[:40], "malformed"},
		"huge count":     {[]byte(header + "\x01\x05\xff\xff\xff\xff\x0f"), "a length past the end"},
		"huge locals": {
			[]byte(header + "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x07\x0a\x01\x06_start\x00\x00\x0a\x0a\x01\x08\x01\xff\xff\xff\xff\x0f\x7f\x0b"),
			"too many locals",
		},
	}
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		for name, c := range cases {
			_, err := s.Load(t.Context(), name, c.module)
			require.ErrorContains(t, err, c.want, name)
		}
	})
}

func TestRuntimeChoice(t *testing.T) {
	_, err := New(Config{Runtime: "v8"})
	require.EqualError(t, err, `unknown runtime "v8": use wazero or wasmtime`)
	_, err = New(Config{Runtime: "wasmtime"})
	if defaultRuntime == "wazero" {
		require.ErrorContains(t, err, "-tags wasmtime")
	} else {
		require.NoError(t, err)
	}
}

func TestLoadsGzipAndSeesTheProtocol(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(assemble(t, greeter+`(func (export "kx_each_v1"))`))
	require.NoError(t, zipper.Close())
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		require.True(t, load(t, s, zipped.Bytes()).Each())
		require.False(t, load(t, s, assemble(t, greeter)).Each())
	})
}

// rewritten touches everything that metering renumbers, replaces or joins, and writes eight numbers.
var rewritten = importWrite + `
	(type $number (func (result i32)))
	(memory 100) (table 3 funcref)
	(global $g funcref (ref.func $three)) (global $started (mut i32) (i32.const 0))
	(elem (i32.const 0) $one) (elem $later funcref (ref.func $two) (ref.null func))
	(data (i32.const 204) "\01") (data (i32.const 200) "\02") (data (i32.const 100) "\00\00\00\00\20")
	(func $one (result i32) (i32.const 1)) (func $two (result i32) (i32.const 2)) (func $three (result i32) (i32.const 3))
	(func $init (global.set $started (i32.const 4))) (start $init)
	(func $jumps (result i32) (local $pc i32) (local $sum i32)
		(loop $top (block $c (block $b (block $a (br_table $a $b $c (local.get $pc)))
			(local.set $pc (i32.const 9)) (br $top))
			(local.set $sum (i32.add (local.get $sum) (local.get $pc))))
			(local.set $sum (i32.add (local.get $sum) (local.get $pc)))
			(if (i32.eq (local.get $sum) (i32.const 9)) (then (local.set $pc (i32.const 1)) (br $top))))
		(local.get $sum))` + start(`
	(table.init $later (i32.const 1) (i32.const 0) (i32.const 1))
	(table.set (i32.const 2) (global.get $g))
	(i32.store (i32.const 0) (call_indirect (type $number) (i32.const 0)))
	(i32.store (i32.const 4) (call_indirect (type $number) (i32.const 1)))
	(i32.store (i32.const 8) (call_indirect (type $number) (i32.const 2)))
	(i32.store (i32.const 12) (block (result i32) (loop (result i32) (br_if 1 (global.get $started) (i32.const 0)))))
	(i32.store (i32.const 16) (i32x4.extract_lane 1 (i32x4.add (v128.load (i32.const 200)) (v128.const i32x4 0 4 0 0))))
	(memory.fill (i32.const 1000) (i32.const 6) (i32.const 2000000))
	(memory.copy (i32.const 1001) (i32.const 1000) (i32.const 4000000))
	(i32.store (i32.const 20) (i32.load (i32.const 2001000)))
	(memory.copy (i32.const 1000) (i32.const 1002) (i32.const 4000000))
	(i32.store (i32.const 24) (i32.add (i32.load (i32.const 2000998)) (memory.grow (i32.const 1))))
	(i32.store (i32.const 28) (call $jumps))
	(drop (call $fd_write (i32.const 1) (i32.const 100) (i32.const 1) (i32.const 108)))`)

func TestMeteringKeepsMeaning(t *testing.T) {
	// table.init brings no data count, so the first has its segments joined and the second does not.
	for _, fields := range []string{rewritten, rewritten + `(func (data.drop 0))`} {
		onEachRuntime(t, func(t *testing.T, s *Sandbox) {
			output, err := load(t, s, assemble(t, fields)).Run(t.Context(), nil, Limits{})
			require.NoError(t, err)
			var numbers [8]uint32
			_, err = binary.Decode(output.Stdout, binary.LittleEndian, &numbers)
			require.NoError(t, err)
			require.Equal(t, [8]uint32{1, 2, 3, 4, 5, 6, 106, 11}, numbers)
		})
	}
}
