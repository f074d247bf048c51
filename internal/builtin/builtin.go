// Package builtin is the contract between the pipeline and the built-in transforms.
package builtin

import (
	"fmt"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Definition describes one built-in.
type Definition struct {
	// Keys are the keys of `with` that it takes. With AnyKey it takes all.
	Keys   []string
	AnyKey bool
	// Follows shows it the objects outside `select` too, though not those in `exclude`, to mend their references.
	Follows bool
	New     func(Config) (Transform, error)
}

// Config is a step's settings.
type Config struct {
	// With is an object whose scalars are all strings, spelled as the user wrote them.
	With      object.JSON
	HasSelect bool
	// ReadFile reads a file named in With.
	ReadFile func(name string) ([]byte, error)
	// ParseYAML returns the documents of a text, as kubectl reads them.
	ParseYAML func(name string, text []byte) ([]object.JSON, error)
}

// KeyError is a mistake in one key of `with`.
type KeyError struct{ Key, Message string }

func (e *KeyError) Error() string { return e.Key + ": " + e.Message }

// KeyErrorf returns a *KeyError.
func KeyErrorf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Sprintf(format, args...)}
}

// Object is what a built-in sees of an object.
type Object struct {
	Group, Kind, Namespace, Name string
	Body, Metadata               object.JSON
	Selected                     bool
}

// Scope is what a step runs over.
type Scope struct {
	// Objects are all of them, selected or not.
	Objects []Object
	// Namespace is where those without one will go.
	Namespace string
}

// Transform looks at the whole, and returns what to do with each object.
type Transform func(Scope) (Edit, error)

// Edit returns an object's new body, or nil to drop it. It is called concurrently.
type Edit func(Object, Reporter) (object.JSON, error)

// Reporter takes remarks on the object in hand.
type Reporter interface {
	Info(rule string, path fieldpath.Path, message string)
	Error(rule string, path fieldpath.Path, message string)
}

// Each makes a Transform of an Edit that needs nothing but its object.
func Each(edit Edit) Transform {
	return func(Scope) (Edit, error) { return edit, nil }
}
