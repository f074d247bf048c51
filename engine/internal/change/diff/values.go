package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Unknown stands in an object for a value that is only known after apply.
type Unknown struct{}

// HasUnknown reports whether any part of a value is unknown.
func HasUnknown(value any) bool {
	switch value := reveal(value).(type) {
	case Unknown:
		return true
	case []any:
		return slices.ContainsFunc(value, HasUnknown)
	case map[string]any:
		for _, child := range value {
			if HasUnknown(child) {
				return true
			}
		}
	}
	return false
}

func reveal(value any) any {
	if hidden, ok := value.(secret.Hidden); ok {
		return reveal(hidden.Value)
	}
	return value
}

// equal compares two values, whichever parts of them are hidden.
func equal(a, b any) bool {
	a, b = reveal(a), reveal(b)
	switch a := a.(type) {
	case map[string]any:
		b, isMap := b.(map[string]any)
		return isMap && maps.EqualFunc(a, b, equal)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, equal)
	case string:
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// StoredAs reports whether a stored value is the wanted one, allowing for the server's own spelling of a quantity.
func StoredAs(wanted, stored any) bool {
	if equal(wanted, stored) {
		return true
	}
	quantity, err := resource.ParseQuantity(fmt.Sprint(wanted))
	return err == nil && quantity.String() == stored
}

// IsBlank reports a value that a built-in kind does not store, since it means the same as none.
func IsBlank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			if !IsBlank(child) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// IsDefaultKey reports the protocol of a port. The server counts it as kx's even where the manifest left it out, since it
// is part of the port's key.
func IsDefaultKey(path fieldpath.Path, value any) bool {
	return path[len(path)-1] == "protocol" && value == "TCP"
}
