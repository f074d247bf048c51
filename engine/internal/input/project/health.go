package project

import (
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// healthKeys has Flux's names too, current and inProgress, so that its healthCheckExprs can be pasted in.
var healthKeys = []string{"apiVersion", "kind", "ready", "failed", "progressing", "current", "inProgress"}

// health reads the file's own rules, which take the place of an included project's for the same kind.
func (n node) health(p *Project) {
	var own rule.Set
	for _, element := range n.child("health").list() {
		var read rule.Rule
		if parse := func() { read = element.healthRule() }; !n.IdentityOnly {
			parse()
		} else if !n.unused(parse) {
			continue
		}
		if slices.ContainsFunc(own, read.SameKind) {
			element.errorf("another health rule is for the same kind; a rule covers all versions of its kind")
		}
		own = append(own, read)
	}
	p.Health = slices.DeleteFunc(p.Health, func(included rule.Rule) bool { return slices.ContainsFunc(own, included.SameKind) })
	for i, included := range p.Health {
		if slices.ContainsFunc(p.Health[:i], included.SameKind) {
			n.child("include").errorf("two included projects have different health rules for %s; give this file a rule of its own for it", included.Kind)
		}
	}
	p.Health = append(p.Health, own...)
}

// adoptHealth adds an included project's rules. Those that contradict each other are left for health to settle.
func (p *Project) adoptHealth(included *Project) {
	for _, r := range included.Health {
		if !slices.Contains(p.Health, r) {
			p.Health = append(p.Health, r)
		}
	}
}

func (n node) healthRule() rule.Rule {
	if n.value.Type() != object.Mapping {
		n.errorf("a health rule is a mapping, such as {apiVersion: example.com/v1, kind: Widget, ready: status.up}")
		return rule.Rule{}
	}
	before := len(n.errors)
	n.allow(healthKeys)
	apiVersion := n.child("apiVersion").required()
	if apiVersion != "" && apiVersion != "v1" && !strings.Contains(apiVersion, "/") {
		n.child("apiVersion").errorf("expected a group and a version, such as %s/v1", apiVersion)
	}
	read := rule.Rule{Group: kinds.Group(apiVersion), Kind: rule.AnyKind, Expressions: rule.Expressions{
		Ready: n.expression("ready", "current"), Failed: n.expression("failed"), Progressing: n.expression("progressing", "inProgress"),
	}}
	if n.child("kind").value != nil {
		read.Kind = n.child("kind").required()
	}
	if read.Expressions == (rule.Expressions{}) && len(n.errors) == before {
		n.errorf("a health rule needs at least one of ready, failed and progressing")
	}
	return read
}

// expression reads the CEL expression that stands under one of several names.
func (n node) expression(names ...string) string {
	given := slices.DeleteFunc(names, func(name string) bool { return n.child(name).value == nil })
	if len(given) == 0 {
		return ""
	}
	at := n.child(given[len(given)-1])
	if len(given) > 1 {
		at.errorf("%s is another name for %s; keep one", given[1], given[0])
	}
	before := len(n.errors)
	expression := strings.TrimSpace(at.required())
	if len(n.errors) > before {
		return expression
	}
	if strings.Contains(at.value.Text(), "${") && n.withoutSensitive(expression) != expression {
		at.errorf("this holds a sensitive variable, and kx must be able to store and show it")
	} else if err := rule.Check(expression); err != nil {
		at.errorf("%v", err)
	}
	return expression
}
