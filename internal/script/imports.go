package script

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Imports returns the paths of the files that Pack needs beside a script, so that a copy of them packs the same.
func Imports(ctx context.Context, folder, file, function string, source []byte) (paths []string, _ error) {
	p, err := Pack(ctx, folder, file, function, source)
	if err != nil {
		return nil, err
	}
	if _, inside := relative(folder, file); !inside {
		folder = filepath.Dir(file)
	}
	names := slices.Collect(maps.Keys(p.Files))
	for _, name := range p.Bundled {
		names = append(names, name)
		// These say which file a package's name means.
		for dir := path.Dir(name); strings.Contains(dir, "node_modules/"); dir = path.Dir(dir) {
			names = append(names, path.Join(dir, "package.json"))
		}
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths, nil
}
