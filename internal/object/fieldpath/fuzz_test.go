package fieldpath

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzPaths checks that any text is a pattern or an error, and that a printed path leads back to its field and no other.
func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"l[0].v", "$.l.1", `l[name="b]"].v`, `m['x.y']`, `m.x\.y`, "m.*", "a[", "0", "$", "*", ""} {
		f.Add(seed, "x.y")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		list := []any{map[string]any{"name": key, text: 1}, map[string]any{"name": text, key: 2}}
		body := map[string]any{"l": list, "m": map[string]any{key: 3, text: 4}}
		body[text] = map[string]any{key: list}
		paths := []Path{{text}, {text, key, 1, key}}
		if pattern, err := ParsePattern(text); err == nil {
			found := pattern.Find(body)
			if nearest := pattern.Nearest(body); len(found) > 0 {
				require.Equal(t, found[0], nearest)
			}
			paths = append(paths, found...)
		}
		for _, path := range paths {
			_, exists := Get(body, path)
			require.True(t, exists, "%q", path)
			pattern, err := ParsePattern(path.String())
			require.NoError(t, err)
			require.Equal(t, []Path{path}, pattern.Find(body))
			require.True(t, Within(path.String(), path[:len(path)-1].String()))
		}
	})
}
