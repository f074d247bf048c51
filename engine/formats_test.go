package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// The fixtures are what released versions stored. Never regenerate one: add a folder for a new format.
const (
	formatOne  = "../testdata/formats/1/"
	historyOne = "../testdata/formats/history-1/"
	// fixtureKey protects nothing but plan.age.
	fixtureKey = "AGE-SECRET-KEY-13UYJPMMJHJNS6RS4UQXLW9UVEDJZ64Q5HNTPSZEHYG7R4HRYYU2S586GLW"
)

func readFixture(t testing.TB, name string) []byte {
	content, err := os.ReadFile(formatOne + name)
	require.NoError(t, err)
	return content
}

func actions(plan *engine.Plan) map[string]engine.Action {
	byObject := map[string]engine.Action{}
	for _, change := range plan.Changes {
		byObject[change.String()] = change.Action
	}
	return byObject
}

var configMaps = &kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}

func TestStorage(t *testing.T) {
	server := controlplane.New(t, controlplane.Options{APIServerOnly: true})
	client, err := kube.New(server.Config())
	require.NoError(t, err)
	kx, err := engine.Connect(server.Config(), "default")
	require.NoError(t, err)
	ctx := t.Context()
	create := func(t *testing.T, resource *kube.Resource, body object.JSON) {
		_, err := client.Create(ctx, kube.Target{Resource: resource, Namespace: body.Namespace()}, body, kube.WriteOptions{})
		require.NoError(t, err)
	}

	t.Run("an inventory of format 1 opens whole", func(t *testing.T) {
		for _, secret := range object.JSON(readFixture(t, "inventory.json")).Query("items").Array() {
			create(t, kube.Secrets, object.JSON(secret.Raw))
		}
		for _, name := range []string{"stored", "sharded"} {
			stored, err := installation.Read(ctx, client, installation.Ref{Name: name, Namespace: "default"})
			require.NoError(t, err)
			record, err := json.Marshal(stored.Record)
			require.NoError(t, err)
			assert.JSONEq(t, string(readFixture(t, "record.json")), string(record), name)
		}

		// Only a digest that is still computed the same way keeps the expired Job from running again.
		plan, err := kx.Plan(ctx, engine.Input{Project: formatOne + "kx.yaml"}, engine.PlanOptions{})
		require.NoError(t, err)
		assert.Equal(t, engine.ActionUnchanged, actions(plan)["Job default/once"])
		assert.Equal(t, engine.ActionCreate, actions(plan)["ConfigMap default/settings"])
	})

	t.Run("revisions and a chart's memory of format 1 give back what they hold", func(t *testing.T) {
		secrets, err := os.ReadFile(historyOne + "secrets.json")
		require.NoError(t, err)
		for _, secret := range object.JSON(secrets).Query("items").Array() {
			create(t, kube.Secrets, object.JSON(secret.Raw))
		}
		login := kube.Target{Resource: kube.Secrets, Namespace: "kube-public", Name: "login"}
		settings := kube.Target{Resource: configMaps, Namespace: "default", Name: "settings"}
		installs := func(plan *engine.Plan, release string) {
			_, err := kx.Apply(ctx, plan, engine.ApplyOptions{})
			require.NoError(t, err)
			for target, want := range map[kube.Target]string{login: `{"password":"b3FoS3hwZldpUWZjMlVvRQ=="}`, settings: `{"release":"` + release + `"}`} {
				live, err := client.Get(ctx, target)
				require.NoError(t, err)
				assert.JSONEq(t, want, live.Query("data").Raw)
				// With the objects gone, the next run has only what is stored to go by.
				_, err = client.Delete(ctx, target, live.UID())
				require.NoError(t, err)
			}
		}
		plan, err := kx.PlanRollback(ctx, engine.Input{Name: "shop"}, 1, engine.PlanOptions{})
		require.NoError(t, err)
		installs(plan, "one")
		plan, err = kx.Plan(ctx, engine.Input{Project: historyOne + "kx.yaml"}, engine.PlanOptions{})
		require.NoError(t, err)
		installs(plan, "two")
	})

	t.Run("a saved plan of format 1 opens whole and runs", func(t *testing.T) {
		plain := readFixture(t, "plan.json")
		for key, content := range map[string][]byte{"": plain, fixtureKey: readFixture(t, "plan.age")} {
			plan, err := engine.LoadPlan(content, key)
			require.NoError(t, err)
			again, err := plan.Save(engine.SaveOptions{AllowPlaintextSecrets: true})
			require.NoError(t, err)
			assert.JSONEq(t, string(plain), string(again))

			_, err = kx.Apply(ctx, plan, engine.ApplyOptions{})
			assert.ErrorContains(t, err, "another cluster")
		}

		system, err := client.Get(ctx, kube.Target{Resource: kube.Namespaces, Name: "kube-system"})
		require.NoError(t, err)
		here, err := sjson.SetBytes(plain, "cluster.uid", system.UID())
		require.NoError(t, err)
		plan, err := engine.LoadPlan(here, "")
		require.NoError(t, err)
		result, err := kx.Apply(ctx, plan, engine.ApplyOptions{NoWait: true})
		require.NoError(t, err)
		assert.Len(t, result.Outcomes, len(plan.Changes))
		assert.True(t, result.Outputs["address"].Known)

		plan, err = kx.Plan(ctx, engine.Input{Project: formatOne + "kx.yaml", Name: "saved", Namespace: "saved", Files: []string{formatOne + "home.yaml"}}, engine.PlanOptions{})
		require.NoError(t, err)
		assert.False(t, plan.HasChanges(), "%v", actions(plan))
	})

	t.Run("a newer or damaged file is refused", func(t *testing.T) {
		plain := readFixture(t, "plan.json")
		for path, value := range map[string]any{
			"format": 2, "kind": "Plan", "steps.1": nil, "steps.1.after.0.step": 99, "steps.1.body": 7, "steps.1.resource": nil, "outputs.0.step": -1,
		} {
			damaged, err := sjson.SetBytes(plain, path, value)
			require.NoError(t, err)
			_, err = engine.LoadPlan(damaged, "")
			assert.Error(t, err, path)
		}
		_, err := engine.LoadPlan(plain[:len(plain)/2], "")
		assert.Error(t, err)

		future := installation.Ref{Name: "future", Namespace: "default"}
		require.NoError(t, (&installation.Inventory{Ref: future}).Write(ctx, client, installation.Record{}))
		parent := kube.Target{Resource: kube.Secrets, Namespace: "default", Name: "kx-future"}
		_, err = client.Merge(ctx, parent, object.JSON(`{"stringData":{"format":"2"}}`), kube.WriteOptions{})
		require.NoError(t, err)
		_, err = installation.Read(ctx, client, future)
		assert.ErrorContains(t, err, "newer kx")
	})

	t.Run("50,000 entries switch over in one write", func(t *testing.T) {
		large := installation.Ref{Name: "large", Namespace: "kube-node-lease"}
		shards := func() int {
			secrets, err := client.List(ctx, kube.Target{Resource: kube.Secrets, Namespace: large.Namespace}, kube.ListOptions{MetadataOnly: true})
			require.NoError(t, err)
			return len(secrets) - 1
		}
		read := func() *installation.Inventory {
			stored, err := installation.Read(ctx, client, large)
			require.NoError(t, err)
			return stored
		}
		first, second := randomRecord(1, 50_000), randomRecord(2, 15_000)
		writer := read()
		require.NoError(t, writer.Write(ctx, client, first))
		require.Greater(t, shards(), 1)

		// A writer that loses the race has written its shards, and changed nothing that a reader sees.
		loser := &installation.Inventory{Ref: large}
		require.ErrorIs(t, loser.Write(ctx, client, second), installation.ErrChanged)
		require.True(t, bytes.Equal(object.Encode(first), object.Encode(read().Record)))

		require.NoError(t, writer.Write(ctx, client, randomRecord(3, 10)))
		assert.Equal(t, randomRecord(3, 10), read().Record)
		assert.Zero(t, shards())
	})

	t.Run("a plan that was overtaken is made again", func(t *testing.T) {
		planOf := func(value string) *engine.Plan {
			manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {name: raced}, data: {v: " + value + "}}"
			plan, err := kx.Plan(ctx, engine.Input{Name: "raced", Files: []string{"-"}, Stdin: strings.NewReader(manifest)}, engine.PlanOptions{})
			require.NoError(t, err)
			return plan
		}
		early, late := planOf("a"), planOf("b")
		_, err := kx.Apply(ctx, early, engine.ApplyOptions{})
		require.NoError(t, err)
		_, err = kx.Apply(ctx, late, engine.ApplyOptions{})
		require.ErrorIs(t, err, engine.ErrStalePlan)
		late, err = kx.Replan(ctx, late)
		require.NoError(t, err)
		assert.Equal(t, []engine.FieldChange{{Path: "data.v", Before: json.RawMessage(`"a"`), After: json.RawMessage(`"b"`)}}, late.Changes[0].Diff)
	})
}

func randomRecord(seed uint64, size int) installation.Record {
	random := rand.New(rand.NewPCG(seed, 0))
	digest := func() string { return installation.Digest(fmt.Append(nil, random.Uint64())) }
	var record installation.Record
	for i := range size {
		record.Entries = append(record.Entries, installation.Entry{
			APIVersion: "apps/v1", Kind: "Deployment", Namespace: fmt.Sprint("team-", i%100), Name: fmt.Sprint("app-", i),
			UID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Digest: digest(), Owned: digest(),
		})
	}
	return record
}
