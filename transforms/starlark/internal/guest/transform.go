package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// transform is a loaded script.
type transform struct {
	thread   *starlark.Thread
	takesAll bool
	function *starlark.Function
	config   starlark.Value
	parser   parser
	results  []byte // for the object in hand, each with a comma after it
	crashed  bool
}

func (t *transform) call(subject starlark.Value) (starlark.Value, error) {
	args := starlark.Tuple{subject, t.config}
	if t.function.NumParams() == 1 && !t.function.HasVarargs() {
		args = args[:1]
	}
	return starlark.Call(t.thread, t.function, args, nil)
}

// answer writes the reply for one object. After a crash the run has failed, and one report of the bug is enough.
func (t *transform) answer(out []byte, line string) []byte {
	if t.crashed {
		return append(out, "{}"...)
	}
	out = append(out, '{')
	if change, err := t.appendChange(out, line); err != nil {
		t.crash(err)
	} else {
		out = change
	}
	return t.closeReply(out)
}

func (t *transform) appendChange(out []byte, line string) ([]byte, error) {
	obj, err := t.parser.parse(line)
	if err != nil {
		return nil, err
	}
	returned, err := t.call(obj)
	if err != nil {
		return nil, err
	}
	objects, err := asObjects(returned, starlark.Tuple{obj})
	if err != nil {
		return nil, err
	}
	if len(objects) == 1 && objects[0] == obj {
		return appendPatch(out, t.parser.nodes)
	}
	out, err = appendJSON(append(out, `"objects":`...), objects, 0)
	return append(out, ','), err
}

// answerAll returns the ResourceList that transform_all makes of the items.
func (t *transform) answerAll(items starlark.Value) []byte {
	if items == starlark.None {
		items = starlark.NewList(nil)
	}
	out := []byte(`{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList","items":`)
	full, err := t.appendItems(out, items)
	if err != nil {
		t.crash(err)
		full = append(out, "[]"...)
	}
	return t.closeReply(append(full, ','))
}

func (t *transform) appendItems(out []byte, items starlark.Value) ([]byte, error) {
	if !t.takesAll {
		return appendJSON(out, items, 0)
	}
	returned, err := t.call(items)
	if err != nil {
		return nil, err
	}
	if returned == starlark.None {
		returned = items
	}
	objects, err := asObjects(returned, nil)
	if err != nil {
		return nil, err
	}
	return appendJSON(out, objects, 0)
}

// asObjects reads what a function returned.
func asObjects(returned starlark.Value, forNone starlark.Tuple) (objects starlark.Tuple, _ error) {
	switch returned := returned.(type) {
	case starlark.NoneType:
		return forNone, nil
	case *starlark.List:
		objects = slices.Collect(returned.Elements())
	case starlark.Tuple:
		objects = returned
	default:
		objects = starlark.Tuple{returned}
	}
	for _, object := range objects {
		if _, ok := object.(*starlark.Dict); !ok {
			return nil, fmt.Errorf("returned a %s where an object belongs: return nothing, or a list of dicts ([] drops)", object.Type())
		}
	}
	return objects, nil
}

func (t *transform) closeReply(out []byte) []byte {
	if len(t.results) > 0 {
		out = closeWith(append(append(out, `"results":[`...), t.results...), ']')
		t.results = t.results[:0]
	}
	return closeWith(out, '}')
}

func (t *transform) crash(err error) {
	if _, inScript := errors.AsType[*starlark.EvalError](err); !inScript {
		err = fmt.Errorf("%s: %s: %w", t.function.Position(), t.function.Name(), err)
	}
	t.crashed = true
	t.report("error", describe(err), "", starlark.None)
}

func (t *transform) reporter(name, severity string) *starlark.Builtin {
	return builtin(name, func(unpack unpacker) (starlark.Value, error) {
		var (
			message, path string
			obj           starlark.Value = starlark.None
		)
		if err := unpack("message", &message, "path??", &path, "obj?", &obj); err != nil {
			return nil, err
		}
		t.report(severity, message, path, obj)
		return starlark.None, nil
	})
}

func (t *transform) report(severity, message, path string, obj starlark.Value) {
	out := appendQuoted(append(t.results, `{"severity":`...), severity)
	out = appendQuoted(append(out, `,"message":`...), message)
	if path != "" {
		out = append(appendQuoted(append(out, `,"field":{"path":`...), path), '}')
	}
	if obj != starlark.None {
		out = appendQuoted(append(out, `,"resourceRef":{"apiVersion":`...), lookupString(obj, "apiVersion"))
		out = appendQuoted(append(out, `,"kind":`...), lookupString(obj, "kind"))
		out = appendQuoted(append(out, `,"namespace":`...), lookupString(obj, "metadata", "namespace"))
		out = append(appendQuoted(append(out, `,"name":`...), lookupString(obj, "metadata", "name")), '}')
	}
	t.results = append(out, "},"...)
}

// describe leads with the script's line, and names the nearest few calls that led there.
func describe(err error) string {
	const maxPlaces = 4
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err.Error()
	}
	// A failure in a loaded file is wrapped in one about the load statement, and its own stack has both places.
	if inner, ok := errors.AsType[*starlark.EvalError](failure.Unwrap()); ok {
		return describe(inner)
	}
	var places []string
	for _, frame := range slices.Backward(failure.CallStack) {
		if frame.Pos.Line > 0 && len(places) < maxPlaces {
			places = append(places, frame.Pos.String())
		}
	}
	switch len(places) {
	case 0:
		return failure.Msg
	case 1:
		return places[0] + ": " + failure.Msg
	default:
		return fmt.Sprintf("%s: %s (called from %s)", places[0], failure.Msg, strings.Join(places[1:], ", "))
	}
}
