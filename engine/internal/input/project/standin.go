package project

import (
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// StandInFunc returns a variable's value with stand-ins of the same types for what is sensitive in it. All of it is if
// the variable is declared sensitive. Otherwise it comes from a file, parts of which may have been encrypted.
type StandInFunc func(value object.JSON, declared bool) object.JSON

// ErrNotFromFile says that a project was put together by a program, and so cannot be read again.
var ErrNotFromFile = errors.New("the project is in no file")

// WithStandIns reads the project again, with stand-ins for the values of its sensitive variables.
func (p *Project) WithStandIns(standIn StandInFunc) (*Project, error) {
	if p.reread == nil {
		return nil, ErrNotFromFile
	}
	return p.reread(standIn)
}

func (v variable) replaced(standIn StandInFunc, declared bool) variable {
	if v.typed == nil {
		v.text = standIn(object.Quote(v.text), declared).Text()
		return v
	}
	if typed := standIn(v.typed, declared); !object.Equal(typed, v.typed) {
		v.typed, v.text = typed, string(typed)
	}
	return v
}

// readOnce remembers each file, since a pipe cannot be read twice, and decrypting may ask for a passphrase.
func readOnce(read func(path string) ([]byte, error)) func(path string) ([]byte, error) {
	type result struct {
		data []byte
		err  error
	}
	var files parallel.Memo[string, result]
	return func(path string) ([]byte, error) {
		file := files.Get(path, func() result {
			data, err := read(path)
			return result{data, err}
		})
		return file.data, file.err
	}
}

// StepAt returns the transform that stands at a position, or the zero Step.
func (p *Project) StepAt(position manifest.Position) Step {
	lists := [][]Step{p.Transforms}
	for _, s := range p.Sources {
		lists = append(lists, s.Transforms)
	}
	for _, steps := range lists {
		if i := slices.IndexFunc(steps, func(s Step) bool { return s.Locate() == position }); i >= 0 {
			return steps[i]
		}
	}
	return Step{}
}
