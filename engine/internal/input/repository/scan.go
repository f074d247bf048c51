package repository

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// tree is the files of one root, by what they hold. Its paths are absolute.
type tree struct {
	root
	// targets are the paths that were asked for, and base the directory that paths are shown relative to, if any.
	targets []string
	base    string
	files   []file
	// hidden has the hidden folders that hold one of the root's files.
	hidden pathSet

	Options
	kustomizations map[string]*kustomization // by directory
}

// file is a file that may matter to lint.
type file struct {
	path string
	kind Kind // "" for one that does not
	// obstacle says why a file that looks like manifests cannot be checked.
	obstacle string
	// document is the content of a project's, a kustomization's or a chart's own file.
	document object.JSON
	ids      []object.ID
	crds     []*manifest.Object
	// controllerObjects are those of Flux and Argo CD. delivers says that one of them, or a template, may install others.
	controllerObjects []*manifest.Object
	delivers          bool
}

// scan fills in a tree from the files at some paths.
func scan(ctx context.Context, t *tree, paths []string) (*tree, error) {
	t.files, t.kustomizations = make([]file, len(paths)), map[string]*kustomization{}
	t.hidden = pathSet{}
	for _, path := range paths {
		for dir := filepath.Dir(path); strings.Contains(dir, string(filepath.Separator)+".") && !t.hidden[dir]; dir = filepath.Dir(dir) {
			t.hidden.add(dir)
		}
	}
	parallel.For(len(paths), func(i int) {
		if ctx.Err() == nil {
			t.files[i] = t.classify(paths[i])
		}
	})
	t.files = slices.DeleteFunc(t.files, func(f file) bool { return f.kind == "" && !f.delivers })
	return t, ctx.Err()
}

func (t *tree) shown(path string) string {
	if relative, err := filepath.Rel(t.base, path); err == nil {
		return relative
	}
	return path
}

func (t *tree) allShown(paths []string) []string {
	shown := make([]string, len(paths))
	for i, path := range paths {
		shown[i] = t.shown(path)
	}
	return shown
}

func (t *tree) shownUnits(units []Unit) []Unit {
	for i, unit := range units {
		units[i].Path, units[i].Files, units[i].Patches = t.shown(unit.Path), t.allShown(unit.Files), t.allShown(unit.Patches)
	}
	return units
}

// absolute undoes shown.
func (t *tree) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.base, path)
}

func (t *tree) setOf(shown []string) pathSet {
	set := pathSet{}
	for _, path := range shown {
		set.add(t.absolute(path))
	}
	return set
}

func (t *tree) classify(path string) file {
	f, name := file{path: path}, filepath.Base(path)
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
	info, err := os.Stat(path)
	switch {
	case err != nil || t.isForeign(path): // git also lists a file that was deleted but not yet committed
		return f
	case info.IsDir() && exists(filepath.Join(path, ".git")):
		f.kind, f.obstacle = Manifests, "it is another git repository; name it to lint it"
		return f
	case !info.Mode().IsRegular():
		return f
	case !isKustomization && !slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) && !slices.Contains(t.targets, path):
		return f
	case isLink(path) && t.excludes(path):
		f.kind, f.obstacle = Manifests, "it is a link that leads outside the repository"
		return f
	}
	data, err := source.ReadFile(path)
	if err != nil {
		f.kind, f.obstacle = Manifests, "it cannot be read: "+err.Error()
		return f
	}
	switch {
	case name == "Chart.yaml":
		f.kind, f.document = Chart, firstDocument(data)
	case name == "kx.yaml" || name == "kx.yml":
		f.kind, f.document = Project, firstDocument(data)
	case isKustomization && !bytes.Contains(data, []byte("apiVersion: kustomize.toolkit.fluxcd.io")):
		f.kind, f.document = Kustomization, firstDocument(data)
		if f.document == nil && templateMarks.Match(data) {
			f.kind, f.obstacle = Manifests, obstacleTemplate
		}
	case mayHoldObjects(data):
		f.readManifests(t.shown(path), data)
		f.delivers = MayDeliver(data)
	}
	return f
}

// MayDeliver reports whether a text, which may be a template, seems to have an object of Flux or Argo CD that installs others.
func MayDeliver(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("kustomize.toolkit.fluxcd.io/v") || has("helm.toolkit.fluxcd.io/v") || has("argoproj.io/v1alpha1") && has("Application")
}

var extensions = []string{".yaml", ".yml", ".json"}

// isForeign reports whether a file lies among other people's code or among tests, whose manifests are often wrong on
// purpose. That does not count for a directory that was asked for by name.
func (t *tree) isForeign(path string) bool {
	if filepath.Base(path) == "input.yaml" || filepath.Base(path) == "expected.yaml" {
		if dir := filepath.Dir(path); filepath.Base(filepath.Dir(dir)) == "tests" && !slices.Contains(t.targets, path) {
			return true // a case of kx test
		}
	}
	for dir := filepath.Dir(path); dir != t.path && within(dir, t.path); dir = filepath.Dir(dir) {
		name := filepath.Base(dir)
		if name == "node_modules" || name == "testdata" || strings.HasSuffix(name, "kx.vendor") || name == "vendor" && exists(filepath.Join(dir, "modules.txt")) {
			return !slices.ContainsFunc(t.targets, func(target string) bool { return within(target, dir) })
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

func firstDocument(data []byte) object.JSON {
	if documents, _ := (manifest.File{}).Documents(data); len(documents) > 0 {
		return documents[0].Value
	}
	return nil
}

// mayHoldObjects saves parsing most other files. Text in UTF-16 has zero bytes.
func mayHoldObjects(data []byte) bool {
	return bytes.Contains(data, []byte("apiVersion")) || bytes.Contains(data, []byte("kind")) || bytes.Contains(data, []byte{0})
}

const obstacleTemplate = "it is a template for another tool"

var (
	templateMarks = regexp.MustCompile(`\{\{|\{%|<%|%\{|(?m)^\s*\$\{?\w`)
	// unquotedMarks are those of templates that may happen to be valid YAML.
	unquotedMarks = regexp.MustCompile(`(?m)^[ -]*(?:[\w./-]+: +)?(?:\{\{|#@)`)
	// These find an object in text that cannot be parsed.
	apiVersionLine = regexp.MustCompile(`(?m)^(?:\x{FEFF}?apiVersion|[{\s]*"apiVersion"\s*):`)
	kindLine       = regexp.MustCompile(`(?m)^(?:\x{FEFF}?kind|[{\s]*"kind"\s*):`)
	patchName      = regexp.MustCompile(`(?i)(^|[-_.])patch(es)?([-_.]|$)`)
)

// readManifests decides by a file's content whether it is meant for Kubernetes.
func (f *file) readManifests(name string, data []byte) {
	objects, findings := manifest.Parse(name, data)
	if len(objects) == 1 && project.Is(objects[0].Ref()) {
		f.kind, f.document = Project, objects[0].Body()
		return
	}
	broken := findings.Err() != nil
	if !slices.ContainsFunc(objects, isForCluster) && (len(objects) > 0 || !broken || !resemblesObject(data)) {
		return
	}
	f.kind = Manifests
	for _, o := range objects {
		f.ids = append(f.ids, o.ID())
		if isWholeCRD(o) {
			f.crds = append(f.crds, o)
		}
		if group := o.ID().Group; strings.HasSuffix(group, ".fluxcd.io") || group == "argoproj.io" {
			f.controllerObjects = append(f.controllerObjects, o)
		}
	}
	switch {
	case broken && templateMarks.Match(data), hasTemplateSyntax(data, objects):
		f.obstacle = obstacleTemplate
	case slices.ContainsFunc(objects, isEncrypted):
		f.obstacle = "it is encrypted with SOPS"
	case patchName.MatchString(filepath.Base(name)) || filepath.Base(filepath.Dir(name)) == "patches":
		f.obstacle = "its name says that it is a patch, and no kustomization uses it"
	}
}

// hasTemplateSyntax looks for marks outside the objects' strings, where dashboards and alerts have them as plain text.
func hasTemplateSyntax(data []byte, objects []*manifest.Object) bool {
	if !bytes.Contains(data, []byte("{{")) && !bytes.Contains(data, []byte("#@")) {
		return false
	}
	return slices.ContainsFunc(unquotedMarks.FindAll(data, -1), func(match []byte) bool {
		mark := match[len(match)-2:]
		return !slices.ContainsFunc(objects, func(o *manifest.Object) bool { return bytes.Contains(o.JSON(), mark) })
	})
}

// resemblesObject reports whether a file that gave no object was meant to: it has two of the three keys that all have.
func resemblesObject(data []byte) bool {
	documents, findings := (manifest.File{}).Documents(data)
	if findings.Err() != nil && apiVersionLine.Match(data) && kindLine.Match(data) {
		return true
	}
	return slices.ContainsFunc(documents, func(d *manifest.Document) bool {
		apiVersion, kind := d.Value.Get("apiVersion").Type() == object.String, d.Value.Get("kind").Type() == object.String
		return apiVersion && kind || (apiVersion || kind) && d.Value.Get("metadata", "name") != nil
	})
}

// toolGroups are the API groups of files that tools read, and that no cluster serves.
var toolGroups = []string{
	"skaffold", "kind.x-k8s.io", "k3d.io", "eksctl.io", "kops.k8s.io", "backstage.io", "kpt.dev", "cli.kyverno.io",
	"kuttl.dev", "chainsaw.kyverno.io", "audit.k8s.io", "kubeadm.k8s.io", "ctlptl.dev", "kx",
}

// isForCluster tells an object from a tool's settings in the same style, such as a kubeconfig or a skaffold.yaml.
func isForCluster(o *manifest.Object) bool {
	ref, group := o.Ref(), o.ID().Group
	if _, builtin := kinds.Lifecycle(ref.APIVersion, ref.Kind); builtin {
		return true
	}
	return !slices.Contains(toolGroups, group) && !strings.HasSuffix(group, "config.k8s.io") &&
		(group != "" || ref.APIVersion == "v1" || isBuiltinKind(ref.Kind)) &&
		(ref.Name != "" || o.Metadata().Get("generateName") != nil)
}

func isBuiltinKind(name string) bool {
	return slices.ContainsFunc(kinds.All(), func(kind kinds.Kind) bool { return kind.Name == name })
}

// isEncrypted reports whether SOPS has encrypted an object's values.
func isEncrypted(o *manifest.Object) bool { return o.Body().Get("sops", "mac") != nil }
