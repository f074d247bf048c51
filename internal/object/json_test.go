package object

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
)

func must(t *testing.T, text string) JSON {
	t.Helper()
	value, err := Parse([]byte(text))
	require.NoError(t, err)
	return value
}

func TestParseGivesOneSpelling(t *testing.T) {
	require.Equal(t, `{"z":[1,1000,0,9007199254740993,1e+21],"a":"/é<\u001b\u2028😀"}`,
		string(must(t, ` { "z": 0, "a": "\/\u00e9\u003c\u001B\u2028\ud83d\ude00", "\u007a": [1.0, 1E3, -0.0, 9007199254740993, 1e21] }`)))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.50,{"b":null}],"a":"\n\u00e9\\"}`, `[01]`, `"\`, `{"a" 1}`, `[1,]`, `tru`, `1 2`, `1e999`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got any
		wantErr := json.Unmarshal(data, &want)
		value, err := Parse(data)
		if !utf8.Valid(data) || len(data) > MaxDepth {
			return
		}
		require.Equal(t, wantErr == nil, err == nil, "%v, %v", wantErr, err)
		if err == nil {
			decoded, _ := json.Marshal(value.Decode())
			require.NoError(t, json.Unmarshal(decoded, &got))
			require.Equal(t, want, got)
			require.Equal(t, value, must(t, string(value)))
		}
	})
}

func randomJSON(r *rand.Rand, depth int) string {
	var entries []string
	switch choice := r.IntN(4); {
	case depth > 0 && choice == 0:
		for range r.IntN(4) {
			entries = append(entries, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(entries, ",") + "]"
	case depth > 0 && choice < 3:
		for _, i := range r.Perm(4)[:r.IntN(5)] {
			entries = append(entries, fmt.Sprintf("%q:%s", []string{"name", "0", `a/~"`, "b"}[i], randomJSON(r, depth-1)))
		}
		return "{" + strings.Join(entries, ",") + "}"
	}
	return []string{"1", "true", `"x"`, `"}\""`}[r.IntN(4)]
}

func TestPatchesAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pointer := func() (text string) {
		for range r.IntN(2) {
			text += "/" + []string{"name", "0", "1", `a~1~0"`}[r.IntN(4)]
		}
		return "/v" + text + "/" + []string{"name", "0", "1", "2", `a~1~0"`, "b"}[r.IntN(6)]
	}
	applied := 0
	for range 8000 {
		document := `{"v":` + randomJSON(r, 3) + `}`
		op := []string{"add", "remove", "replace", "move", "copy", "test"}[r.IntN(6)]
		path, from := pointer(), pointer()
		patch := fmt.Sprintf(`[{"op":%q,"path":%q,"from":%q,"value":%s}]`, op, path, from, randomJSON(r, 1))
		reference, err := jsonpatch.DecodePatch([]byte(patch))
		require.NoError(t, err)
		want, wantErr := reference.Apply([]byte(document))
		got, err := must(t, document).Patch(must(t, patch))
		if op == "move" && strings.HasPrefix(path, from+"/") { // RFC 6902 forbids it, and the library may not notice
			require.Error(t, err)
			continue
		}
		require.Equal(t, wantErr == nil, err == nil, "%s on %s: %v, %v", patch, document, wantErr, err)
		if err == nil {
			applied++
			require.Equal(t, string(must(t, string(want)).Sorted()), string(got.Sorted()), "%s on %s", patch, document)
		}

		merge := `{"v":` + strings.ReplaceAll(randomJSON(r, 2), ":true", ":null") + `}`
		want, err = jsonpatch.MergePatch([]byte(document), []byte(merge))
		if !strings.Contains(merge, "[") {
			require.NoError(t, err)
			require.True(t, Equal(must(t, string(want)), must(t, document).Merge(must(t, merge))), "%s on %s", merge, document)
		}
	}
	require.Greater(t, applied, 400)
}

func TestPatchLimits(t *testing.T) {
	repeat := func(operation string, n int) JSON {
		return must(t, "["+strings.Repeat(operation+",", n)+operation+"]")
	}
	_, err := must(t, `{"a":["`+strings.Repeat("x", 1<<20)+`"]}`).Patch(repeat(`{"op":"copy","from":"/a","path":"/a/-"}`, 40))
	require.ErrorContains(t, err, "more than 16-fold")
	_, err = must(t, `{"a":1}`).Patch(repeat(`{"op":"copy","from":"","path":"/a"}`, MaxDepth+1))
	require.ErrorContains(t, err, "nests deeper")
}

func TestReorderingKeepsTheValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		a, b := must(t, randomJSON(r, 3)), must(t, randomJSON(r, 3))
		require.Equal(t, a.Decode(), a.OrderLike(b).Decode())
		require.Equal(t, a, a.Sorted().OrderLike(a))
		require.Equal(t, string(a.Sorted()) == string(b.Sorted()), Equal(a, b))
		require.Equal(t, Equal(a, b), len(Diff(a, b)) == 0)
	}
}

func TestSetAndDelete(t *testing.T) {
	value, err := must(t, `{"a":null,"l":[1,2],"s":"x"}`).Set(JSON("1"), "a", "b", "c")
	require.NoError(t, err)
	require.Equal(t, `{"a":{"b":{"c":1}},"l":[2]}`, string(value.Delete("l", 0).Delete("s").Delete("no", "such")))
	_, err = value.Set(JSON("1"), "s", "k")
	require.ErrorContains(t, err, "not a mapping")
	_, err = value.Set(JSON("1"), "l", 2)
	require.ErrorContains(t, err, "no element 2")
}
