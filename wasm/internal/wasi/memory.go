package wasi

import "encoding/binary"

// memory is a guest's linear memory, valid for one call.
type memory []byte

func (m memory) slice(at, length uint64) ([]byte, bool) {
	if at+length > uint64(len(m)) {
		return nil, false
	}
	return m[at : at+length], true
}

func (m memory) put(at uint64, data []byte) uint32 {
	to, ok := m.slice(at, uint64(len(data)))
	if !ok {
		return errFault
	}
	copy(to, data)
	return errNone
}

func (m memory) put32(at uint64, value int) uint32 {
	return m.put(at, binary.LittleEndian.AppendUint32(make([]byte, 0, 4), uint32(value)))
}

func (m memory) put64(at, value uint64) uint32 {
	return m.put(at, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), value))
}

// maxVectors is IOV_MAX. It also bounds the work of one call.
const maxVectors = 1024

// buffers visits the non-empty buffers of an iovec array until visit returns false.
func (m memory) buffers(at, count uint64, visit func([]byte) bool) uint32 {
	if count > maxVectors {
		return errInvalid
	}
	vectors, ok := m.slice(at, count*8)
	if !ok {
		return errFault
	}
	for ; len(vectors) > 0; vectors = vectors[8:] {
		buffer, ok := m.slice(uint64(binary.LittleEndian.Uint32(vectors)), uint64(binary.LittleEndian.Uint32(vectors[4:])))
		if !ok {
			return errFault
		}
		if len(buffer) > 0 && !visit(buffer) {
			break
		}
	}
	return errNone
}
