package object

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
)

// FuzzRawJSON checks reading and editing in place against the tree that the API server's decoder makes.
func FuzzRawJSON(f *testing.F) {
	for _, seed := range []string{`{"a":{"a":[1,{"b":"}\""}]},"b":null}`, `{"\\":"\\","\u00e9":9007199254740993}`, `{"":[[],{}],"a":1.5e300}`, `{}`} {
		f.Add([]byte(seed), "a")
	}
	f.Fuzz(func(t *testing.T, data []byte, key string) {
		value, err := Parse(data)
		if err != nil {
			return
		}
		var want any
		require.NoError(t, k8sjson.Unmarshal(value, &want))
		requireSameTree(t, want, value)
		require.True(t, Equal(value, value.Sorted()))
		tree, isMapping := want.(map[string]any)
		key = Quote(key).Text()
		if isMapping {
			edited, err := value.Set(value, key)
			require.NoError(t, err)
			tree[key] = value.Decode()
			requireSameTree(t, tree, must(t, string(edited)))
		}
	})
}

func requireSameTree(t *testing.T, want any, value JSON) {
	children := 0
	switch want := want.(type) {
	case map[string]any:
		for key, member := range value.Members() {
			children++
			require.Contains(t, want, key.Text())
			require.Equal(t, member, value.Field(key.Text()))
			requireSameTree(t, want[key.Text()], member)
		}
		require.Len(t, want, children)
	case []any:
		for i, element := range value.Elements() {
			children++
			require.Equal(t, element, value.Get(i))
			requireSameTree(t, want[i], element)
		}
		require.Len(t, want, children)
	default:
		require.Equal(t, want, value.Decode())
	}
}

// FuzzMapAndEncode checks the two fast paths against the libraries that they stand in for.
func FuzzMapAndEncode(f *testing.F) {
	for _, seed := range []string{
		` { "b" : [ 1.0 , 1e21, -0, 9007199254740993, { } , [ ], null, true ] , "a" : "<\"\\\n\t\b\u007f\u0085\u2028\ufeff>" } `,
		`{"é":1e-7,"a":1,"a":2}`, `[1]`, `{"a":`, `null`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Equal(t, string(encodeByLibrary(string(data))), string(Encode(string(data))))
		got := JSON(data).Map()
		require.Equal(t, string(encodeByLibrary(got)), string(Encode(got)))
		var want map[string]any
		if err := k8sjson.Unmarshal(data, &want); err == nil && utf8.Valid(data) {
			require.Equal(t, want, got)
		} else if !json.Valid(data) && len(data) < MaxDepth {
			require.Nil(t, got)
		}
	})
}
