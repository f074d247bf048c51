package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Options says how to read a project.
type Options struct {
	Environment string
	// Environ, VarFiles and Vars set variables, each overriding those before it. Environ has the form of os.Environ.
	Environ, VarFiles []string
	Vars              map[string]string
	// ReadValues reads a file of variables. It defaults to os.ReadFile.
	ReadValues func(path string) ([]byte, error)
	// Secrets learns the values of the sensitive variables.
	Secrets *secret.Set
	// StandIn, if set, is the value of a sensitive variable that has none.
	StandIn string
	// Name and Namespace override the file's, whose variables then need no value.
	Name, Namespace string
	// IdentityOnly is for a run that reads no source: only the name and the namespace need their variables.
	IdentityOnly bool
	// Fetch brings a project that is included from elsewhere.
	Fetch func(Remote) (Checkout, error)
	// Boundary, if set, holds the project and all that it includes.
	Boundary *Boundary
	// Memory, if set, is shared with other readings of the project.
	Memory *Memory
	// Edited has the texts that stand in for some of the project's own files, by their paths.
	Edited map[string][]byte

	// standIn is set for the reading that Project.WithStandIns makes.
	standIn StandInFunc
}

// loading is the state of reading one project with all that it includes.
type loading struct {
	Options
	root string // the folder of the first file
	// open has the files that are being read, outermost first, and seen the real paths of all.
	open []*reader
	seen map[string]bool

	errors, warnings manifest.Findings
	sensitive        map[string]string
	// unreadable is the error of a file of variables that IdentityOnly does without.
	unreadable error
	// brokenVarFile says that a file of variables has an error, which then explains any variable without a value.
	brokenVarFile bool
	// substituted counts the bytes that variables have put in.
	substituted int
	// declared has the sources of every environment, and dependencies the places that name one.
	declared     []declaredSource
	dependencies []node
}

// File returns the project file that a path means: itself, or the kx.yaml in a directory.
func File(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, "kx.yaml")
	}
	return path
}

func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the project file %s does not exist", path)
	}
	return data, err
}

// Read reads a kx.yaml, or the one in a directory. Mistakes in it come as manifest.Findings.
func Read(path string, o Options) (*Project, error) {
	path = File(path)
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(manifest.File{Name: path}, data, filepath.Dir(path), o)
}

// Parse reads a project whose paths are relative to dir.
func Parse(file manifest.File, data []byte, dir string, o Options) (*Project, error) {
	l := newLoading(dir, o)
	l.ReadValues = readOnce(l.ReadValues)
	top, ok := l.top(file, data, dir)
	if !ok {
		return nil, l.errors
	}
	top.boundary = o.Boundary
	names := top.environments().names
	if o.Environment != "" && !slices.Contains(names, o.Environment) {
		return nil, manifest.Findings{top.child("environments").position().Errorf(Rule, "there is no environment %q%s", o.Environment, Suggest(o.Environment, names))}
	}
	given := top.givenByCaller()
	p := top.project(given)
	top.checkDeclared(given)
	l.linkSources(p)
	p.Environment, p.Warnings, p.Secrets, p.Sensitive = o.Environment, l.warnings, l.Secrets, l.sensitive
	p.Variables, p.declared = slices.Sorted(maps.Keys(top.reachable)), l.declared
	p.reread = func(standIn StandInFunc) (*Project, error) {
		again := l.Options
		again.Secrets, again.standIn = nil, standIn
		return Parse(file, data, dir, again)
	}
	if len(l.errors) > 0 {
		slices.SortStableFunc(l.errors, func(a, b manifest.Finding) int {
			return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line)
		})
		return nil, l.errors
	}
	return p, nil
}

func newLoading(dir string, o Options) *loading {
	o.Secrets = cmp.Or(o.Secrets, &secret.Set{})
	if o.ReadValues == nil {
		o.ReadValues = os.ReadFile
	}
	o.Memory = cmp.Or(o.Memory, &Memory{})
	return &loading{Options: o, root: dir, seen: map[string]bool{}, sensitive: map[string]string{}}
}

func (l *loading) parse(file manifest.File, data []byte) *parsedFile {
	if text, edited := l.Edited[file.Name]; edited {
		data = text
	}
	return l.Memory.parse(file, data)
}

const header = `a project starts with "apiVersion: kx/v1" and "kind: Project"`

// top returns the whole of a project file. It reports false, and records why, if the file is none.
func (l *loading) top(file manifest.File, data []byte, dir string) (node, bool) {
	parsed := l.parse(file, data)
	documents, findings := parsed.documents, parsed.findings
	switch {
	case len(findings) > 0:
		l.errors = append(l.errors, findings...)
		return node{}, false
	case len(documents) == 0:
		l.errors = append(l.errors, manifest.Position{File: file.Name, Line: 1}.Errorf(Rule, "the file is empty; %s", header))
		return node{}, false
	}
	n := node{reader: &reader{loading: l, parsedFile: parsed, file: file.Name, document: documents[0], dir: dir, sourceNames: map[string]bool{}}, value: documents[0].Value}
	switch version := n.child("apiVersion"); {
	case n.value.Get("sops", "mac") != nil:
		n.child("sops").errorf("a project file cannot be encrypted with SOPS; move its secrets to an encrypted file under varFiles")
	case version.value == nil:
		n.errorf("%s; for manifests, use Input.Files", header)
	case !version.value.Is("kx/v1"):
		version.errorf("%s; for manifests, use Input.Files", header)
	case !n.value.Field("kind").Is("Project"):
		n.child("kind").errorf("%s; for manifests, use Input.Files", header)
	case len(documents) > 1:
		l.errors = append(l.errors, documents[1].Locate(nil).Errorf(Rule, "a project is one document; move this one to a file under sources"))
	default:
		return n, true
	}
	return node{}, false
}

// reportWarnings passes on the remarks about a file's YAML, once it is known how each value was used.
func (r *reader) reportWarnings() {
	for _, warning := range r.document.Warnings {
		if warning.Rule == manifest.RuleDuplicateKey { // a second "transforms:" would quietly undo the first
			warning.Severity = manifest.Error
			r.errors = append(r.errors, warning)
		} else if warning.Rule != manifest.RuleAmbiguousBoolean || !r.verbatim && !slices.Contains(r.readAsText, warning.Path) {
			r.warnings = append(r.warnings, warning)
		}
	}
}
