package project

import (
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// Memory lets the readings of a project share the work that is the same in each environment. A file lists all of them,
// so without it the cost of reading them all would grow with the square of their number.
type Memory struct {
	files parallel.Memo[[2]string, *parsedFile]
}

// parsedFile may be read by several goroutines.
type parsedFile struct {
	documents []*manifest.Document
	findings  manifest.Findings
	index     object.Index

	once   sync.Once
	listed environmentList
}

func (m *Memory) parse(file manifest.File, data []byte) *parsedFile {
	return m.files.Get([2]string{file.Name, string(data)}, func() *parsedFile {
		file.KeysAreNames = true
		documents, findings := file.Documents(data)
		return &parsedFile{documents: documents, findings: findings}
	})
}
