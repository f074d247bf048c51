package object

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
)

func repeated(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "$", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestPatchesOfLargeValuesAgreeWithTheLibrary(t *testing.T) {
	padding := strings.Repeat("x", largeContainer/3)
	document := `{"map":{` + repeated(4, `"k$":{"a":"`+padding+`"}`) + `},"list":[` + repeated(4, `{"a":"$`+padding+`"}`) + `]}`
	pointers := []string{
		"/map", "/map/k0", "/map/k1", "/map/k1/a", "/map/n~1w", "/map/n~1w/a", "/list", "/list/0", "/list/2", "/list/2/a", "/list/4", "/list/9", "/new",
	}
	accepted := 0
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		var operations []string
		for range 12 {
			op := []string{"add", "remove", "replace", "move", "copy"}[random.IntN(5)]
			operation := fmt.Sprintf(`{"op":%q,"path":%q,"from":%q,"value":{"a":%d}}`,
				op, pointers[random.IntN(len(pointers))], pointers[random.IntN(len(pointers))], random.IntN(99))
			patch := "[" + strings.Join(append(operations, operation), ",") + "]"
			reference, err := jsonpatch.DecodePatch([]byte(patch))
			require.NoError(t, err)
			want, wantErr := reference.Apply([]byte(document))
			got, err := JSON(document).Patch(JSON(patch))
			if err != nil && strings.Contains(err.Error(), "into itself") {
				continue
			}
			require.Equal(t, wantErr == nil, err == nil, "%s: %v, and the library: %v", patch, err, wantErr)
			if err == nil {
				require.JSONEq(t, string(want), string(got), patch)
				operations = append(operations, operation)
				accepted++
			}
		}
	}
	require.Greater(t, accepted, 50)
}

func BenchmarkManyEdits(b *testing.B) {
	for _, n := range []int{1, 2000, 20000} {
		document := JSON(`{"data":{` + repeated(n, `"k$":"v"`) + `}}`)
		patch := JSON("[" + repeated(n, `{"op":"replace","path":"/data/k$","value":"w"}`) + "]")
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if _, err := document.Patch(patch); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
