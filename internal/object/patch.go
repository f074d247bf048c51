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

// PatchContext is Patch for an untrusted patch, which may take long.
func (v JSON) PatchContext(ctx context.Context, patch JSON) (JSON, error) {
	if patch.Type() != Array {
		return nil, fmt.Errorf("a JSON patch is a list of operations, not %s", patch.Type())
	}
	// size is never less than that of the result, and is measured only when it passes the limit.
	d, size, nests := draft{text: v}, len(v)+len(patch), false
	limit := maxGrowth * size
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
		copied, err := d.operate(op.Text(), path, from, value)
		size += copied
		if size > limit {
			size = len(d.join())
		}
		if err == nil && size > limit {
			err = fmt.Errorf("its copies grow the object more than %d-fold", maxGrowth)
		}
		if err != nil {
			return nil, fmt.Errorf("patch operation %d (%s %s): %w", i+1, op.Text(), path.Text(), err)
		}
		nests = nests || from != nil || value.Filled()
	}
	v = d.join()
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

// operate does one operation, and returns how many bytes it copied.
func (d *draft) operate(op string, path, from, value JSON) (copied int, err error) {
	pointer, err := pointerOf(path)
	switch {
	case !slices.Contains(operations, op):
		return 0, errors.New(`"op" must be add, remove, replace, move, copy or test`)
	case value == nil && (op == "add" || op == "replace" || op == "test"):
		return 0, errors.New(`it has no "value"`)
	case err != nil:
		return 0, err
	case op == "test":
		current, err := d.get(pointer)
		if err == nil && !Equal(current, value) {
			err = errors.New("the value differs")
		}
		return 0, err
	case op != "move" && op != "copy":
		return 0, d.edit(op, pointer, value)
	}
	source, err := pointerOf(from)
	if err == nil {
		value, err = d.get(source)
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf(`"from": %w`, err)
	case op == "copy":
		return len(value), d.edit("add", pointer, value)
	case source == pointer:
		return 0, nil
	case strings.HasPrefix(pointer, source+"/"):
		return 0, errors.New("a value cannot move into itself")
	}
	if err := d.edit("remove", source, nil); err != nil {
		return 0, err
	}
	return 0, d.edit("add", pointer, value)
}

var operations = []string{"add", "remove", "replace", "move", "copy", "test"}

func pointerOf(path JSON) (string, error) {
	text := path.Text()
	if path.Type() != String || text != "" && text[0] != '/' {
		return "", errors.New("the path must be a JSON pointer, such as /metadata/name")
	}
	return text, nil
}

// edit does an "add", "replace" or "remove" at a pointer that is not empty.
func (v JSON) edit(op, pointer string, value JSON) (JSON, error) {
	if op == "add" {
		return v.add(pointer, value)
	}
	target, err := v.existing(pointer)
	switch {
	case err != nil:
		return nil, err
	case op == "replace":
		return v.swap(target.value, value), nil
	}
	return v.Delete(target.path...), nil
}

func (v JSON) add(pointer string, value JSON) (JSON, error) {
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
		return nil, errNoIndex
	}
	return v.extend(at.parent, value), nil
}

// place is where a JSON pointer leads. Its value is nil if only the parent exists.
type place struct {
	parent, value JSON
	path          []any
	token         string
}

func (v JSON) existing(pointer string) (place, error) {
	at, err := v.resolve(pointer)
	if err == nil && at.value == nil {
		err = errNoField
	}
	return at, err
}

func (v JSON) resolve(pointer string) (place, error) {
	at := place{value: v}
	at.path = make([]any, 0, strings.Count(pointer, "/"))
	for token := range strings.SplitSeq(pointer[1:], "/") {
		at.parent = at.value
		at.token = unescape(token)
		var step any = at.token
		if at.parent.Type() < Array {
			return at, errNoParent
		}
		if at.parent.Type() == Array {
			if index, isIndex := listIndex(token); isIndex {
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
