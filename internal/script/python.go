package script

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxEntries bounds the search of an imported folder, which may be large and hold hardly any Python.
const maxEntries = 100_000

var (
	// pythonImport finds "import a.b, c", "from a.b import" and import_module("a.b"), with the names in its groups. It
	// also matches comments and strings, to step over them: a file that is only mentioned must not be published.
	pythonImport = regexp.MustCompile(`(?m)(?:^|[;:])[ \t]*(?:import[ \t]+((?:[^\n;#\\]|\\\r?\n)+)|from[ \t]+([\pL_][\pL\w.]*))` +
		`|(?:import_module|__import__)\(\s*["']([\pL_][\pL\w.]*)["']` +
		`|#.*|(?s:"""(?:[^\\]|\\.)*?"""|'''(?:[^\\]|\\.)*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`)
	pythonName = regexp.MustCompile(`^[\pL_][\pL\w]*`)
)

// pythonPacker gathers whole packages, so that whatever one imports from itself is there, however it does so.
type pythonPacker struct {
	*Program
	project *Folder
	unread  []string        // files whose imports are still to follow
	names   map[string]bool // top-level modules that were looked for
	open    []string        // the folders that are being listed, with links resolved
	entries int
}

func gatherPython(_ context.Context, p *Program, project *Folder, source string) error {
	p.Files[p.Main] = source
	p.Paths = slices.Compact([]string{path.Dir(p.Main), "."})
	for _, pattern := range []string{".venv/lib/python3*/site-packages", ".venv/Lib/site-packages"} {
		environments, _ := fs.Glob(os.DirFS(project.root), pattern)
		p.Paths = append(p.Paths, environments...)
	}
	packer := &pythonPacker{Program: p, project: project, unread: []string{p.Main}, names: map[string]bool{"": true, "kx": true}}
	for ; len(packer.unread) > 0; packer.unread = packer.unread[1:] {
		file := packer.unread[0]
		for _, match := range pythonImport.FindAllStringSubmatch(p.Files[file], -1) {
			for module := range strings.SplitSeq(match[1]+match[2]+match[3], ",") {
				name := pythonName.FindString(strings.TrimLeft(module, " \t\r\n\\"))
				if err := packer.addModule(name); err != nil {
					return fmt.Errorf("%s: cannot import %s: %w", file, name, err)
				}
			}
		}
	}
	return nil
}

// addModule adds what the project has under a top-level name. The interpreter reports a module that is nowhere.
func (p *pythonPacker) addModule(name string) error {
	if p.names[name] {
		return nil
	}
	p.names[name] = true
	for _, folder := range p.Paths {
		if err := errors.Join(p.add(path.Join(folder, name)), p.add(path.Join(folder, name+".py"))); err != nil {
			return err
		}
	}
	return nil
}

// add adds a Python file, or all those in a folder. It passes over anything else.
func (p *pythonPacker) add(name string) error {
	info, err := os.Stat(p.project.path(name))
	if _, known := p.Files[name]; known || err != nil {
		return nil
	}
	if info.IsDir() {
		return p.addFolder(name)
	}
	if path.Ext(name) == ".py" {
		p.Files[name], err = p.project.ReadText(name)
		p.unread = append(p.unread, name)
	}
	return err
}

func (p *pythonPacker) addFolder(name string) error {
	resolved, _, err := p.project.resolve(name)
	if err != nil || slices.Contains(p.open, resolved) { // A link may lead back up.
		return err
	}
	p.open = append(p.open, resolved)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	entries, err := os.ReadDir(resolved)
	if err != nil {
		return err
	}
	p.entries += len(entries)
	if p.entries > maxEntries {
		return fmt.Errorf("with %s, the imported folders have more than %d entries, which is the limit", name, maxEntries)
	}
	for _, entry := range entries {
		if stem := strings.TrimSuffix(entry.Name(), ".py"); pythonName.FindString(stem) == stem && stem != "node_modules" {
			if err := p.add(path.Join(name, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
