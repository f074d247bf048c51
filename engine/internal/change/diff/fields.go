package diff

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Field is one difference, ready to be shown. Before is nil for a field that is added, and After for one that is removed
// or unknown.
type Field struct {
	Path    string          `json:"path"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
	Unknown bool            `json:"unknown,omitempty"`
	// Masked is true where Before or After is not the real value, in whole or in part.
	Masked bool `json:"masked,omitempty"`
}

// Fields returns the differences between two objects, either of which may be nil. It masks what is secret.Hidden, and every
// value of secrets.
func Fields(before, after map[string]any, secrets *secret.Set) (fields []Field) {
	walk(Side{Value: before, Present: true}, Side{Value: after, Present: true}, func(before, after Side) bool {
		if showsParts(before, after) {
			return true
		}
		fields = append(fields, Describe(before, after, secrets))
		return false
	})
	return fields
}

// showsParts reports whether two differing values are best shown by their members or items, rather than whole.
func showsParts(before, after Side) bool {
	beforeMap, _ := before.Value.(map[string]any)
	afterMap, _ := after.Value.(map[string]any)
	beforeList, beforeIsList := before.Value.([]any)
	afterList, afterIsList := after.Value.([]any)
	// What is added or removed whole stays one field, below the levels that people search by.
	shallow := len(after.Path) == 1 || len(after.Path) == 2 && after.Path[0] == "metadata"
	switch {
	case both[map[string]any](before, after):
		return true
	case !before.Present && len(afterMap) > 0:
		return shallow || HasUnknown(afterMap)
	case !after.Present && len(beforeMap) > 0:
		return shallow
	case afterIsList && (beforeIsList || !before.Present) && HasUnknown(afterList):
		return true
	}
	return beforeIsList && afterIsList && holdsMaps(beforeList) && holdsMaps(afterList) && inOrder(pairItems(afterList, beforeList))
}

func holdsMaps(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool {
		_, isMap := reveal(item).(map[string]any)
		return !isMap
	})
}

// Describe makes two versions of a field ready to be shown. A field that is hidden in one is masked in both.
func Describe(before, after Side, secrets *secret.Set) Field {
	path := after.Path
	if !after.Present {
		path = before.Path
	}
	field := Field{Path: secrets.Sensitive().Text(path.String()), Unknown: HasUnknown(after.Value)}
	earlier, beforeHidden := before.Value.(secret.Hidden)
	_, afterHidden := after.Value.(secret.Hidden)
	show := func(value any) json.RawMessage {
		if beforeHidden && !earlier.Former || afterHidden {
			value = secret.Hidden{}
		}
		shown, masked := Show(value, secrets)
		field.Masked = field.Masked || masked
		return shown
	}
	if before.Present {
		field.Before = show(before.Value)
	}
	if after.Present && !field.Unknown {
		field.After = show(after.Value)
	}
	return field
}

// Show returns a value as JSON, with what is hidden, and any secret in its strings, masked.
func Show(value any, secrets *secret.Set) (shown json.RawMessage, masked bool) {
	safe := secrets.Value(value)
	shown = json.RawMessage(object.Encode(safe))
	return shown, bytes.Contains(shown, []byte(secret.Mask)) && !equal(safe, value)
}
