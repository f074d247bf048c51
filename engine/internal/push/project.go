package push

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/pipeline/declaration"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/script"
)

// Project publishes a kx.yaml with its lock and the files that it names, and no others of its folder. It returns the
// names of all.
func Project(ctx context.Context, file, ref string) (pinned string, names []string, _ error) {
	file = project.File(file)
	root := filepath.Dir(file)
	c := contents{boundary: &project.Boundary{Root: root, Home: root}, files: map[string]bool{}}
	if err := c.addProject(ctx, file); err != nil {
		return "", nil, fmt.Errorf("nothing was pushed: %w", err)
	}
	stage, err := os.MkdirTemp("", "kx-push-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	// Whoever includes it looks for these names.
	renamed := map[string]string{filepath.Clean(file): "kx.yaml", filepath.Clean(project.Companion(file, "lock")): "kx.lock"}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		name, err := filepath.Rel(root, path)
		if err != nil || !filepath.IsLocal(name) {
			return "", nil, fmt.Errorf("nothing was pushed: name %s by a path from the project's folder", path)
		}
		if standard, found := renamed[path]; found {
			name = standard
		}
		if err := copyFile(path, filepath.Join(stage, name)); err != nil {
			return "", nil, fmt.Errorf("nothing was pushed: %w", err)
		}
		names = append(names, filepath.ToSlash(name))
	}
	pinned, err = fetch.PublishProject(ctx, stage, ref)
	return pinned, names, err
}

func copyFile(from, to string) error {
	data, err := source.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// contents gathers the files to publish. It reads kx.yaml as plain YAML, since the variables and the environment are
// those of whoever includes it: a variable in a path stands for any text.
type contents struct {
	boundary *project.Boundary
	files    map[string]bool
}

func (c contents) addProject(ctx context.Context, file string) error {
	if c.files[filepath.Clean(file)] {
		return nil
	}
	// This finds the mistakes that would be there for any variables.
	if _, err := project.Environments(file); err != nil {
		return err
	}
	p, err := c.addYAML(file)
	if err != nil {
		return err
	}
	if _, err := os.Stat(project.Companion(file, "lock")); err == nil {
		c.files[filepath.Clean(project.Companion(file, "lock"))] = true
	}
	dir := filepath.Dir(file)
	var errs []error
	each := func(paths object.JSON, add func(path string) error) { errs = append(errs, eachPath(dir, paths, add)) }
	addAll := func(path string) error { return c.addTree(path, func(string) bool { return true }) }
	steps := slices.Concat(p.Field("transforms").List(), p.Field("checks").List())
	each(p.Field("varFiles"), addAll)
	for _, environment := range p.Field("environments").Members() {
		each(environment.Field("varFiles"), addAll)
	}
	for _, include := range oneOrMany(p.Field("include")) {
		each(include.Get("verify", "key"), addAll)
		if include.Type() == object.Mapping {
			include = include.Field("from")
		}
		each(include, func(path string) error { return c.addProject(ctx, project.File(path)) })
	}
	for _, s := range p.Field("sources").Elements() {
		steps = append(steps, s.Field("transforms").List()...)
		each(s.Field("path"), func(path string) error { return c.addTree(path, source.IsManifestName) })
		each(s.Field("kustomize"), c.addKustomization)
		each(s.Get("helm", "valuesFiles"), addAll)
		each(s.Get("helm", "verify", "key"), addAll)
		if chart := s.Get("helm", "chart"); s.Get("helm", "repo").Unset() && exists(filepath.Join(dir, chart.Text())) {
			each(chart, addAll)
		}
	}
	for _, step := range steps {
		each(step.Field("files"), addAll)
		each(step.Get("verify", "key"), addAll)
		switch use := step.Field("use").Text(); {
		case use == "patch":
			each(step.Get("with", "file"), addAll)
		case !project.IsBuiltin(use):
			name, function := script.Split(use)
			each(object.Quote(name), func(path string) error { return c.addTransform(ctx, dir, path, function) })
		}
	}
	return errors.Join(errs...)
}

func oneOrMany(value object.JSON) []object.JSON {
	if value.Unset() || value.Type() == object.Array {
		return value.List()
	}
	return []object.JSON{value}
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// eachPath visits the files and folders on this machine that a setting names.
func eachPath(dir string, setting object.JSON, visit func(path string) error) error {
	for _, element := range oneOrMany(setting) {
		written, optional := element.Text(), false
		if element.Type() == object.Mapping {
			written, optional = element.Field("path").Text(), string(element.Field("optional")) == "true"
		}
		if written == "" || project.IsRemoteProject(written) {
			continue
		}
		if strings.HasPrefix(written, "${") {
			continue // it could be anything, so the file must be one that is named elsewhere
		}
		path := filepath.Join(dir, filepath.FromSlash(variable.ReplaceAllString(written, "*")))
		paths := []string{path}
		if !exists(path) {
			paths = glob.Files(path)
		}
		if filepath.IsAbs(written) || len(paths) == 0 && !optional {
			return fmt.Errorf("%s is not in the folder %s", written, dir)
		}
		for _, path := range paths {
			if err := visit(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c contents) add(path string) error {
	c.files[filepath.Clean(path)] = true
	return c.boundary.Check(path)
}

func (c contents) addYAML(file string) (object.JSON, error) {
	if err := c.add(file); err != nil {
		return nil, err
	}
	text, err := source.ReadFile(file)
	if err != nil {
		return nil, err
	}
	documents, findings := manifest.File{Name: file}.Documents(text)
	if len(documents) == 0 {
		return nil, findings.Err()
	}
	return documents[0].Value, findings.Err()
}

// addTree adds a file, or the wanted files in a folder. Of the hidden ones it takes only .helmignore.
func (c contents) addTree(path string, wanted func(name string) bool) error {
	const maxDepth = 64
	entries, err := os.ReadDir(path)
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		return c.add(path)
	}
	if strings.Count(path, string(filepath.Separator)) > maxDepth {
		return fmt.Errorf("a link on the way to %s leads to a folder that holds it", path)
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		hidden := strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".helmignore"
		if !hidden && (entry.IsDir() || entry.Type() == fs.ModeSymlink && isDir(inner) || wanted(inner)) {
			if err := c.addTree(inner, wanted); err != nil {
				return err
			}
		}
	}
	return err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// addKustomization adds a kustomization, and whatever a string in it names.
func (c contents) addKustomization(dir string) error {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(dir, name)
		if c.files[file] {
			return nil
		}
		if exists(file) {
			settings, err := c.addYAML(file)
			if err != nil {
				return err
			}
			return c.addNamedBy(dir, settings)
		}
	}
	return nil
}

func (c contents) addNamedBy(dir string, value object.JSON) error {
	var errs []error
	for _, member := range value.Members() {
		errs = append(errs, c.addNamedBy(dir, member))
	}
	for _, element := range value.Elements() {
		errs = append(errs, c.addNamedBy(dir, element))
	}
	text := value.Text()
	// A generator's file may be written as KEY=PATH.
	switch path := filepath.Join(dir, text[strings.IndexByte(text, '=')+1:]); {
	case text == "" || !exists(path):
	case isDir(path):
		errs = append(errs, c.addKustomization(path))
	default:
		errs = append(errs, c.add(path))
	}
	return errors.Join(errs...)
}

// addTransform adds a module, or a script with all that it imports.
func (c contents) addTransform(ctx context.Context, dir, file, function string) error {
	if err := c.add(file); err != nil {
		return err
	}
	_, declared, err := declaration.Beside(file)
	if declared {
		c.files[filepath.Clean(declaration.FileOf(file))] = true
	}
	if err != nil || script.LanguageOf(file) == nil {
		return err
	}
	text, err := source.ReadFile(file)
	if err != nil {
		return err
	}
	imports, err := script.Imports(ctx, dir, file, function, text)
	for _, name := range imports {
		c.files[filepath.Clean(name)] = true // packing has held them to the script's own rules
	}
	return err
}
