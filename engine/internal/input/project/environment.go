package project

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/glob"
)

// Environment is one of the places that a project is installed in.
type Environment struct {
	Name string
	// Context is the name of a context in the kubeconfig. It is "" if the project gives none.
	Context string
}

// Environments returns those that a project file declares, in its order. It needs no variable and no key.
func Environments(path string) ([]Environment, error) {
	path = File(path)
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	l := newLoading(filepath.Dir(path), Options{})
	var environments []Environment
	if top, ok := l.top(manifest.File{Name: path}, data, l.root); ok {
		top.allow(projectKeys)
		top.checkEnvironments()
		environments = top.environments().all
		top.reportWarnings()
	}
	return environments, l.errors.Err()
}

// environmentName keeps names fit for a label, and apart from globs.
var environmentName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)

// environmentList is what a file says of all its environments, whichever one is picked.
type environmentList struct {
	all   []Environment
	names []string
	// variables has those that any of them sets, each once.
	variables []string
	// errors and readAsText are what reading them left in the reader.
	errors     manifest.Findings
	readAsText []string
}

func (r *reader) environments() *environmentList {
	r.once.Do(func() {
		scratch := &reader{loading: &loading{}, parsedFile: r.parsedFile, file: r.file, document: r.document}
		declared := node{reader: scratch, value: r.document.Value}.child("environments")
		list := environmentList{names: declared.keys()}
		for _, name := range list.names {
			settings := declared.child(name)
			if !environmentName.MatchString(name) {
				settings.errorf(`an environment's name has at most 63 letters, digits, ".", "_" and "-"`)
			}
			settings.allow(environmentKeys)
			list.all = append(list.all, Environment{name, settings.child("context").constant()})
			list.variables = append(list.variables, settings.child("vars").keys()...)
		}
		slices.Sort(list.variables)
		list.variables = slices.Compact(list.variables)
		list.errors, list.readAsText = scratch.errors, scratch.readAsText
		r.listed = list
	})
	return &r.listed
}

func (r *reader) checkEnvironments() {
	list := r.environments()
	r.errors, r.readAsText = append(r.errors, list.errors...), append(r.readAsText, list.readAsText...)
}

// suspectAssignments returns those of every environment, if any of them sets a variable that is not declared.
func (n node) suspectAssignments() (given assignments) {
	list := n.environments()
	if !slices.ContainsFunc(list.variables, func(name string) bool { return !n.reachable[name] }) {
		return nil
	}
	for _, name := range list.names {
		given = append(given, n.child("environments").child(name).child("vars").assignments()...)
	}
	return given
}

// constant is text for a value that is needed before the variables are known.
func (n node) constant() string {
	if strings.Contains(n.value.Text(), "${") {
		n.errorf("this is read before the variables, so it cannot use one")
		return ""
	}
	return n.text()
}

// applies reads a source's or a step's list of environments, and reports whether the picked one is among them.
func (n node) applies() bool {
	if n.value == nil {
		return true
	}
	var known []string
	for _, r := range n.open {
		known = append(known, r.environments().names...)
	}
	elements, applies := n.oneOrMany(), false
	if len(elements) == 0 {
		n.errorf("name at least one environment, or remove this key to mean all of them")
	}
	for _, element := range elements {
		pattern := element.constant()
		if !slices.ContainsFunc(known, func(name string) bool { return glob.Match(pattern, name) }) {
			element.errorf("there is no environment %q%s", pattern, Suggest(pattern, known))
		}
		applies = applies || n.Environment != "" && glob.Match(pattern, n.Environment)
	}
	return applies
}

// unused reads a part of the file that this run does not need. Its mistakes count, but its variables need no value.
// It reports whether they all had one.
func (r *reader) unused(read func()) (complete bool) {
	outer, before := r.lacking, len(r.errors)
	r.lacking = &[]string{}
	read()
	complete = len(*r.lacking) == 0
	if !complete {
		r.errors = r.errors[:before] // they may be about a value that is only missing
	}
	r.lacking = outer
	return complete
}

// inEnvironment reads a source or a step, and reports whether the picked environment has it.
func (n node) inEnvironment(read func()) bool {
	if n.child("environments").applies() {
		read()
		return true
	}
	n.unused(read)
	return false
}
