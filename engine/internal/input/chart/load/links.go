package load

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
)

// loadDir reads a chart's folder. Helm follows links anywhere, and a template can print any of the chart's files. So a
// link must stay inside the project, and out of its hidden folders, which hold such things as git's credentials.
func loadDir(dir, root string) (*helm.Chart, error) {
	rules, err := ignore.ParseFile(filepath.Join(dir, ignore.HelmIgnore))
	if err != nil {
		// The loader reports a file that is there and wrong.
		rules = ignore.Empty()
	}
	home, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	var check func(folder, name string, parents []string) error
	check = func(folder, name string, parents []string) error {
		if slices.Contains(parents, folder) {
			return fmt.Errorf("the link %s leads to a folder that holds it", filepath.Join(dir, name))
		}
		entries, err := os.ReadDir(folder)
		for _, entry := range entries {
			path, name := filepath.Join(folder, entry.Name()), filepath.Join(name, entry.Name())
			info, statErr := os.Stat(path)
			if statErr != nil || rules.Ignore(filepath.ToSlash(name), info) && entry.Name() != ignore.HelmIgnore {
				continue
			}
			if entry.Type()&fs.ModeSymlink != 0 {
				if path, err = realPath(path); err != nil {
					return err
				}
				if !isVisibleIn(root, path) && !isVisibleIn(home, path) {
					return fmt.Errorf("the link %s leads outside the project or into a hidden folder; put a copy in its place", filepath.Join(dir, name))
				}
			}
			if info.IsDir() {
				if err := check(path, name, append(parents, folder)); err != nil {
					return err
				}
			}
		}
		return err
	}
	if err := check(home, "", nil); err != nil {
		return nil, err
	}
	return loader.LoadDir(dir)
}

// projectRoot returns the folder that a chart's links must stay in: its git work tree, or else the current folder if
// that holds the chart, or else the chart's own.
func projectRoot(chartDir string) (root string, inGit bool) {
	dir, _ := realPath(chartDir) // loadDir reports the error
	for parent := dir; parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if _, err := os.Lstat(filepath.Join(parent, ".git")); err == nil {
			return parent, true
		}
	}
	if current, err := realPath("."); err == nil && isVisibleIn(current, dir) {
		return current, false
	}
	return dir, false
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// isVisibleIn reports whether a path is below a folder, with no hidden name on the way.
func isVisibleIn(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && (inside == "." || !strings.Contains("/"+filepath.ToSlash(inside), "/."))
}
