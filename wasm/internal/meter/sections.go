package meter

import (
	"math"
	"strings"
)

// vector rewrites each entry of a section, and counts in the entries that the caller goes on to append.
func vector(r *reader, added int, entry func(out []byte) []byte) []byte {
	n := r.count()
	if n > maxEntries {
		tooCostly("a section has %d entries, and the limit is %d", n, maxEntries)
	}
	out := appendU32(make([]byte, 0, len(r.data)-r.pos+5), uint32(n+added))
	for range n {
		out = entry(out)
	}
	return out
}

// copied is vector for entries that are only read.
func copied(r *reader, added int, read func()) []byte {
	return vector(r, added, func(out []byte) []byte {
		start := r.pos
		read()
		return append(out, r.since(start)...)
	})
}

func (m *module) typeSection(r *reader) []byte {
	out := copied(r, len(addedTypes), func() {
		if r.byte() != typeFunction {
			unsupported("garbage-collected types")
		}
		m.types = append(m.types, typeLetters(r, maxParams)+":"+typeLetters(r, maxResults))
	})
	for _, t := range addedTypes {
		out = append(out, t...)
	}
	return out
}

func typeLetters(r *reader, limit int) string {
	n := r.count()
	if n > limit {
		tooCostly("a type has %d parameters or results, and the limit is %d", n, limit)
	}
	letters := make([]byte, n)
	for i := range letters {
		switch r.valueType() {
		case typeI32:
			letters[i] = 'i'
		case typeI64:
			letters[i] = 'I'
		default:
			letters[i] = '?'
		}
	}
	return string(letters)
}

// paramCount returns how many parameters the type at that index has.
func (m *module) paramCount(t uint32) int { return strings.IndexByte(m.types[t], ':') }

func (m *module) importSection(r *reader) []byte {
	out := copied(r, len(hooks), func() {
		from, name := r.name(), r.name()
		if from == "gojs" || from == "go" {
			refuse("the module was built with GOOS=js, for a browser: build it with GOOS=wasip1 GOARCH=wasm")
		}
		if r.byte() != kindFunction {
			refuse("the module imports %.80q, which is not a function: the sandbox offers WASI preview 1 and nothing else", from+"."+name)
		}
		t := r.index(uint32(len(m.types)))
		m.functions = append(m.functions, t)
		m.Imports = append(m.Imports, Import{Module: from, Name: name, Type: m.types[t]})
	})
	for _, hook := range hooks {
		out = appendOp(appendSized(appendSized(out, HostModule), hook.name), kindFunction, m.addedType(hook.signature))
	}
	return out
}

func (m *module) functionSection(r *reader) []byte {
	out := copied(r, len(helperTypes), func() { m.functions = append(m.functions, r.index(uint32(len(m.types)))) })
	m.routines = make([]routine, len(m.functions)-len(m.Imports))
	for _, signature := range helperTypes {
		out = appendU32(out, m.addedType(signature))
	}
	return out
}

func (m *module) tableSection(r *reader) []byte {
	return copied(r, 0, func() {
		if len(m.tables) == maxTables {
			r.malformed("too many tables")
		}
		r.valueType()
		size := r.limits()
		m.tables, m.Initial = append(m.tables, size), m.Initial+int64(size)*TableSlotSize
	})
}

func (m *module) memorySection(r *reader) []byte {
	return copied(r, 0, func() {
		if m.hasMemory {
			unsupported("several memories")
		}
		m.hasMemory = true
		m.Initial += int64(r.limits()) * PageSize
	})
}

func (m *module) globalSection(r *reader) []byte {
	out := vector(r, 1, func(out []byte) []byte {
		out = m.constant(r, append(out, r.valueType(), r.byte()))
		m.globals++
		return out
	})
	return append(out, typeI32, 1, opI32Const, 0, opEnd) // The fuel: mutable, and empty at first.
}

func (m *module) exportSection(r *reader) []byte {
	added := 0
	if m.hasMemory {
		added = 1
	}
	out := vector(r, added, func(out []byte) []byte {
		name, kind := r.name(), r.byte()
		out = appendSized(out, name)
		if kind != kindFunction {
			return appendOp(out, kind, r.u32())
		}
		function := r.index(uint32(len(m.functions)))
		m.Each = m.Each || name == "kx_each_v1"
		m.hasStart = m.hasStart || name == "_start" && m.types[m.functions[function]] == ":"
		return appendOp(out, kind, m.moved(function))
	})
	if !m.hasStart {
		refuse("the module exports no _start function: build it as a command with a main function, not as a library or reactor")
	}
	if m.hasMemory {
		out = appendOp(appendSized(out, MemoryExport), kindMemory, 0)
	}
	return out
}

func (m *module) startSection(r *reader) []byte { return appendU32(nil, m.reference(r)) }

func dataCountSection(r *reader) []byte { return appendU32(nil, r.u32()) }

func (m *module) elementSection(r *reader) []byte {
	const inactive, explicit, expressions = 1, 2, 4
	return vector(r, 0, func(out []byte) []byte {
		flags := r.index(8)
		out = appendU32(out, flags)
		room := int64(math.MaxInt64)
		if flags&inactive == 0 {
			var table uint32
			if flags&explicit != 0 {
				table = r.u32()
				out = appendU32(out, table)
			}
			room = m.roomFrom(*r, table)
			out = m.constant(r, out)
		}
		if flags&(inactive|explicit) != 0 {
			if flags&expressions != 0 {
				out = append(out, r.valueType())
			} else {
				out = append(out, r.byte())
			}
		}
		n := r.count()
		if int64(n) > room {
			r.malformed("elements past the end of their table")
		}
		out = appendU32(out, uint32(n))
		for range n {
			if flags&expressions != 0 {
				out = m.constant(r, out)
			} else {
				out = appendU32(out, m.reference(r))
			}
		}
		return out
	})
}

// roomFrom returns how many elements fit a table from the offset that r is at, if that is a plain number. wasmtime
// refuses more, but wazero would run on without them.
func (m *module) roomFrom(r reader, table uint32) int64 {
	if int64(table) < int64(len(m.tables)) && r.accept(opI32Const) {
		if offset := uint32(r.signed()); r.accept(opEnd) {
			return int64(m.tables[table]) - int64(offset)
		}
	}
	return math.MaxInt64
}

// constant copies a constant expression.
func (m *module) constant(r *reader, out []byte) []byte {
	const arithmetic = "\x6a\x6b\x6c\x7c\x7d\x7e" // add, sub and mul, of i32 and i64
	for {
		start := r.pos
		switch op := r.byte(); {
		case op == opEnd:
			return append(out, op)
		case op == opRefFunc:
			out = appendOp(out, op, m.reference(r))
		case op >= opI32Const && op <= opF64Const, op == opGlobalGet, op == opRefNull, op == opVector,
			strings.IndexByte(arithmetic, op) >= 0:
			m.skipOperands(r, op)
			out = append(out, r.since(start)...)
		default:
			r.malformed("an expression that is not constant")
		}
	}
}

// reference reads the index of a function that may then be called indirectly, and returns its new one.
func (m *module) reference(r *reader) uint32 {
	function := r.index(uint32(len(m.functions)))
	if imports := uint32(len(m.Imports)); function >= imports {
		m.routines[function-imports].referenced = true
	}
	return m.moved(function)
}

// moved makes room for the hooks, which follow the guest's own imports.
func (m *module) moved(function uint32) uint32 {
	if function < uint32(len(m.Imports)) {
		return function
	}
	return function + uint32(len(hooks))
}
