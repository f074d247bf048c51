package project

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// include adds another project to p. given has the values that override the defaults of its variables.
func (n node) include(p *Project, given assignments) {
	path, setting, located := n.locateInclude()
	if !located {
		return
	}
	if first := slices.IndexFunc(n.open, func(r *reader) bool { return realPath(r.file) == realPath(path) }); first >= 0 {
		var cycle []string
		for _, r := range n.open[first:] {
			cycle = append(cycle, r.file)
		}
		n.errorf("the includes form a cycle: %s -> %s", strings.Join(cycle, " -> "), path)
		return
	}
	if n.seen[realPath(path)] {
		return
	}
	n.seen[realPath(path)] = true
	data, err := readFile(path)
	if err != nil {
		n.errorf("%v", err)
		return
	}
	top, ok := n.top(manifest.File{Name: path}, data, filepath.Dir(path))
	if !ok {
		return
	}
	top.setting = setting
	if setting.fetched != n.fetched {
		n.adopt(p, top.project(n.sharedWith(top, given)))
		return
	}
	n.adopt(p, top.project(given))
	maps.Copy(n.reachable, top.reachable)
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// adopt adds the parts of an included project to p. Its namespace and its steps stay with its own sources.
func (n node) adopt(p, included *Project) {
	var names []string
	for _, s := range included.Sources {
		if s.Helm != nil && s.Helm.Namespace == "" {
			s.Helm.Namespace = included.Namespace
		} else if s.Helm == nil && s.Namespace == "" {
			s.Namespace = included.Namespace
		}
		p.Sources, names = append(p.Sources, s), append(names, s.Name)
	}
	confined := func(steps []Step) []Step {
		if names == nil && included.hasSources {
			return nil // none of its sources is in this environment
		}
		for i := range steps {
			steps[i].LintOff = append(steps[i].LintOff, included.OwnLintOff...)
			if steps[i].Within == nil {
				steps[i].Within = names
			}
		}
		return steps
	}
	p.Transforms, p.Checks = append(p.Transforms, confined(included.Transforms)...), append(p.Checks, confined(included.Checks)...)
	p.LintOff, p.hasSources = append(p.LintOff, included.LintOff...), p.hasSources || included.hasSources
	p.adoptHealth(included)
	for _, output := range included.Outputs {
		if output.From.Namespace == "" {
			output.From.Namespace = included.Namespace
		}
		n.addOutput(p, output)
	}
}

func (n node) addOutput(p *Project, output Output) {
	if i := slices.IndexFunc(p.Outputs, func(o Output) bool { return o.Name == output.Name }); i >= 0 {
		n.errorf("the output %q is also at %s; give each its own name", output.Name, p.Outputs[i].Position)
	}
	p.Outputs = append(p.Outputs, output)
}

// declaredSource is a source's name and place, whether or not the picked environment has it.
type declaredSource struct {
	name   string
	at     node
	picked bool
}

// linkSources checks the sources' names and dependencies, across all files.
func (l *loading) linkSources(p *Project) {
	var names []string
	known, picked := map[string]bool{}, map[string]node{}
	for _, s := range l.declared {
		if first, taken := picked[s.name]; taken && s.picked && s.name != "" {
			s.at.child("name").errorf("another source is named %q too, at %s; give each its own name", s.name, first.position())
		} else if s.picked {
			picked[s.name] = s.at
		}
		names, known[s.name] = append(names, s.name), true
	}
	for _, dependency := range l.dependencies {
		for _, name := range dependency.texts() {
			name = dependency.sourceNamed(name)
			if !known[name] {
				dependency.errorf("no source is named %q%s", name, Suggest(name, names))
			}
		}
	}
	for i, s := range p.Sources {
		at, dependsOn := picked[s.Name], []string(nil)
		for _, name := range s.DependsOn {
			name = at.sourceNamed(name)
			if name == s.Name {
				at.child("dependsOn").errorf("a source cannot depend on itself")
			} else if _, present := picked[name]; present { // there is no waiting for a source of another environment
				dependsOn = append(dependsOn, name)
			}
		}
		p.Sources[i].DependsOn = dependsOn
	}
}

// locationName is the name of a source that is known by its path. That of an included file starts with its folder.
func (r *reader) locationName(path string) string {
	if r.fetched != nil && path != "" {
		return r.stableName(filepath.Join(r.dir, path))
	}
	folder, err := filepath.Rel(r.root, r.dir)
	if path == "" || err != nil || folder == "." || filepath.IsAbs(path) {
		return path
	}
	return filepath.ToSlash(filepath.Join(folder, path))
}

// sourceNamed returns the name of the source that this file means by a name.
func (r *reader) sourceNamed(name string) string {
	own := r.locationName(name)
	if r.sourceNames[own] {
		return own
	}
	return name
}
