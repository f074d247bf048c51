package project

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// environPrefix starts the names of the environment variables that set a project's.
const environPrefix = "KX_VAR_"

// assignment gives a variable a value other than its default.
type assignment struct {
	name string
	// at is the value in a file. For one from elsewhere, it is the place for messages, and by says what gave the text.
	at       node
	by, text string
	// settled is the variable of an including project.
	settled *variable
}

// assignments are in rising order of precedence.
type assignments []assignment

// winners returns the assignment that counts for each variable.
func (list assignments) winners() map[string]assignment {
	byName := make(map[string]assignment, len(list))
	for _, a := range list {
		byName[a.name] = a
	}
	return byName
}

// givenByCaller returns the assignments that come from outside the project.
func (n node) givenByCaller() (given assignments) {
	for _, pair := range n.Environ {
		if key, text, _ := strings.Cut(pair, "="); strings.HasPrefix(key, environPrefix) {
			given = append(given, assignment{name: key[len(environPrefix):], at: n.child("vars"), by: key, text: text})
		}
	}
	for _, path := range n.VarFiles {
		given = append(given, n.varFile(path)...)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Vars)) {
		given = append(given, assignment{name: name, at: n.child("vars"), by: "--var", text: n.Vars[name]})
	}
	return given
}

// givenByFile returns the assignments of a project's own varFiles, and then those of its environment.
func (n node) givenByFile() assignments {
	given := n.child("varFiles").varFiles()
	if n.Environment != "" {
		settings := n.child("environments").child(n.Environment)
		given = slices.Concat(given, settings.child("vars").assignments(), settings.child("varFiles").varFiles())
	}
	return given
}

func (n node) assignments() (given assignments) {
	for _, name := range n.keys() {
		given = append(given, assignment{name: name, at: n.child(name)})
	}
	return given
}

func (n node) varFiles() (given assignments) {
	for _, element := range n.oneOrMany() {
		if element.value.Type() == object.Mapping {
			if path, present := element.optionalFile(node.varFileName); present {
				given = append(given, element.varFile(path)...)
			}
		} else if path := element.varFileName(); path != "" {
			given = append(given, element.varFile(resolve(n.dir, path))...)
		}
	}
	return given
}

// varFileName is read before the variables, so it may use only the one that is built in.
func (n node) varFileName() string {
	text := n.value.Text()
	if n.namesEnvironment(text) && strings.Count(text, "${") == strings.Count(text, "${"+environmentVariable+"}") {
		return n.text()
	}
	return n.constant()
}

// varFile reads a file of variables that n names.
func (n node) varFile(path string) assignments {
	defer func(before int) { n.brokenVarFile = n.brokenVarFile || len(n.errors) > before }(len(n.errors))
	data, err := n.readVarFile(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err != nil && n.IdentityOnly:
		n.unreadable = err
		return nil
	case err != nil && len(n.path) == 0: // the caller named it
		n.errors = append(n.errors, manifest.Position{File: path}.Errorf(Rule, "%s", strings.TrimPrefix(err.Error(), "cannot read "+path+": ")))
		return nil
	case missing:
		n.errorf("the variable file %s does not exist", path)
		return nil
	case err != nil:
		n.errorf("%v", err)
		return nil
	}
	parsed := n.parse(manifest.File{Name: path}, data)
	documents, findings := parsed.documents, parsed.findings
	const form = `a variable file is one YAML or JSON mapping, with lines such as "size: 3"`
	switch {
	case len(findings) > 0:
		n.errors = append(n.errors, findings...)
	case len(documents) == 0: // as a failed export leaves it, and the defaults would then be installed
		n.errors = append(n.errors, manifest.Position{File: path, Line: 1}.Errorf(Rule, "the file sets no variable; write {} in it if that is meant"))
	case documents[0].Value.Type() != object.Mapping:
		n.errors = append(n.errors, documents[0].Locate(nil).Errorf(Rule, "this is %s; %s", documents[0].Value.Type(), form))
	case len(documents) > 1:
		n.errors = append(n.errors, documents[1].Locate(nil).Errorf(Rule, "this is a second document; %s", form))
	default:
		file := &reader{loading: n.loading, parsedFile: parsed, file: path, document: documents[0], verbatim: true}
		file.reportWarnings()
		return node{reader: file, value: file.document.Value}.assignments()
	}
	return nil
}

// checkDeclared refuses an assignment to a variable that neither this file nor one that it includes declares.
func (r *reader) checkDeclared(given assignments) {
	names := slices.Sorted(maps.Keys(r.reachable))
	for _, a := range given {
		switch {
		case r.reachable[a.name]:
		case a.by != "":
			a.at.errorf("%s sets %q, which is not declared here%s", a.by, a.name, Suggest(a.name, names))
		default:
			a.at.errorf("%q is not declared under vars in %s%s", a.name, r.file, Suggest(a.name, names))
		}
	}
}
