package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

type variable struct {
	text  string
	unset bool        // it has no default and was given no value
	kind  object.Type // of its default
}

// readVars settles the variables. A default may use those above it.
func (n node) readVars(given map[string]string) {
	n.vars = map[string]variable{}
	names := n.keys()
	for _, name := range names {
		child := n.child(name)
		v := variable{kind: child.value.Type()}
		var overridden bool
		if v.text, overridden = given[name]; !overridden {
			v.text, v.unset = child.text(), child.value.Unset()
		}
		n.vars[name] = v
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			n.errorf("--var sets %q, which is not declared here%s", name, Suggest(name, names))
		}
	}
}

// substitute fills in each ${name}. "$${" stands for "${".
func (n node) substitute(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if out.WriteString(before); !found {
			return out.String()
		}
		if strings.HasSuffix(before, "$") {
			out.WriteString("{")
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			n.errorf(`a "${" is not closed; write "$${" for those two characters themselves`)
			return out.String() + "${" + after
		}
		out.WriteString(n.variable(name))
		text = rest
	}
}

func (n node) variable(name string) string {
	v, declared := n.vars[name]
	switch match, near := nearest.Match(name, slices.Collect(maps.Keys(n.vars))); {
	case v.unset:
		n.errorf("the variable %q has no default; set it with --var %[1]s=VALUE", name)
	case declared:
		return v.text
	case near:
		n.errorf("unknown variable %q; did you mean %q?", name, match)
	default:
		n.errorf(`unknown variable %q; declare it under vars, or write "$${%[1]s}" for the text itself`, name)
	}
	return name // a stand-in that causes no further errors
}

// typedVariable gives the number or boolean for an unquoted "${name}" whose default is one, and otherwise nil.
func (n node) typedVariable() object.JSON {
	name, opened := strings.CutPrefix(n.value.Text(), "${")
	name, closed := strings.CutSuffix(name, "}")
	v := n.vars[name]
	if !opened || !closed || v.kind != object.Number && v.kind != object.Bool {
		return nil
	}
	typed, err := object.Parse([]byte(v.text))
	if _, unquoted := n.document.Literal(n.path); !unquoted || err != nil || typed.Type() != v.kind || string(typed) != v.text {
		return nil
	}
	return typed
}
