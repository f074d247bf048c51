package main

import (
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// patterns caches compiled expressions, since a script uses the same few for every object.
type patterns map[string]*regexp.Regexp

// regexpModule has the functions of Python's re, over RE2 syntax.
func regexpModule() *starlarkstruct.Module {
	p := patterns{}
	return module("regexp", map[string]helper{
		"search":    p.helper("%s", firstMatch),
		"match":     p.helper(`\A(?:%s)`, firstMatch),
		"fullmatch": p.helper(`\A(?:%s)\z`, firstMatch),
		"findall":   p.helper("%s", findAll),
		"split": p.helper("%s", func(re *regexp.Regexp, text string) starlark.Value {
			return starlark.NewList(values(re.Split(text, -1)))
		}),
		"sub":    p.substitute,
		"escape": ofText(func(text string) (starlark.Value, error) { return starlark.String(regexp.QuoteMeta(text)), nil }),
	})
}

func (p patterns) compile(pattern string) (*regexp.Regexp, error) {
	const maxCached = 256
	if re := p[pattern]; re != nil {
		return re, nil
	}
	re, err := regexp.Compile(pattern)
	if err == nil && len(p) < maxCached {
		p[pattern] = re
	}
	return re, err
}

func (p patterns) helper(anchors string, run func(*regexp.Regexp, string) starlark.Value) helper {
	return func(unpack unpacker) (starlark.Value, error) {
		var pattern, text string
		if err := unpack("pattern", &pattern, "text", &text); err != nil {
			return nil, err
		}
		re, err := p.compile(strings.Replace(anchors, "%s", pattern, 1))
		if err != nil {
			return nil, err
		}
		return run(re, text), nil
	}
}

func values(texts []string) starlark.Tuple {
	tuple := make(starlark.Tuple, len(texts))
	for i, text := range texts {
		tuple[i] = starlark.String(text)
	}
	return tuple
}

// firstMatch returns None, or a match with the methods group and groups.
func firstMatch(re *regexp.Regexp, text string) starlark.Value {
	bounds := re.FindStringSubmatchIndex(text)
	if bounds == nil {
		return starlark.None
	}
	groups := make(starlark.Tuple, len(bounds)/2)
	for i := range groups {
		if groups[i] = starlark.None; bounds[2*i] >= 0 {
			groups[i] = starlark.String(text[bounds[2*i]:bounds[2*i+1]])
		}
	}
	return module("match", map[string]helper{
		"groups": func(unpack unpacker) (starlark.Value, error) { return groups[1:], unpack() },
		"group": func(unpack unpacker) (starlark.Value, error) {
			var which starlark.Value = starlark.MakeInt(0)
			if err := unpack("group?", &which); err != nil {
				return nil, err
			}
			i, err := starlark.AsInt32(which)
			if name, ok := starlark.AsString(which); ok {
				i, err = re.SubexpIndex(name), nil
			}
			if err != nil || i < 0 || i >= len(groups) {
				return nil, fmt.Errorf("no group %s", which)
			}
			return groups[i], nil
		},
	})
}

func findAll(re *regexp.Regexp, text string) starlark.Value {
	var found []starlark.Value
	for _, groups := range re.FindAllStringSubmatch(text, -1) {
		if len(groups) > 2 {
			found = append(found, values(groups[1:]))
		} else {
			found = append(found, starlark.String(groups[len(groups)-1]))
		}
	}
	return starlark.NewList(found)
}

func (p patterns) substitute(unpack unpacker) (starlark.Value, error) {
	var (
		pattern, replacement, text string
		count                      int
	)
	if err := unpack("pattern", &pattern, "replacement", &replacement, "text", &text, "count?", &count); err != nil {
		return nil, err
	}
	re, err := p.compile(pattern)
	if err != nil {
		return nil, err
	}
	if count == 0 {
		count = -1
	}
	var out []byte
	template, copied := p.goTemplate(replacement), 0
	for _, bounds := range re.FindAllStringSubmatchIndex(text, count) {
		out, copied = re.ExpandString(append(out, text[copied:bounds[0]]...), template, text, bounds), bounds[1]
	}
	return starlark.String(append(out, text[copied:]...)), nil
}

// goTemplate turns Python's \1 and \g<name> into Go's ${1} and ${name}, and keeps $ literal.
func (p patterns) goTemplate(replacement string) string {
	special, _ := p.compile(`\$|\\[\\nt]|\\\d\d?|\\g<\w+>`)
	return special.ReplaceAllStringFunc(replacement, func(found string) string {
		switch found {
		case "$":
			return "$$"
		case `\\`:
			return `\`
		case `\n`:
			return "\n"
		case `\t`:
			return "\t"
		default:
			return "${" + strings.Trim(strings.TrimPrefix(found[1:], "g<"), ">") + "}"
		}
	})
}
