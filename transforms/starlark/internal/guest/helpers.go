package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// unpacker reads a call's arguments, as starlark.UnpackArgs does.
type unpacker func(pairs ...any) error

type helper func(unpacker) (starlark.Value, error)

func builtin(name string, run helper) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		value, err := run(func(pairs ...any) error { return starlark.UnpackArgs(name, args, named, pairs...) })
		if err != nil && !strings.HasPrefix(err.Error(), name) {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return value, err
	})
}

func module(name string, members map[string]helper) *starlarkstruct.Module {
	m := &starlarkstruct.Module{Name: name, Members: starlark.StringDict{}}
	for member, run := range members {
		m.Members[member] = builtin(name+"."+member, run)
	}
	return m
}

// ofText is a helper whose one argument is a string.
func ofText(run func(string) (starlark.Value, error)) helper {
	return func(unpack unpacker) (starlark.Value, error) {
		var text string
		if err := unpack("text", &text); err != nil {
			return nil, err
		}
		return run(text)
	}
}

func helpers() starlark.StringDict {
	patterns := regexpModule()
	return starlark.StringDict{
		"containers": builtin("containers", containers),
		"json":       module("json", map[string]helper{"encode": encodeJSON, "decode": ofText(decodeJSON)}),
		"yaml":       module("yaml", map[string]helper{"encode": encodeYAML, "decode": ofText(decodeYAML), "decode_all": ofText(decodeAllYAML)}),
		"base64":     module("base64", map[string]helper{"encode": ofText(encodeBase64), "decode": ofText(decodeBase64)}),
		"regexp":     patterns,
		"re":         patterns,
	}
}

func containers(unpack unpacker) (starlark.Value, error) {
	var obj *starlark.Dict
	if err := unpack("obj", &obj); err != nil {
		return nil, err
	}
	var pod starlark.Value
	switch lookupString(obj, "kind") {
	case "Pod":
		pod = lookup(obj, "spec")
	case "PodTemplate":
		pod = lookup(obj, "template", "spec")
	case "CronJob":
		pod = lookup(obj, "spec", "jobTemplate", "spec", "template", "spec")
	default:
		pod = lookup(obj, "spec", "template", "spec")
	}
	var all []starlark.Value
	for _, key := range []string{"initContainers", "containers", "ephemeralContainers"} {
		if list, ok := lookup(pod, key).(*starlark.List); ok {
			all = slices.AppendSeq(all, list.Elements())
		}
	}
	return starlark.NewList(all), nil
}

func encodeJSON(unpack unpacker) (starlark.Value, error) {
	var (
		value  starlark.Value
		indent uint8
	)
	if err := unpack("value", &value, "indent??", &indent); err != nil {
		return nil, err
	}
	text, err := appendJSON(nil, value, 0)
	if err != nil || indent == 0 {
		return starlark.String(text), err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, text, "", strings.Repeat(" ", int(indent)))
	return starlark.String(indented.String()), err
}

func decodeJSON(text string) (starlark.Value, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	return parseJSON(text)
}

func encodeBase64(text string) (starlark.Value, error) {
	return starlark.String(base64.StdEncoding.EncodeToString([]byte(text))), nil
}

func decodeBase64(text string) (starlark.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return starlark.String(decoded), err
}
