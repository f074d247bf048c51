package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

// maxSubstituted bounds what all the variables of a project put in. A few defaults that each double the one before
// would otherwise fill the memory.
const maxSubstituted = 32 << 20

// substitute fills in each ${name}. "$${" stands for "${".
func (n node) substitute(text string) string {
	if n.verbatim {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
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
		out.WriteString(n.variableText(name))
		text = rest
	}
}

func (n node) variableText(name string) string {
	v, declared := n.vars[name]
	switch {
	case !declared && name == environmentVariable:
		return n.environmentName()
	case !declared:
		if match, near := nearest.Match(name, slices.Collect(maps.Keys(n.vars))); near {
			n.errorf("unknown variable %q; did you mean %q?", name, match)
		} else {
			n.errorf(`unknown variable %q; declare it under vars, or write "$${%[1]s}" for the text itself`, name)
		}
	case v.lacks != "" && n.lacking != nil:
		*n.lacking = append(*n.lacking, v.lacks)
	case v.lacks != "" && n.brokenVarFile:
	case v.lacks != "" && n.unreadable != nil:
		n.errorf("the variable %q may be set in a file that cannot be read; give Input.Name and Input.Namespace, or mend this: %v", v.lacks, n.unreadable)
	case v.lacks != "":
		n.errorf("the variable %q has no default; set it with Input.Vars %[1]s=VALUE or %s%[1]s", v.lacks, environPrefix)
	case !v.isScalar():
		n.errorf("the variable %q is %s, and only text fits here", name, v.typed.Type())
	case n.spend(len(v.text)):
		if v.notNumber != nil {
			v.notNumber.at.warnf("the variable %q is used as text, since its value is no number as its default is; put the default in quotes", name)
		}
		return v.text
	}
	return name // a stand-in that causes no further errors
}

// environmentVariable is built in, unless the file declares a variable of that name.
const environmentVariable = "environment"

func (n node) environmentName() string {
	switch {
	case n.Environment != "":
		return n.Environment
	case n.lacking != nil:
		*n.lacking = append(*n.lacking, environmentVariable)
	default:
		n.errorf("${environment} is the name of the environment, and none is picked; set Input.Environment")
	}
	return environmentVariable
}

// namesEnvironment reports whether text uses the built-in variable.
func (n node) namesEnvironment(text string) bool {
	declared := n.document.Value.Get("vars", environmentVariable) != nil
	return !declared && strings.Contains(text, "${"+environmentVariable+"}")
}

// spend counts bytes against maxSubstituted, and reports whether they fit.
func (n node) spend(size int) bool {
	before := n.substituted
	n.substituted += size
	if before <= maxSubstituted && n.substituted > maxSubstituted {
		n.errors = append(n.errors, n.position().Errorf(manifest.RuleLimit,
			"the variables come to more than the limit of %d MiB; look for defaults that repeat one another", maxSubstituted>>20))
	}
	return n.substituted <= maxSubstituted
}

// wholeVariable returns the variable, if the value is "${name}" and nothing else.
func (n node) wholeVariable() (variable, bool) {
	name, opened := strings.CutPrefix(n.value.Text(), "${")
	name, closed := strings.CutSuffix(name, "}")
	v, declared := n.vars[name]
	return v, opened && closed && declared
}

// typedVariable returns the value of a "${name}" that is no text, and otherwise nil. Quotes make text of a number or a boolean.
func (n node) typedVariable() object.JSON {
	v, whole := n.wholeVariable()
	if !whole {
		return nil
	}
	_, unquoted := n.document.Literal(n.path)
	switch {
	case !v.isScalar() && !n.spend(len(v.typed)):
		return object.JSON("null")
	case !v.isScalar():
		return v.typed
	case unquoted && v.notNumber != nil:
		v.notNumber.wrongType(object.Number, "to allow text, put the default in quotes")
		return object.JSON("0")
	case unquoted && v.oddNumber:
		n.warnf("this is passed on as text, since the number would lose its spelling, as 1.10 does; write it in its shortest form, or put this in quotes")
	case unquoted:
		return v.typed
	case string(v.typed) == "false" && slices.Contains(n.path, any("helm")):
		n.warnf(`in quotes, this gives the chart the text %q, which a template takes for true; for a boolean, put it on a line of its own without quotes`, v.text)
	}
	return nil
}
