package scaffold

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/transforms/javascript"
	"github.com/kx-engine/kx/transforms/python"
)

// Types has the texts that describe objects, as engine.Types gives them.
type Types struct{ TypeScript, Python string }

// files returns the files that describe the modules "kx" and "k8s" in a language, or with "all" in each, by name.
func (t Types) files(language string) map[string]string {
	files := map[string]string{}
	if language == "all" || language == "typescript" || language == "javascript" {
		files["kx.d.ts"], files["k8s.d.ts"] = javascript.Types(), t.TypeScript
	}
	if language == "all" || language == "python" {
		files["kx.pyi"], files["k8s.pyi"] = python.Types(), t.Python
	}
	return files
}

// WriteTypes writes a language's files of types into dir, and returns their paths. It replaces only files that kx wrote,
// which it knows by their first line.
func WriteTypes(dir, language string, types Types) (paths []string, _ error) {
	files := types.files(language)
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(dir, name)
		firstLine, _, _ := strings.Cut(files[name], "\n")
		if old, err := os.ReadFile(path); err == nil && !strings.HasPrefix(string(old), firstLine) {
			return nil, fmt.Errorf("%s was not written by kx; move it away, or choose another folder", path)
		}
		paths = append(paths, path)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for i, name := range names {
		if err := atomicfile.Replace(paths[i], []byte(files[name]), 0o644); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// typedExamples has the edits that make an example use the module "k8s", which the repository has no copy of.
var typedExamples = map[string]*strings.Replacer{
	"transform.ts": strings.NewReplacer(
		`import { containers, type KubernetesObject } from "kx";`, `import type { Resource } from "k8s";`+"\n"+`import { containers } from "kx";`,
		"obj: KubernetesObject", "obj: Resource"),
	"transform.py": strings.NewReplacer(
		"from typing import Any\n\nimport kx\n", "from typing import TYPE_CHECKING, Any\n\nimport kx\n\nif TYPE_CHECKING:\n    import k8s\n",
		"obj: dict[str, Any]", `obj: "k8s.Resource"`),
}
