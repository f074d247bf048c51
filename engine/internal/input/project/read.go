package project

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// The keys of each mapping in the file. A test holds the JSON Schema to them.
var (
	projectKeys = []string{"apiVersion", "kind", "metadata", "name", "namespace", "vars", "sources", "transforms", "checks", "outputs", "lint", "history",
		"varFiles", "sensitive", "environments", "include", "health", "readSecrets"}
	environmentKeys = []string{"context", "vars", "varFiles"}
	stepKeys        = []string{"use", "name", "with", "select", "exclude", "protocol", "sha256", "files", "enforce", "environments", "allow", "verify"}
	selectorKeys    = []string{"group", "kind", "name", "namespace", "labels"}
	outputKeys      = []string{"from", "jsonpath"}
	fromKeys        = []string{"apiVersion", "group", "kind", "namespace", "name"}
	lintKeys        = []string{"disable"}
)

// project reads a whole file. given has the values that override its own for the variables.
func (n node) project(given assignments) *Project {
	n.open = append(n.open, n.reader)
	defer func() { n.open = n.open[:len(n.open)-1] }()
	n.allow(projectKeys)
	n.checkEnvironments()
	own := n.givenByFile()
	given = slices.Concat(own, given)
	n.readVars(given)

	p := &Project{}
	n.identity(p)
	if n.IdentityOnly {
		n.unused(func() { p.History = n.child("history").count() })
		n.unused(func() { n.includes(p, given) })
		n.unused(func() { n.content(&Project{}) })
	} else {
		p.History = n.child("history").count()
		n.includes(p, given)
		n.content(p)
	}
	n.outputs(p)
	n.health(p)

	n.checkDeclared(append(own, n.suspectAssignments()...))
	n.reportWarnings()
	return p
}

// identity reads the name and the namespace. An included project's name is only for when it is used alone.
func (n node) identity(p *Project) {
	included := len(n.open) > 1
	if !included {
		p.Name, p.Namespace = n.Name, n.Namespace
	}
	if p.Name == "" && !included {
		p.Name = n.child("name").text()
	}
	if read := func() { p.Namespace = n.child("namespace").text() }; included && n.IdentityOnly {
		n.unused(read)
	} else if p.Namespace == "" {
		read()
	}
	for key, value := range map[string]string{"name": p.Name, "namespace": p.Namespace} {
		if strings.Contains(n.child(key).value.Text(), "${") && n.withoutSensitive(value) != value {
			n.child(key).errorf("this holds a sensitive variable, and kx must be able to show it")
		}
	}
}

func (n node) includes(p *Project, given assignments) {
	given, winners := slices.Clone(given), given.winners()
	for name, v := range n.vars {
		if a, overridden := winners[name]; !overridden && v.lacks == "" {
			given = append(given, assignment{name: name, at: n.child("vars").child(name), settled: &v})
		} else if overridden && a.by == "" && a.settled == nil {
			a.settled = &v
			given = append(given, a)
		}
	}
	for _, element := range n.child("include").oneOrMany() {
		element.include(p, given)
	}
}

func (n node) content(p *Project) {
	n.child("lint").allow(lintKeys)
	p.hasSources = p.hasSources || n.child("sources").value.Filled()
	p.Sources = append(p.Sources, n.child("sources").sources()...)
	p.Transforms = append(p.Transforms, n.child("transforms").steps()...)
	p.Checks = append(p.Checks, n.child("checks").steps()...)
	p.OwnLintOff = n.child("lint").child("disable").texts()
	p.LintOff = append(p.LintOff, p.OwnLintOff...)
	p.ReadSecrets = n.child("readSecrets").secretGrants()
}

func (n node) outputs(p *Project) {
	for _, name := range n.child("outputs").keys() {
		var output Output
		at := n.child("outputs").child(name)
		if read := func() { output = at.output(name) }; !n.IdentityOnly {
			read()
		} else if !n.unused(read) {
			continue
		}
		if n.fetched != nil && output.From.Kind == "Secret" && !n.fetched.seesSecrets() {
			at.errorf("this reads a Secret; if you trust %s, give its include an allow with secrets: true", n.fetched.address)
		}
		at.addOutput(p, output)
	}
}

func (n node) sources() (sources []Source) {
	for _, element := range n.list() {
		var source Source
		picked := element.inEnvironment(func() { source = element.source() })
		source.Name, source.Provenance = n.stableName(source.Name), n.provenance()
		if picked {
			sources = append(sources, source)
		}
		if !n.IdentityOnly {
			n.declared = append(n.declared, declaredSource{source.Name, element, picked})
			n.sourceNames[source.Name] = true
		}
		if picked && !n.IdentityOnly {
			n.dependencies = append(n.dependencies, element.child("dependsOn").oneOrMany()...)
		}
	}
	return sources
}

func (n node) sha256() string {
	before := len(n.errors)
	sum := strings.ToLower(strings.TrimPrefix(n.text(), "sha256:"))
	if _, err := hex.DecodeString(sum); n.value != nil && (err != nil || len(sum) != 64) && len(n.errors) == before {
		n.errorf("expected 64 hexadecimal digits, as sha256sum prints them")
	}
	return sum
}

func (n node) steps() (steps []Step) {
	for _, element := range n.list() {
		if element.value.Type() != object.Mapping {
			element.errorf("a step is a mapping, such as {use: fix.star}")
			continue
		}
		var step Step
		if element.inEnvironment(func() { step = element.step() }) {
			steps = append(steps, step)
		}
	}
	return steps
}

func (n node) step() Step {
	n.allow(stepKeys)
	use, setting := n.child("use").required(), node.json
	if IsBuiltin(use) {
		setting = node.jsonText
	}
	return n.withProvenance(Step{
		Name: n.child("name").text(), Use: use, Dir: n.dir, With: n.child("with").obj(setting),
		Select: n.child("select").selectors(), Exclude: n.child("exclude").selectors(),
		Protocol: n.child("protocol").text(), SHA256: n.child("sha256").sha256(), node: &n,
		Files: n.child("files").texts(), Enforce: n.child("enforce").boolean(), Allow: n.child("allow").allowance(),
		Ignorable: !n.child("enforce").value.Unset() && !n.child("enforce").boolean(), Signer: n.child("verify").signer(use),
	})
}

func (n node) selectors() (selectors Selectors) {
	// A selector that lost its lines, say to wrong indentation, must not come to mean "everything".
	const empty = "a selector needs at least one of group, kind, name, namespace and labels"
	if n.value != nil && len(n.oneOrMany()) == 0 {
		n.errorf(empty)
	}
	for _, element := range n.oneOrMany() {
		element.allow(selectorKeys)
		if element.value.Unset() || string(element.value) == "{}" {
			element.errorf(empty)
		}
		for _, key := range element.keys() {
			if part := element.child(key); part.value.Unset() || part.value.Type() >= object.Array && !part.value.Filled() {
				part.errorf("this has no value; give it one, or remove it")
			}
		}
		s := Selector{
			Group: element.child("group").texts(), Kind: element.child("kind").texts(), Name: element.child("name").texts(),
			Namespace: element.child("namespace").texts(), Labels: map[string]string{},
		}
		for _, key := range element.child("labels").keys() {
			label := element.child("labels").child(key)
			s.Labels[label.substitute(key)] = label.text()
		}
		if err := s.Check(); err != nil {
			element.errorf("%v", err)
		}
		selectors = append(selectors, s)
	}
	return selectors
}

func (n node) output(name string) Output {
	from := n.child("from")
	n.allow(outputKeys)
	from.allow(fromKeys)
	o := Output{
		Name: name, Group: from.child("group").text(), JSONPath: n.child("jsonpath").required(), Position: n.position(),
		From: object.Ref{
			APIVersion: from.child("apiVersion").text(), Kind: from.child("kind").required(),
			Namespace: from.child("namespace").text(), Name: from.child("name").required(),
		},
	}
	o.Group = cmp.Or(o.Group, kinds.Group(o.From.APIVersion))
	return o
}
