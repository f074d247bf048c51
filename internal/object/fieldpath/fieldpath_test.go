package fieldpath

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPatterns(t *testing.T) {
	var body map[string]any
	require.NoError(t, json.Unmarshal([]byte(`{"l":[{"name":"a","v":1},{"name":"b]","v":2,"port":80}],"m":{"x.y/z":1,"0":2}}`), &body))
	for text, want := range map[string]string{
		"l[0].v":          "[l[0].v]",
		"$.l.1.v":         "[l[1].v]",
		".l[*].v":         "[l[0].v l[1].v]",
		"l[name=a].v":     "[l[0].v]",
		`l[name="b]"].v`:  "[l[1].v]",
		"l[port=80]":      "[l[1]]",
		`m["x.y/z"]`:      `[m["x.y/z"]]`,
		`m['x.y/z']`:      `[m["x.y/z"]]`,
		`m.x\.y/z`:        `[m["x.y/z"]]`,
		"m.*":             `[m.0 m["x.y/z"]]`,
		"l[2]":            "[]",
		"l[0].name.inner": "[]",
	} {
		pattern, err := ParsePattern(text)
		require.NoError(t, err, text)
		require.Equal(t, want, fmt.Sprint(pattern.Find(body)), text)
	}
	pattern, _ := ParsePattern("l[name=a].limits.cpu")
	require.Equal(t, "l[0].limits.cpu", pattern.Nearest(body).String())

	for _, text := range []string{"", "a..b", "a.", "a[", "a[-1]", "a[b]", "a[0]b", "/spec/replicas", "{.spec}", "a[?(@.b==1)]"} {
		_, err := ParsePattern(text)
		require.Error(t, err, text)
	}
}
