package object

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxGrowth bounds a result by the size of the value and the patch together, since each "copy" can double it.
const maxGrowth = 16

// Patch applies an RFC 6902 JSON Patch.
func (v JSON) Patch(patch JSON) (JSON, error) { return v.PatchContext(context.Background(), patch) }

// PatchContext is Patch for an untrusted patch, whose every operation costs a pass over v.
func (v JSON) PatchContext(ctx context.Context, patch JSON) (JSON, error) {
	if patch.Type() != Array {
		return nil, fmt.Errorf("a JSON patch is a list of operations, not %s", patch.Type())
	}
	limit, nests := maxGrowth*(len(v)+len(patch)), false
	for i, operation := range patch.Elements() {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var op, path, from, value JSON
		for key, member := range operation.Members() {
			switch string(key) {
			case `"op"`:
				op = member
			case `"path"`:
				path = member
			case `"from"`:
				from = member
			case `"value"`:
				value = member
			}
		}
		next, err := v.operate(op.Text(), path, from, value)
		if err == nil && len(next) > limit {
			err = fmt.Errorf("its copies grow the object more than %d-fold", maxGrowth)
		}
		if err != nil {
			return nil, fmt.Errorf("patch operation %d (%s %s): %w", i+1, op.Text(), path.Text(), err)
		}
		v, nests = next, nests || from != nil || value.Filled()
	}
	if nests && v.tooDeep() {
		return nil, fmt.Errorf("the patched object nests deeper than %d levels", MaxDepth)
	}
	return v, nil
}

func (v JSON) tooDeep() bool {
	depth := 0
	for i := 0; i < len(v) && depth <= MaxDepth; i++ {
		switch v[i] {
		case '"':
			i = skipString(v, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth > MaxDepth
}

func (v JSON) operate(op string, path, from, value JSON) (JSON, error) {
	switch op {
	case "add", "replace", "test":
		if value == nil {
			return nil, errors.New(`it has no "value"`)
		}
	case "move", "copy":
		source, err := v.existing(from)
		if err != nil {
			return nil, fmt.Errorf(`"from": %w`, err)
		}
		value = source.value
		if op == "move" && from.Text() != path.Text() {
			if strings.HasPrefix(path.Text(), from.Text()+"/") {
				return nil, errors.New("a value cannot move into itself")
			}
			v = v.Delete(source.path...)
		} else if op == "move" {
			return v, nil
		}
	case "remove":
	default:
		return nil, errors.New(`"op" must be add, remove, replace, move, copy or test`)
	}
	if op == "add" || op == "move" || op == "copy" {
		return v.add(path, value)
	}
	target, err := v.existing(path)
	switch {
	case err != nil:
		return nil, err
	case op == "replace":
		return v.swap(target.value, value), nil
	case op == "test" && !Equal(target.value, value):
		return nil, errors.New("the value differs")
	case op == "test":
		return v, nil
	case len(target.path) == 0:
		return nil, errors.New("the whole object cannot be removed")
	}
	return v.Delete(target.path...), nil
}

func (v JSON) add(pointer, value JSON) (JSON, error) {
	at, err := v.resolve(pointer)
	if err != nil {
		return nil, err
	}
	if at.parent.Type() != Array {
		if at.value != nil {
			return v.swap(at.value, value), nil
		}
		return v.extend(at.parent, Quote(at.token), JSON(":"), value), nil
	}
	if at.value != nil {
		start := v.Offset(at.value)
		return slices.Concat(v[:start], value, JSON(","), v[start:]), nil
	}
	if at.token != "-" && at.token != strconv.Itoa(len(at.parent.List())) {
		return nil, errors.New("the list has no such index")
	}
	return v.extend(at.parent, value), nil
}

// place is where a JSON pointer leads. Its value is nil if only the parent exists.
type place struct {
	parent, value JSON
	path          []any
	token         string
}

func (v JSON) existing(pointer JSON) (place, error) {
	at, err := v.resolve(pointer)
	if err == nil && at.value == nil {
		err = errors.New("there is no such field")
	}
	return at, err
}

func (v JSON) resolve(pointer JSON) (place, error) {
	at := place{value: v}
	text := pointer.Text()
	if pointer.Type() != String || text != "" && text[0] != '/' {
		return at, errors.New("the path must be a JSON pointer, such as /metadata/name")
	}
	if text == "" {
		return at, nil
	}
	at.path = make([]any, 0, strings.Count(text, "/"))
	for token := range strings.SplitSeq(text[1:], "/") {
		at.parent = at.value
		at.token = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
		var step any = at.token
		if at.parent.Type() < Array {
			return at, errors.New("its parent does not exist; add that first")
		}
		if at.parent.Type() == Array {
			if index, err := strconv.Atoi(token); err == nil && strconv.Itoa(index) == token {
				step = index
			}
		}
		at.value, at.path = at.parent.Get(step), append(at.path, step)
	}
	return at, nil
}

// Merge applies an RFC 7386 JSON Merge Patch.
func (v JSON) Merge(patch JSON) JSON {
	if patch.Type() != Mapping {
		return patch
	}
	var merged []Member
	for _, pair := range PairMembers(v, patch) {
		switch pair.After.Type() {
		case Absent:
			merged = append(merged, Member{pair.Key, pair.Before})
		case Null:
		default:
			merged = append(merged, Member{pair.Key, pair.Before.Merge(pair.After)})
		}
	}
	return NewObject(merged)
}
