package ssa

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Unknown stands in an object for a value that is only known after apply.
type Unknown struct{}

// FieldChange is one difference. Before is nil for a field that is added, and After for one that is removed or unknown.
type FieldChange struct {
	Path    string          `json:"path"`
	Before  json.RawMessage `json:"before,omitempty"`
	After   json.RawMessage `json:"after,omitempty"`
	Unknown bool            `json:"unknown,omitempty"`
}

// absent stands for the missing side of an added or removed field.
type absent struct{}

// Diff returns the differences between two objects, either of which may be nil.
func Diff(before, after map[string]any, secrets *secret.Set) []FieldChange {
	c := comparison{secrets: secrets}
	c.maps(nil, before, after)
	return c.fields
}

type comparison struct {
	secrets *secret.Set
	fields  []FieldChange
}

func (c *comparison) values(path fieldpath.Path, before, after any) {
	if reflect.DeepEqual(reveal(before), reveal(after)) {
		return
	}
	beforeMap, beforeIsMap := before.(map[string]any)
	afterMap, afterIsMap := after.(map[string]any)
	beforeList, beforeIsList := before.([]any)
	afterList, afterIsList := after.([]any)
	added, removed := before == absent{}, after == absent{}
	// What is added or removed whole stays one field, below the levels that people search by.
	shallow := len(path) == 1 || len(path) == 2 && path[0] == "metadata"
	switch {
	case beforeIsMap && afterIsMap,
		added && len(afterMap) > 0 && (shallow || HasUnknown(after)),
		removed && len(beforeMap) > 0 && shallow:
		c.maps(path, beforeMap, afterMap)
	case beforeIsList && afterIsList && holdsMaps(beforeList) && holdsMaps(afterList),
		afterIsList && (added || beforeIsList) && HasUnknown(after):
		c.lists(path, beforeList, afterList)
	default:
		c.report(path, before, after)
	}
}

func (c *comparison) maps(path fieldpath.Path, before, after map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	side := func(obj map[string]any, key string) any {
		if value, present := obj[key]; present {
			return value
		}
		return absent{}
	}
	for _, key := range slices.Compact(keys) {
		c.values(append(path, key), side(before, key), side(after, key))
	}
}

func (c *comparison) lists(path fieldpath.Path, before, after []any) {
	// An item put in or taken out must not make all that follow look changed.
	end, beforeEnd := len(after), len(before)
	for end > 0 && beforeEnd > 0 && reflect.DeepEqual(before[beforeEnd-1], after[end-1]) {
		end, beforeEnd = end-1, beforeEnd-1
	}
	pairs := fieldpath.Pair(after[:end], before[:beforeEnd])
	if !slices.IsSorted(slices.DeleteFunc(slices.Clone(pairs), func(j int) bool { return j < 0 })) && !HasUnknown(after) {
		c.report(path, before, after)
		return
	}
	for j := range beforeEnd {
		if !slices.Contains(pairs, j) {
			c.values(append(path, j), before[j], absent{})
		}
	}
	for i, j := range pairs {
		if j < 0 {
			c.values(append(path, i), absent{}, after[i])
		} else {
			c.values(append(path, i), before[j], after[i])
		}
	}
}

func (c *comparison) report(path fieldpath.Path, before, after any) {
	field := FieldChange{Path: c.secrets.Sensitive().Text(path.String()), Unknown: HasUnknown(after)}
	if before != (absent{}) {
		field.Before = Show(before, c.secrets)
	}
	if after != (absent{}) && !field.Unknown {
		field.After = Show(after, c.secrets)
	}
	c.fields = append(c.fields, field)
}

func holdsMaps(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool {
		_, isMap := item.(map[string]any)
		return !isMap
	})
}

func reveal(value any) any {
	if hidden, ok := value.(secret.Hidden); ok {
		return hidden.Value
	}
	return value
}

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

// Show returns a value as JSON, with what is marked secret, and any secret in its strings, masked.
func Show(value any, secrets *secret.Set) json.RawMessage {
	return json.RawMessage(object.Encode(secrets.Value(value)))
}
