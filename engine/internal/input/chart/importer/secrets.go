package importer

import (
	"fmt"
	"maps"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/suspect"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// splitValues sorts the user's values into those that look harmless and those that may be secret. Merged, the two are the
// values as they were.
func splitValues(h *chart.HelmRecord, values map[string]any) (plain, secret map[string]any, secretPaths []string) {
	text := h.Manifest
	for _, hook := range h.Hooks {
		text += "\n---\n" + hook.Manifest
	}
	objects, _ := manifest.File{}.Parse([]byte(text)) // names and forms still count if this cannot be read
	plain, secret = maps.Clone(values), map[string]any{}
	if plain == nil {
		plain = map[string]any{}
	}
	for _, path := range suspect.Paths(values, objects) {
		move(path, plain, secret)
		var keys []string
		for _, key := range path {
			keys = append(keys, fmt.Sprint(key))
		}
		secretPaths = append(secretPaths, strings.Join(keys, "."))
	}
	return plain, secret, secretPaths
}

// move leaves no emptied mapping behind, and copies the mappings that it changes below from.
func move(path fieldpath.Path, from, to map[string]any) {
	key := path[0].(string)
	if len(path) == 1 {
		to[key] = from[key]
		delete(from, key)
		return
	}
	if to[key] == nil {
		to[key] = map[string]any{}
	}
	rest := maps.Clone(from[key].(map[string]any))
	move(path[1:], rest, to[key].(map[string]any))
	from[key] = rest
	if len(rest) == 0 {
		delete(from, key)
	}
}
