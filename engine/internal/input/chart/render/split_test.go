package render

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestDocumentsAreCutWhereHelmCuts(t *testing.T) {
	pieces, random := []string{"---", "---", "\n", "\n", "\r\n", " ", "\t", "-", "a: b", "#"}, rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		text := ""
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		documents := map[string]string{}
		for i, document := range splitAsHelm(text) {
			documents[fmt.Sprint("manifest-", i)] = document
		}
		require.Equal(t, releaseutil.SplitManifests(text), documents, "%q", text)
	}
}
