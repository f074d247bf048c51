package installation

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
)

// Whatever unpack takes for a revision survives being packed and unpacked again. The same text is tried as a record.
func FuzzRevision(f *testing.F) {
	f.Add([]byte(`{"keep":10,"dependsOn":{"b":["a"]}}
{"object":{"apiVersion":"v1","kind":"ConfigMap","name":"c"},"source":"a","body":{"data":{"k":"v"}}}
{"object":{"apiVersion":"v1","kind":"Secret","name":"s"},"body":{"data":{"k":null}},"apart":["data.k"],"store":"shop"}
`), []byte(`{"values":["aHVudGVyMg=="],"sensitive":["hunter2"]}`))
	f.Add([]byte(`{"entries":[{"apiVersion":"v1","kind":"Secret","name":"s","hidden":["data.k"]}],"revisions":[{"number":1}]}`), []byte{})
	f.Fuzz(func(t *testing.T, home, other []byte) {
		var record, recordAgain Record
		if decode(compress(home), &record) == nil {
			require.NoError(t, decode(compress(object.Encode(record)), &recordAgain))
			require.JSONEq(t, string(object.Encode(record)), string(object.Encode(recordAgain)))
		}

		content, err := unpack(map[string][]byte{"": home, "shop": other})
		if err != nil {
			return
		}
		var whole []Manifest
		for _, m := range content.Manifests {
			if m.Body != nil {
				whole = append(whole, m)
			}
		}
		_, parts := Ref{Name: "app"}.Pack(Content{Layout: content.Layout, Manifests: whole}, History{}, nil)
		texts := map[string][]byte{}
		for _, part := range parts {
			text, err := decompress(part.Data)
			require.NoError(t, err)
			texts[part.Namespace] = append(texts[part.Namespace], text...)
		}
		again, err := unpack(texts)
		require.NoError(t, err)
		require.Len(t, again.Manifests, len(whole))
		for i, m := range whole {
			if !bytes.Equal(m.Body, again.Manifests[i].Body) {
				require.Equal(t, object.JSON(m.Body).Map(), object.JSON(again.Manifests[i].Body).Map())
			}
		}
	})
}
