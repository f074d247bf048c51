package origin

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func identityPaths() [][]any {
	return [][]any{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}
}

func isIdentity(path fieldpath.Path) bool {
	return slices.ContainsFunc(identityPaths(), func(identity []any) bool { return slices.Equal(identity, path) })
}

// within reports whether a path is another or lies below it.
func within(path, outer fieldpath.Path) bool {
	return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer)
}

// below returns a new path, one step further down.
func below(path fieldpath.Path, step any) fieldpath.Path { return append(slices.Clip(path), step) }

// with returns a body with a value at a path, or without the path if the value is nil. Where the path cannot be
// followed, the body stays as it is.
func with(body object.JSON, path []any, value object.JSON) object.JSON {
	if value == nil {
		return body.Delete(path...)
	}
	if changed, err := body.Set(value, path...); err == nil {
		return changed
	}
	return body
}

func scalarText(value object.JSON) string {
	if value.Type() == object.String {
		return value.Text()
	}
	return string(value)
}

// eachLeaf visits the scalars and the empty collections in a value.
func eachLeaf(path fieldpath.Path, value object.JSON, visit func(fieldpath.Path, object.JSON)) {
	if value.Type() < object.Array || !value.Filled() {
		visit(path, value)
		return
	}
	for key, member := range value.Members() {
		eachLeaf(below(path, key.Text()), member, visit)
	}
	for i, element := range value.Elements() {
		eachLeaf(below(path, i), element, visit)
	}
}

// readable returns all the text in a value, keys included, with what is in base64 decoded too.
func readable(value object.JSON) string {
	var text []byte
	if value.Type() >= object.Array {
		text = append(text, value...)
	}
	eachLeaf(nil, value, func(_ fieldpath.Path, leaf object.JSON) {
		text = append(append(text, '\n'), scalarText(leaf)...)
		if plain, err := base64.StdEncoding.DecodeString(leaf.Text()); err == nil && isText(plain) {
			text = append(append(text, '\n'), plain...)
		}
	})
	return string(text)
}

// counterpart translates a path in one version of an object to the same field's in another, where list items may
// stand elsewhere. It fails if the other version lacks the field.
func counterpart(path fieldpath.Path, from, to object.JSON) (fieldpath.Path, bool) {
	translated := slices.Clone(path)
	for i, step := range path {
		if index, isIndex := step.(int); isIndex && !bytes.Equal(from, to) {
			translated[i] = sameItem(index, from, to)
		}
		from, to = from.Get(step), to.Get(translated[i])
		if to == nil {
			return nil, false
		}
	}
	return translated, true
}

// sameItem returns the index in one list of an item of another, or -1.
func sameItem(index int, from, to object.JSON) int {
	fromIndex, toIndex := -1, -1
	for _, pair := range object.PairElements(from, to) {
		if pair.After != nil {
			toIndex++
		}
		if pair.Before == nil {
			continue
		}
		fromIndex++
		if fromIndex == index && pair.After != nil {
			return toIndex
		}
	}
	return -1
}

// differences lists the fields of a value that a variant of it lacks or has otherwise. Where the two have other keys or
// another number of items, the collection as a whole is the difference: its very shape then depends on the change.
func differences(path fieldpath.Path, value, variant object.JSON) (paths []fieldpath.Path) {
	switch {
	case value == nil || bytes.Equal(value, variant):
		return nil
	case value.Type() != variant.Type() || value.Type() < object.Array:
		return []fieldpath.Path{path}
	case value.Type() == object.Array:
		items, others := value.List(), variant.List()
		if len(items) != len(others) {
			return []fieldpath.Path{path}
		}
		for i := range items {
			paths = append(paths, differences(below(path, i), items[i], others[i])...)
		}
		return paths
	}
	pairs := object.PairMembers(value, variant)
	renamed := slices.ContainsFunc(pairs, func(p object.Pair) bool { return p.Before == nil }) &&
		slices.ContainsFunc(pairs, func(p object.Pair) bool { return p.After == nil })
	if holdsIdentity := within(fieldpath.Path{"metadata"}, path); renamed && !holdsIdentity {
		return []fieldpath.Path{path}
	}
	for _, pair := range pairs {
		paths = append(paths, differences(below(path, pair.Key.Text()), pair.Before, pair.After)...)
	}
	return paths
}

// changedFields lists the fields of a value that a variant of it lacks or has otherwise, each by itself.
func changedFields(path fieldpath.Path, value, variant object.JSON) (paths []fieldpath.Path) {
	switch {
	case value == nil || bytes.Equal(value, variant):
		return nil
	case value.Type() != variant.Type() || value.Type() < object.Array:
		return []fieldpath.Path{path}
	case value.Type() == object.Mapping:
		for _, pair := range object.PairMembers(value, variant) {
			paths = append(paths, changedFields(below(path, pair.Key.Text()), pair.Before, pair.After)...)
		}
		return paths
	}
	index := 0
	for _, pair := range object.PairElements(value, variant) {
		if pair.Before != nil {
			paths = append(paths, changedFields(below(path, index), pair.Before, pair.After)...)
			index++
		}
	}
	return paths
}
