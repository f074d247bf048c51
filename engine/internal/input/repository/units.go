package repository

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
)

// units groups the tree's files, and returns the units that the targets ask for. A project comes first to its files,
// then a kustomization, then a chart. What none of them uses is loose.
func (t *tree) units(ctx context.Context, used pathSet) []Unit {
	included := pathSet{}
	var units []Unit
	for _, f := range t.ofKind(Project) {
		if included[f.path] {
			continue
		}
		unit := Unit{Kind: Project, Path: f.path, Files: t.namedByProject(f, pathSet{f.path: true}, included)}
		for _, path := range unit.Files {
			if k := t.kustomizationAt(ctx, path); k != nil {
				unit.Files = append(unit.Files, k.allFiles()...)
			}
		}
		used.add(unit.Files...)
		units = append(units, unit)
	}
	units = slices.DeleteFunc(units, func(unit Unit) bool { return included[unit.Path] })
	inCharts := pathSet{}
	for _, f := range t.ofKind(Chart) {
		for _, part := range chartParts {
			inCharts.add(filepath.Join(filepath.Dir(f.path), part))
		}
	}
	units = append(units, t.kustomizationUnits(ctx, used, inCharts)...)
	for _, f := range t.ofKind(Chart) {
		if !used.covers(f.path) && !inCharts.covers(f.path) && !f.document.Get("type").Is("library") {
			units = append(units, Unit{Kind: Chart, Path: f.path, Files: []string{filepath.Dir(f.path)}})
		}
	}
	loose := slices.DeleteFunc(t.ofKind(Manifests), func(f file) bool {
		return used.covers(f.path) || inCharts.covers(f.path) || !t.wanted(f.path)
	})
	units = t.selected(units, looseUnits(loose))
	slices.SortStableFunc(units, func(a, b Unit) int { return strings.Compare(a.Path, b.Path) })
	return units
}

// chartParts are the files and directories of a chart that hold templates, subcharts and values.
var chartParts = []string{"templates", "charts", "crds", "files", "ci", "tests", "values.yaml"}

func (t *tree) ofKind(kind Kind) []file {
	return slices.DeleteFunc(slices.Clone(t.files), func(f file) bool { return f.kind != kind })
}

func (t *tree) wanted(path string) bool {
	return slices.ContainsFunc(t.targets, func(target string) bool { return within(path, target) })
}

// selected returns the units under the targets, and those that use what a target holds. The loose ones are all wanted.
func (t *tree) selected(units, loose []Unit) []Unit {
	// A target's file needs no unit from elsewhere if one under the targets checks it.
	checked := pathSet{}
	for _, unit := range units {
		if t.wanted(unit.Path) {
			checked.add(unit.Files...)
		}
	}
	return append(slices.DeleteFunc(units, func(unit Unit) bool {
		return !t.wanted(unit.Path) && !slices.ContainsFunc(unit.Files, func(path string) bool {
			holdsTarget := slices.ContainsFunc(t.targets, func(target string) bool { return within(target, path) && !checked.covers(target) })
			return holdsTarget || t.wanted(path) && !checked.covers(path)
		})
	}), loose...)
}

// pathSet holds files and directories.
type pathSet map[string]bool

func (s pathSet) add(paths ...string) {
	for _, path := range paths {
		s[path] = true
	}
}

// covers reports whether the set has a path or a directory above it.
func (s pathSet) covers(path string) bool {
	for ; !s[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// namedByProject returns the files and directories that a project may read, whatever values its variables have. It adds
// the projects that it includes to included. open has those that led to it, so that one of a cycle stays a unit.
func (t *tree) namedByProject(f file, open, included pathSet) (paths []string) {
	eachString("", f.document, func(key, text string) {
		if !slices.Contains([]string{"path", "kustomize", "chart", "include"}, key) && !slices.Contains(extensions, filepath.Ext(text)) {
			return
		}
		matches := []string{filepath.Join(filepath.Dir(f.path), text)}
		if !exists(matches[0]) {
			matches = glob.Files(variable.ReplaceAllString(matches[0], "*")) // the project reports a bad pattern itself
		}
		for _, path := range matches {
			if key != "include" {
				paths = append(paths, path)
				continue
			}
			path = project.File(path)
			if at := slices.IndexFunc(t.files, func(other file) bool { return other.path == path }); at >= 0 && !open[path] {
				open[path], included[path] = true, true
				paths = append(append(paths, path), t.namedByProject(t.files[at], open, included)...)
			}
		}
	})
	return paths
}

// eachString visits each string in a value with its key. The items of a list have the list's key.
func eachString(key string, value object.JSON, visit func(key, text string)) {
	if value.Type() == object.String && value.Text() != "" && !strings.Contains(value.Text(), "\n") {
		visit(key, value.Text())
	}
	for name, member := range value.Members() {
		eachString(name.Text(), member, visit)
	}
	for _, item := range value.Elements() {
		eachString(key, item, visit)
	}
}

// looseUnits makes a unit of each directory's manifests. Files that define the same object are taken as alternatives,
// such as two versions of one Deployment, and go into different units.
func looseUnits(files []file) (units []Unit) {
	type group struct {
		unit int
		ids  map[object.ID]bool
	}
	groups := map[string][]group{}
	for _, f := range files {
		if f.obstacle != "" {
			units = append(units, Unit{Kind: Manifests, Path: f.path, Obstacle: f.obstacle})
			continue
		}
		dir := filepath.Dir(f.path)
		at := slices.IndexFunc(groups[dir], func(g group) bool {
			return !slices.ContainsFunc(f.ids, func(id object.ID) bool { return g.ids[id] })
		})
		if at < 0 {
			at, groups[dir] = len(groups[dir]), append(groups[dir], group{len(units), map[object.ID]bool{}})
			units = append(units, Unit{Kind: Manifests, Path: f.path})
		}
		g := groups[dir][at]
		if units[g.unit].Files = append(units[g.unit].Files, f.path); len(units[g.unit].Files) > 1 {
			units[g.unit].Path = dir
		}
		for _, id := range f.ids {
			g.ids[id] = true
		}
	}
	return units
}
