package kube

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
)

func bulky(name, version string) string {
	return fmt.Sprintf(`{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":%q,"namespace":"shop","resourceVersion":%q,`+
		`"annotations":{"copy":%q,"kx/keep":"true"},"managedFields":[{"manager":"kx","operation":"Apply","fieldsV1":{}}]},"data":{"k":"v"}}`, name, version, strings.Repeat("x", 2*largestBystander))
}

func TestListKeepsLittleOfOthersObjects(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		answer{200, `{"kind":"ConfigMapList","apiVersion":"v1","items":[` + bulky("a", "1") + ",\n" + bulky("b", "2") + "]}\n"}.write(w)
	})
	list := func(options ListOptions) []object.JSON {
		items, err := client.List(t.Context(), settings.Collection(), options)
		require.NoError(t, err)
		require.Len(t, items, 2)
		return items
	}
	assert.JSONEq(t, `{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"a","namespace":"shop","resourceVersion":"1","annotations":{"kx/keep":"true"},`+
		`"managedFields":[{"manager":"kx","operation":"Apply"}]}}`,
		string(list(ListOptions{MetadataOnly: true})[0]))
	picked := list(ListOptions{Wanted: func(name string) bool { return name == "a" }})
	assert.Equal(t, bulky("a", "1"), string(picked[0]))
	assert.JSONEq(t, `{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"b","namespace":"shop"}}`, string(picked[1]))
}

func TestThinnedReplyThatIsNoWholeListIsNotEmpty(t *testing.T) {
	const start = `{"kind":"ConfigMapList","apiVersion":"v1","items":`
	for _, body := range []string{"", "<html>", "[]", "{}", start, start + "[", start + "[]", start + "[" + configMap("shop", "a", "1"), start + "7}", start + "[7]}"} {
		synctest.Test(t, func(t *testing.T) {
			client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { answer{200, body}.write(w) })
			_, err := client.List(t.Context(), settings.Collection(), ListOptions{MetadataOnly: true})
			assert.True(t, IsUnproven(err) || MayHaveLanded(err), "%s: %v", body, err)
		})
	}
}

func TestWatchKeepsLargeObjectsOnlyIfAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, primed := 0, make(chan struct{})
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Query().Get("resourceVersion") == "1":
				<-primed
				_, _ = io.WriteString(w, `{"type":"DELETED","object":`+bulky("a", "2")+"}\n"+`{"type":"MODIFIED","object":`+bulky("b", "3")+"}\n")
			case r.URL.Query().Has("watch"):
				<-r.Context().Done()
			case strings.HasSuffix(r.URL.Path, "/b"):
				reads++
				answer{200, bulky("b", "3")}.write(w)
			default:
				answer{200, `{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"1"}}`}.write(w)
			}
		})
		watcher := NewWatcher(t.Context(), client)
		require.NoError(t, watcher.Prime(t.Context(), settings))
		close(primed)
		synctest.Wait()
		for name, want := range map[string]State{"a": {Object: object.JSON(bulky("a", "2")), Deleted: true}, "b": {Object: object.JSON(bulky("b", "3"))}} {
			target := settings
			target.Name = name
			require.NoError(t, watcher.Follow(t.Context(), target, nil, func(state State) bool {
				assert.True(t, want.Deleted == state.Deleted && string(want.Object) == string(state.Object), name)
				return true
			}))
		}
		assert.Equal(t, 1, reads, "b was not kept, so it is read")
	})
}
