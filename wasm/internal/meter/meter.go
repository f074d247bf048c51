// Package meter rewrites a WebAssembly module so that it reports to the host as it uses time and memory.
//
// The rewritten module burns fuel at function entries and loop headers, in proportion to the code that can run before
// the next such point, and calls the host for more when it runs out. It also calls the host before it grows a memory
// or a table, and leaves large copies and fills to it. The host can end the guest in any of these calls, so the limits
// are the same on every runtime.
package meter

import (
	"bytes"
	"embed"
	"errors"
	"slices"
)

const (
	// HostModule is where the rewritten module imports its hooks from.
	HostModule = "kx:sandbox"
	// MemoryExport is a name under which the rewritten module exports its memory, if it has one.
	MemoryExport = "kx:memory"
	// PageSize is the unit of linear memory.
	PageSize = 64 << 10
	// TableSlotSize is what an element of a table is charged. It takes 8 bytes, but a table is copied whenever it grows.
	TableSlotSize = 64
)

// Source is the code of the rewrite. It is part of cache keys, so that a changed rewrite never meets old output.
//
//go:embed binary.go meter.go sections.go data.go calls.go code.go control.go dispatch.go effort.go operands.go hooks.go
var Source embed.FS

// Import is a function that a module needs from the host.
type Import struct {
	Module, Name string
	// Type has a letter for each parameter and result: i for i32, I for i64, ? for others, as in "iI:i".
	Type string
}

// Info describes a rewritten module.
type Info struct {
	Imports   []Import // the guest's own, without the hooks
	Each      bool     // whether it exports kx_each_v1
	Go        bool     // whether Go's linker made it
	Functions int      // how many it defines
	Initial   int64    // the bytes of memory and tables that it starts with
}

// module is the state of one rewrite.
type module struct {
	Info
	sections  [sectionTag][]byte // rewritten contents by id; nil for an absent one
	types     []string
	functions []uint32 // the type of each function, imported ones first
	tables    []uint32 // the initial size of each
	globals   uint32
	routines  []routine // for the functions that follow the imported ones
	hasMemory bool
	hasStart  bool
}

// sectionOrder is the order in which sections must appear.
var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

const header = "\x00asm\x01\x00\x00\x00"

// Rewrite returns the metered form of a WASI command. It checks what metering relies on and leaves the rest of
// validation to the runtime.
func Rewrite(binary []byte) (metered []byte, info Info, err error) {
	if err := checkHeader(binary); err != nil {
		return nil, Info{}, err
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	var m module
	m.rewrite(m.split(binary))
	return join(m.sections), m.Info, nil
}

// Hollow returns a module from Rewrite with a lone unreachable as the body of every function.
func Hollow(metered []byte) []byte {
	var sections [sectionTag][]byte
	for id, r := range new(module).split(metered) {
		if r != nil {
			sections[id] = r.data[r.pos:]
		}
	}
	functions := (&reader{data: sections[sectionCode]}).u32()
	body := appendSized(nil, []byte{0, opUnreachable, opEnd})
	sections[sectionCode] = append(appendU32(nil, functions), bytes.Repeat(body, int(functions))...)
	return join(sections)
}

func join(sections [sectionTag][]byte) []byte {
	binary := []byte(header)
	for _, id := range sectionOrder {
		if sections[id] != nil {
			binary = appendSized(append(binary, id), sections[id])
		}
	}
	return binary
}

func checkHeader(binary []byte) error {
	switch {
	case bytes.HasPrefix(binary, []byte(header)):
		return nil
	case len(binary) >= len(header) && string(binary[:4]) == header[:4] && binary[6] == 1:
		return errors.New("this is a component (WASI preview 2), and kx runs core modules: " +
			"build for WASI preview 1 (Rust: --target wasm32-wasip1; TinyGo: -target=wasip1)")
	default:
		return errors.New("not a WebAssembly module: build one for WASI preview 1 (Go: GOOS=wasip1 GOARCH=wasm go build)")
	}
}

// split finds the sections. Custom ones are left out: they hold names, debugging data and the
// compiler's name.
func (m *module) split(binary []byte) (sections [sectionTag]*reader) {
	last := -1
	for r := (&reader{data: binary, pos: len(header)}); !r.done(); {
		id := r.byte()
		contents := r.sized()
		switch place := slices.Index(sectionOrder, id); {
		case id == sectionCustom:
			m.Go = m.Go || bytes.Contains(contents.data[contents.pos:], []byte("\x0eGo cmd/compile"))
		case id == sectionTag:
			unsupported("exception handling")
		case place <= last:
			contents.malformed("an unknown or misplaced section")
		default:
			sections[id], last = contents, place
		}
	}
	return sections
}

func (m *module) rewrite(sections [sectionTag]*reader) {
	rewriters := [sectionTag]func(*reader) []byte{
		sectionType: m.typeSection, sectionImport: m.importSection, sectionFunction: m.functionSection,
		sectionTable: m.tableSection, sectionMemory: m.memorySection, sectionGlobal: m.globalSection,
		sectionExport: m.exportSection, sectionStart: m.startSection, sectionElement: m.elementSection,
		sectionDataCount: dataCountSection, sectionCode: m.codeSection, sectionData: m.dataSection,
	}
	for _, id := range sectionOrder {
		r := sections[id]
		if r == nil {
			if id == sectionStart || id == sectionDataCount {
				continue
			}
			r = &reader{data: []byte{0}} // An empty vector, which the rewrite may add to.
		}
		m.sections[id] = rewriters[id](r)
		if !r.done() {
			r.malformed("surplus bytes in a section")
		}
	}
}
