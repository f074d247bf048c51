package installation_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

var app = installation.Ref{Name: "app", Namespace: "default"}

// recordOf returns a record whose entries hardly compress.
func recordOf(entries int) (record installation.Record) {
	for i := range entries {
		record.Entries = append(record.Entries, installation.Entry{APIVersion: "v1", Kind: "ConfigMap", Name: fmt.Sprint("c", i), UID: rand.Text() + rand.Text()})
	}
	return record
}

func TestRecordOfAnySizeReadsBackAndLeavesNoShard(t *testing.T) {
	c := clustertest.New(t)
	inventory := &installation.Inventory{Ref: app}
	for _, size := range []struct{ entries, secrets int }{{1, 1}, {16_000, 2}, {2, 1}} {
		record := recordOf(size.entries)
		require.NoError(t, inventory.Write(t.Context(), c.Client, record))
		read, err := installation.Read(t.Context(), c.Client, app)
		require.NoError(t, err)
		assert.Equal(t, record, read.Record)
		secrets, err := c.Client.List(t.Context(), kube.Target{Resource: kube.Secrets}, kube.ListOptions{})
		require.NoError(t, err)
		assert.Len(t, secrets, size.secrets)
	}
}

func TestWriterWithOlderKnowledgeIsRefused(t *testing.T) {
	c := clustertest.New(t)
	first := &installation.Inventory{Ref: app}
	require.NoError(t, first.Write(t.Context(), c.Client, recordOf(1)))
	second := *first
	require.NoError(t, first.Write(t.Context(), c.Client, recordOf(2)))
	require.ErrorIs(t, second.Write(t.Context(), c.Client, recordOf(3)), installation.ErrChanged)
	require.ErrorIs(t, (&installation.Inventory{Ref: app}).Write(t.Context(), c.Client, recordOf(3)), installation.ErrChanged)
}

func TestInventoryThatCannotBeTrustedIsAnError(t *testing.T) {
	data := func(key, value string) string {
		return fmt.Sprintf("data: {%s: %s}", key, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	for damage, message := range map[string]string{
		data("format", "2"):             "use a newer kx",
		data("record", "not gzip"):      "damaged",
		data("shards", "kx-app.lost"):   "restore Secret kx-app.lost",
		"metadata: {annotations: null}": "kx did not write that Secret",
	} {
		c := clustertest.New(t)
		require.NoError(t, (&installation.Inventory{Ref: app}).Write(t.Context(), c.Client, recordOf(1)))
		c.Edit("Secret/kx-app", damage)
		_, err := installation.Read(t.Context(), c.Client, app)
		assert.ErrorContains(t, err, message)
	}
}
