package object

import (
	"fmt"
	"slices"
)

// Set returns v with value at path. It creates the objects that lead there where they are absent or null.
func (v JSON) Set(value JSON, path ...any) (JSON, error) {
	parent := v
	for i, step := range path {
		child := parent.Get(step)
		if last := i == len(path)-1; child != nil && (last || !child.Unset()) {
			parent = child
			continue
		}
		nested, err := nest(value, path[i+1:])
		if err != nil {
			return nil, err
		}
		if child != nil {
			return v.swap(child, nested), nil
		}
		key, isKey := step.(string)
		if !isKey {
			return nil, fmt.Errorf("there is no element %v", step)
		}
		if parent.Type() != Mapping {
			return nil, fmt.Errorf("%q would go into %s, which is not a mapping", key, parent.Type())
		}
		return v.extend(parent, Quote(key), []byte(":"), nested), nil
	}
	return v.swap(parent, value), nil
}

func nest(value JSON, path []any) (JSON, error) {
	for _, step := range slices.Backward(path) {
		key, ok := step.(string)
		if !ok {
			return nil, fmt.Errorf("there is no element %v", step)
		}
		value = NewObject([]Member{{Quote(key), value}})
	}
	return value, nil
}

// Delete returns v without the member or element at path, if there is one.
func (v JSON) Delete(path ...any) JSON {
	if len(path) == 0 {
		return v
	}
	step := path[len(path)-1]
	child := v.Get(path[:len(path)-1]...).Get(step)
	if child == nil {
		return v
	}
	start := v.Offset(child)
	end := start + len(child)
	if key, ok := step.(string); ok {
		start -= len(Quote(key)) + len(":")
	}
	if v[end] == ',' {
		end++
	} else if v[start-1] == ',' {
		start--
	}
	return slices.Concat(v[:start], v[end:])
}

// swap replaces a part that was read out of v.
func (v JSON) swap(part, value JSON) JSON {
	start := v.Offset(part)
	return slices.Concat(v[:start], value, v[start+len(part):])
}

// extend adds an entry, given in pieces, at the end of a container that was read out of v.
func (v JSON) extend(container JSON, entry ...JSON) JSON {
	end := v.Offset(container) + len(container) - 1
	pieces := append(make([]JSON, 0, 6), v[:end])
	if container.Filled() {
		pieces = append(pieces, JSON(","))
	}
	return slices.Concat(append(append(pieces, entry...), v[end:])...)
}
