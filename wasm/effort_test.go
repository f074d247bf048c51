package wasm

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

func sized(contents string) string { return number(len(contents)) + contents }

// manyFunctions returns a module with an empty _start, and count functions of the given type and body.
func manyFunctions(count int, functionType, body string) []byte {
	return []byte("\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x00\x00\x60"+functionType) +
		"\x03" + sized(number(count+1)+"\x00"+strings.Repeat("\x01", count)) +
		"\x07" + sized("\x01\x06_start\x00\x00") +
		"\x0a" + sized(number(count+1)+sized("\x00\x0b")+strings.Repeat(sized(body+"\x0b"), count)))
}

func TestSmallModulesCannotMakeCompilingHuge(t *testing.T) {
	const nothing, i32 = "\x00\x00", "\x7f"
	locals := func(n int) string { return "\x01" + number(n) + i32 }
	var readAll strings.Builder
	for local := range 5000 {
		readAll.WriteString("\x20" + number(local) + "\x1a")
	}
	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, _ = zipper.Write(manyFunctions(100, nothing, "\x00"+strings.Repeat("\x01", 100_000)))
	require.NoError(t, zipper.Close())

	s := newSandbox(t, Config{})
	for want, modules := range map[string][][]byte{
		"locals, the limit for a module of its size": {
			manyFunctions(4000, nothing, locals(49_000)),
			manyFunctions(4000, sized(strings.Repeat(i32, 1000))+"\x00", "\x00"),
		},
		"5000 locals across":          {manyFunctions(1, nothing, locals(5000)+strings.Repeat("\x02\x40\x0b", 5000)+readAll.String())},
		"a section has 300001":        {manyFunctions(300_000, nothing, "\x00")},
		"100 parameters or results":   {manyFunctions(1, "\x00"+sized(strings.Repeat(i32, 100)), "\x00\x00")},
		"a block has more than":       {manyFunctions(1, sized(strings.Repeat(i32, 100))+"\x00", "\x00\x00\x02\x01\x00\x0b")},
		"more than 20 times its size": {bomb.Bytes()},
	} {
		for _, module := range modules {
			_, err := s.Load(t.Context(), "costly", module)
			require.ErrorContains(t, err, want)
		}
	}
	load(t, s, manyFunctions(10, nothing, locals(5000)+readAll.String()))
}
