package project

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// The keys of each mapping in the file. A test holds the JSON Schema to them.
var (
	projectKeys  = []string{"apiVersion", "kind", "metadata", "name", "namespace", "vars", "sources", "transforms", "checks", "outputs", "lint", "history"}
	sourceKeys   = []string{"name", "path", "url", "kustomize", "helm", "sha256", "dependsOn", "transforms"}
	chartKeys    = []string{"chart", "repo", "version", "release", "namespace", "values", "valuesFiles", "plainHTTP", "createNamespace"}
	stepKeys     = []string{"use", "name", "with", "select", "exclude", "protocol", "sha256", "files", "enforce"}
	selectorKeys = []string{"group", "kind", "name", "namespace", "labels"}
	outputKeys   = []string{"from", "jsonpath"}
	fromKeys     = []string{"apiVersion", "group", "kind", "namespace", "name"}
	lintKeys     = []string{"disable"}
)

// Read reads a kx.yaml, or the one in a directory. Mistakes in it come as manifest.Findings.
func Read(path string, vars map[string]string) (*Project, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "kx.yaml")
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the project file %s does not exist", path)
	} else if err != nil {
		return nil, err
	}
	return Parse(manifest.File{Name: path}, data, filepath.Dir(path), vars)
}

// Parse reads a project whose paths are relative to dir.
func Parse(file manifest.File, data []byte, dir string, vars map[string]string) (*Project, error) {
	documents, findings := file.Documents(data)
	switch {
	case len(findings) > 0:
		return nil, findings
	case len(documents) == 0:
		return nil, manifest.Findings{manifest.Position{File: file.Name, Line: 1}.Errorf(Rule, "the file is empty; %s", header)}
	case len(documents) > 1 && isProject(documents[0].Value):
		return nil, manifest.Findings{documents[1].Locate(nil).Errorf(Rule, "a project is one document; move this one to a file under sources")}
	}
	r := &reader{document: documents[0], dir: dir}
	project := node{reader: r, value: r.document.Value}.project(vars)
	for _, warning := range r.document.Warnings {
		if warning.Rule == manifest.RuleDuplicateKey { // a second "transforms:" would quietly undo the first
			warning.Severity = manifest.Error
			r.errors = append(r.errors, warning)
		} else if warning.Rule != manifest.RuleAmbiguousBoolean || !slices.Contains(r.readAsText, warning.Path) {
			project.Warnings = append(project.Warnings, warning)
		}
	}
	if len(r.errors) > 0 {
		slices.SortStableFunc(r.errors, func(a, b manifest.Finding) int { return a.Position.Line - b.Position.Line })
		return nil, r.errors
	}
	return project, nil
}

const header = `a project starts with "apiVersion: kx/v1" and "kind: Project"`

func isProject(value object.JSON) bool {
	return value.Field("apiVersion").Is("kx/v1") && value.Field("kind").Is("Project")
}

func (n node) project(vars map[string]string) *Project {
	if !isProject(n.value) {
		if n.value.Field("apiVersion").Is("kx/v1") {
			n = n.child("kind")
		} else if n.value.Field("apiVersion") != nil {
			n = n.child("apiVersion")
		}
		n.errorf("%s; for manifests, use -f", header)
		return &Project{}
	}
	n.allow(projectKeys)
	n.child("vars").readVars(vars)
	n.child("lint").allow(lintKeys)
	p := &Project{
		Name:       n.child("name").text(),
		Namespace:  n.child("namespace").text(),
		Sources:    n.child("sources").sources(),
		Transforms: n.child("transforms").steps(),
		Checks:     n.child("checks").steps(),
		LintOff:    n.child("lint").child("disable").texts(),
		History:    n.child("history").count(),
	}
	for _, name := range n.child("outputs").keys() {
		p.Outputs = append(p.Outputs, n.child("outputs").child(name).output(name))
	}
	return p
}

func (n node) sources() (sources []Source) {
	var names []string
	nodes := n.list()
	for _, element := range nodes {
		source := element.source()
		if slices.Contains(names, source.Name) && source.Name != "" {
			element.child("name").errorf("another source is named %q too; give each its own name", source.Name)
		}
		sources, names = append(sources, source), append(names, source.Name)
	}
	for i, element := range nodes {
		for _, dependency := range element.child("dependsOn").oneOrMany() {
			if name := dependency.text(); name == names[i] {
				dependency.errorf("a source cannot depend on itself")
			} else if !slices.Contains(names, name) {
				dependency.errorf("no source is named %q%s", name, Suggest(name, names))
			}
		}
	}
	return sources
}

func (n node) source() Source {
	if n.value.Type() != object.Mapping {
		n.errorf("a source is a mapping, such as {name: app, path: app/}")
		return Source{}
	}
	before := len(n.errors)
	n.allow(sourceKeys)
	path, url, kustomize := n.child("path").text(), n.child("url").text(), n.child("kustomize").text()
	s := Source{
		Path: resolve(n.dir, path), URL: url, Kustomize: n.localOrRemote(kustomize, strings.Contains(kustomize, ":") || strings.HasPrefix(kustomize, "github.com/")), SHA256: n.child("sha256").sha256(),
		DependsOn: n.child("dependsOn").texts(), Transforms: n.child("transforms").steps(), Position: n.position(),
	}
	chart := ""
	if helm := n.child("helm"); !helm.value.Unset() {
		s.Helm = helm.chart()
		chart = s.Helm.Chart
	}
	s.Name = cmp.Or(n.child("name").text(), path, WithoutCredentials(url), kustomize, chart)
	switch given := slices.DeleteFunc([]string{path, url, kustomize, chart}, func(s string) bool { return s == "" }); {
	case len(given) != 1 && len(n.errors) == before:
		n.errorf("a source needs exactly one of path, url, kustomize and helm")
	case url != "" && !IsURL(url):
		n.child("url").errorf("expected an http:// or https:// address; use path for a file")
	case IsURL(path):
		n.child("path").errorf("use url for an address")
	case s.SHA256 != "" && path+url == "":
		n.child("sha256").errorf("only a url or a file can be pinned")
	case path == "-":
		s.Path = path
	}
	return s
}

// localOrRemote resolves a path, but leaves alone one that is not there and could be remote.
func (n node) localOrRemote(location string, remote bool) string {
	local := resolve(n.dir, location)
	if _, err := os.Stat(local); err != nil && remote && !strings.HasPrefix(location, ".") {
		return location
	}
	return local
}

func (n node) sha256() string {
	before := len(n.errors)
	sum := strings.ToLower(strings.TrimPrefix(n.text(), "sha256:"))
	if _, err := hex.DecodeString(sum); n.value != nil && (err != nil || len(sum) != 64) && len(n.errors) == before {
		n.errorf("expected 64 hexadecimal digits, as sha256sum prints them")
	}
	return sum
}

func (n node) chart() *Chart {
	if n.allow(chartKeys); n.value.Type() != object.Mapping {
		return &Chart{}
	}
	c := &Chart{
		Chart: n.child("chart").required(), Repo: n.child("repo").text(), Version: n.child("version").text(),
		Release: n.child("release").text(), Namespace: n.child("namespace").text(), Values: n.child("values").obj(node.json),
	}
	c.PlainHTTP, c.CreateNamespace = n.child("plainHTTP").boolean(), n.child("createNamespace").boolean()
	if c.Repo == "" {
		c.Chart = n.localOrRemote(c.Chart, true)
	}
	for _, file := range n.child("valuesFiles").texts() {
		if !IsURL(file) {
			file = resolve(n.dir, file)
		}
		c.ValuesFiles = append(c.ValuesFiles, file)
	}
	return c
}

func (n node) steps() (steps []Step) {
	for _, element := range n.list() {
		if element.value.Type() != object.Mapping {
			element.errorf("a step is a mapping, such as {use: fix.star}")
			continue
		}
		element.allow(stepKeys)
		use, setting := element.child("use").required(), node.json
		if IsBuiltin(use) {
			setting = node.jsonText
		}
		steps = append(steps, Step{
			Name: element.child("name").text(), Use: use, Dir: n.dir, With: element.child("with").obj(setting),
			Select: element.child("select").selectors(), Exclude: element.child("exclude").selectors(),
			Protocol: element.child("protocol").text(), SHA256: element.child("sha256").sha256(), node: &element,
			Files: element.child("files").texts(), Enforce: element.child("enforce").boolean(),
		})
	}
	return steps
}

func (n node) selectors() (selectors Selectors) {
	// A selector that lost its lines, say to wrong indentation, must not come to mean "everything".
	const empty = "a selector needs at least one of group, kind, name, namespace and labels"
	if n.value != nil && len(n.oneOrMany()) == 0 {
		n.errorf(empty)
	}
	for _, element := range n.oneOrMany() {
		if element.allow(selectorKeys); element.value.Unset() || string(element.value) == "{}" {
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

// IsURL reports whether location is an http or https address.
func IsURL(location string) bool {
	location = strings.ToLower(location)
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// WithoutCredentials returns an address fit for messages: with no user, password or query, where tokens travel.
func WithoutCredentials(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(host, '@')+1:]
}
