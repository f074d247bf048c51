package manifest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
)

// FuzzScannerAgainstKubectl checks that whatever the scanner accepts, kubectl accepts too, with the same value.
func FuzzScannerAgainstKubectl(f *testing.F) {
	for seed := range uint64(40) {
		a := newAuthor(seed, false)
		f.Add([]byte(a.mapping("", "", int(seed%3))))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		documents, findings := File{Name: "f.yaml"}.documents(text)
		// The splitter also mends what kubectl refuses, such as a byte order mark.
		if len(findings) > 0 || len(documents) != 1 || string(documents[0].origin.text) != string(text) || documents[0].origin.isJSON {
			return
		}
		s := newScanner(text, false)
		defer s.release()
		if !s.document() || len(s.out) == 0 {
			return
		}
		want, err := kubectlReads(text)
		require.NoError(t, err)
		require.Len(t, want, 1)
		require.Equal(t, string(want[0].Sorted()), string(object.JSON(s.out).Sorted()))
	})
}
