package engine_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// sourcesOne has two charts with hooks, as stored before each source had a state of its own.
const sourcesOne = "../testdata/formats/sources-1/"

func TestStoredChartsWithoutStatesOfTheirOwn(t *testing.T) {
	server := controlplane.New(t, controlplane.Options{APIServerOnly: true})
	client, err := kube.New(server.Config())
	require.NoError(t, err)
	kx, err := engine.Connect(server.Config(), "default")
	require.NoError(t, err)
	ctx := t.Context()
	read := func(name string) object.JSON {
		content, err := os.ReadFile(sourcesOne + name)
		require.NoError(t, err)
		return content
	}
	changed := func(plan *engine.Plan, err error) map[string]engine.Action {
		require.NoError(t, err)
		byObject := actions(plan)
		maps.DeleteFunc(byObject, func(_ string, action engine.Action) bool { return action == engine.ActionUnchanged })
		return byObject
	}

	_, err = client.Create(ctx, kube.Target{Resource: kube.Namespaces}, object.JSON(`{"metadata":{"name":"two-charts"}}`), kube.WriteOptions{})
	require.NoError(t, err)
	uids := map[string]string{}
	var inventory object.JSON
	for _, item := range read("objects.json").Query("items").Array() {
		body := object.JSON(item.Raw)
		target := kube.Target{Resource: map[string]*kube.Resource{"Secret": kube.Secrets, "ConfigMap": configMaps}[item.Get("kind").Str], Namespace: "two-charts"}
		_, err := client.Create(ctx, target, body, kube.WriteOptions{})
		require.NoError(t, err)
		target.Name = body.Name()
		_, err = client.Merge(ctx, target, object.JSON(`{"metadata":{"managedFields":`+item.Get("metadata.managedFields").Raw+`}}`), kube.WriteOptions{})
		require.NoError(t, err)
		live, err := client.Get(ctx, target)
		require.NoError(t, err)
		uids[target.Name] = live.UID()
		if target.Name == "kx-two-charts" {
			inventory = body
		}
	}
	store := func(inventory object.JSON) {
		patch := object.Encode(map[string]any{"data": map[string][]byte{"record": withUIDs(t, inventory.Query("data.record").Str, uids)}})
		_, err := client.Merge(ctx, kube.Target{Resource: kube.Secrets, Namespace: "two-charts", Name: "kx-two-charts"}, patch, kube.WriteOptions{})
		require.NoError(t, err)
	}

	store(inventory)
	all, web := engine.Input{Project: sourcesOne + "kx.yaml"}, engine.Input{Project: sourcesOne + "kx.yaml", Only: []string{"web"}}
	assert.Empty(t, changed(kx.Plan(ctx, all, engine.PlanOptions{})), "no hook runs again, and no password changes")
	assert.Equal(t, map[string]engine.Action{"ConfigMap two-charts/web-settings": engine.ActionUpdate},
		changed(kx.PlanRollback(ctx, web, 0, engine.PlanOptions{})))
	assert.Equal(t, engine.ActionCreate, changed(kx.PlanDelete(ctx, all, engine.PlanOptions{}))["ConfigMap two-charts/db-backup"])

	// This delete had got past its hooks.
	store(read("half-deleted.json"))
	rest := changed(kx.PlanDelete(ctx, all, engine.PlanOptions{}))
	assert.NotContains(t, rest, "ConfigMap two-charts/db-backup")
	assert.Equal(t, engine.ActionDelete, rest["ConfigMap two-charts/db-settings"])
}

// withUIDs gives the entries of a stored record the UIDs that this server chose, and leaves all else as it was stored.
func withUIDs(t *testing.T, encoded string, uids map[string]string) []byte {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	require.NoError(t, err)
	record, err := io.ReadAll(reader)
	require.NoError(t, err)
	for i, entry := range object.JSON(record).Query("entries").Array() {
		if uid := uids[entry.Get("name").Str]; uid != "" {
			record, err = sjson.SetBytes(record, fmt.Sprintf("entries.%d.uid", i), uid)
			require.NoError(t, err)
		}
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(record)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}
