package installation_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/object"
)

func TestWhichRevisionsAreKept(t *testing.T) {
	for runs, kept := range map[string]string{
		"succeeded succeeded succeeded":  "2 succeeded, 3 succeeded",
		"succeeded failed failed failed": "1 succeeded, 3 failed, 4 failed",
		"failed failed failed":           "2 failed, 3 failed",
		"succeeded running running":      "1 succeeded, 2 interrupted, 3 running",
	} {
		var history installation.History
		for status := range strings.FieldsSeq(runs) {
			history = history.With(installation.Revision{Number: history.Next(), Status: status}, 2)
		}
		var found []string
		for _, revision := range history.Revisions {
			found = append(found, fmt.Sprint(revision.Number, " ", revision.Status))
		}
		assert.Equal(t, kept, strings.Join(found, ", "), runs)
	}
}

func TestLargeRevisionIsSplitAndSharesWhatDidNotChange(t *testing.T) {
	c := clustertest.New(t)
	manifest := func(i int) installation.Manifest {
		ref := object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: fmt.Sprint("c", i)}
		return installation.Manifest{Ref: ref, Body: fmt.Appendf(nil, `{"data":{"k":%q}}`, strings.Repeat(rand.Text(), 400))}
	}
	var content installation.Content
	for i := range 200 {
		content.Manifests = append(content.Manifests, manifest(i))
	}
	var history installation.History
	store := func() int {
		chunks, parts := app.Pack(content, history, app.SurveyRoom(t.Context(), c.Client, history))
		for _, part := range parts {
			require.NoError(t, app.WritePart(t.Context(), c.Client, part))
		}
		history = history.With(installation.Revision{Number: history.Next(), Status: installation.Succeeded, Chunks: chunks, Stored: true}, 1)
		require.NoError(t, app.DeleteUnusedParts(t.Context(), c.Client, history))
		loaded, err := app.Load(t.Context(), c.Client, history.Current())
		require.NoError(t, err)
		assert.Equal(t, content.Manifests, loaded.Manifests)
		return len(parts)
	}
	assert.Greater(t, store(), 2)
	content.Manifests[100] = manifest(100)
	assert.Equal(t, 1, store())
}
