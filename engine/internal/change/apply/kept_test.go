package apply_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

const (
	claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	madeClaim = "PersistentVolumeClaim/shop/data-db-0"
)

// database is a StatefulSet with its Namespace, the Secret that it reads and one that it does not.
var database = []string{
	clustertest.Manifest("Namespace/shop", ""),
	clustertest.Manifest("Secret/shop/password", "data: {k: dg==}"),
	clustertest.Manifest("Secret/shop/unrelated", "data: {k: dg==}"),
	clustertest.Manifest("StatefulSet/shop/db", `spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}},
		spec: {containers: [{name: c, image: i, envFrom: [{secretRef: {name: password}}]}]}}, volumeClaimTemplates: [{metadata: {name: data}, `+claimSpec+`}]}`),
}

func withDatabase(t *testing.T) *cluster {
	c := clustertest.New(t)
	c.Install(append(slices.Clone(database), configMap("stays"))...)
	c.Edit(madeClaim, claimSpec)
	return c
}

func run(t *testing.T, c *cluster, options plan.Options, manifests ...string) *plan.Plan {
	made, err := c.Plan(options, manifests...)
	require.NoError(t, err)
	_, err = c.Apply(made)
	require.NoError(t, err)
	return made
}

func uninstall(t *testing.T, c *cluster, extent planner.Extent, options plan.Options, manifests ...string) {
	made, err := planner.MakeDelete(t.Context(), c.Survey(), c.Bundle(manifests...), "", extent, options)
	require.NoError(t, err)
	result, err := c.Apply(made)
	require.NoError(t, err, "%v", result)
}

func stored(t *testing.T, c *cluster) *installation.Inventory {
	inventory, err := installation.Read(t.Context(), c.Client, installation.Ref{Name: "app", Namespace: "default"})
	require.NoError(t, err)
	return inventory
}

func kept(t *testing.T, c *cluster) (names []string) {
	for _, entry := range stored(t, c).Kept {
		names = append(names, entry.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func TestDataStaysWithItsNamespaceAndPasswordUntilARunMayDeleteIt(t *testing.T) {
	for name, leave := range map[string]func(*cluster, plan.Options){
		"prune":  func(c *cluster, options plan.Options) { run(t, c, options, configMap("stays")) },
		"delete": func(c *cluster, options plan.Options) { uninstall(t, c, planner.AllMembers, options) },
	} {
		for _, consent := range []plan.Options{{AllowCascade: true}, {Cascade: []string{"pvc/data-db-0"}}} {
			t.Run(fmt.Sprint(name, consent.Cascade), func(t *testing.T) {
				c := withDatabase(t)
				for _, options := range []plan.Options{{}, {}, {Cascade: []string{"pvc/another"}}} {
					leave(c, options)
					assert.Equal(t, []string{"data-db-0", "password", "shop"}, kept(t, c))
					assert.Subset(t, []string{"delete StatefulSet/db", "delete Secret/unrelated", "delete ConfigMap/stays", inventory}, c.TakeWrites())
				}
				leave(c, consent)
				assert.Empty(t, kept(t, c))
				for _, gone := range []string{madeClaim, "Secret/shop/password", "Namespace/shop"} {
					assert.Nil(t, c.Get(gone), gone)
				}
				assert.Equal(t, name == "delete", c.Get("Secret/kx-app") == nil)
			})
		}
	}
}

func TestKeptDataIsNoChangeInTheNextPlan(t *testing.T) {
	c := withDatabase(t)
	assert.True(t, run(t, c, plan.Options{}, configMap("stays")).Changes())
	assert.False(t, c.MustPlan(configMap("stays")).Writes())
}

func TestDataThatReturnsIsOutOfReachOfALaterCascade(t *testing.T) {
	c := withDatabase(t)
	uninstall(t, c, planner.AllMembers, plan.Options{})
	secret := c.Get("Secret/shop/password").UID()
	run(t, c, plan.Options{AllowCascade: true}, database...)
	assert.Empty(t, kept(t, c))
	assert.NotNil(t, c.Get(madeClaim))
	assert.Equal(t, secret, c.Get("Secret/shop/password").UID())
}

func TestOwnerGoesWithoutItsDataAndItsGeneratedSecrets(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), clustertest.Manifest("Widget/cluster", ""))
	for _, name := range []string{"PersistentVolumeClaim/volume", "Secret/generated", "ConfigMap/derived"} {
		c.Own(name, "Widget/cluster")
	}
	run(t, c, plan.Options{}, configMap("stays"))
	assert.Equal(t, []string{inventory, "orphan Widget/cluster", "delete ConfigMap/derived", inventory}, c.TakeWrites())
	assert.Equal(t, []string{"generated", "volume"}, kept(t, c))
}

func TestOrphanLeavesEveryObjectAndNoTraceOfKx(t *testing.T) {
	c := withDatabase(t)
	run(t, c, plan.Options{}, configMap("stays"))
	uninstall(t, c, planner.AllMembers, plan.Options{Orphan: true})
	for _, name := range []string{"ConfigMap/stays", "Secret/shop/password", "Namespace/shop", madeClaim} {
		require.NotNil(t, c.Get(name), name)
		assert.Empty(t, c.Get(name).Label(installation.PartOfLabel), name)
		assert.False(t, ownership.AppliedByKx(c.Get(name)), name)
	}
	assert.Nil(t, c.Get("Secret/kx-app"))
}

func TestDeleteOfSomeFilesLeavesTheRestInstalledAndInTheRevision(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("debug"))
	uninstall(t, c, planner.InputOnly, plan.Options{}, configMap("debug"))
	assert.Nil(t, c.Get("ConfigMap/debug"))
	assert.Equal(t, []string{"stays"}, members(t, c))
	after := stored(t, c)
	content, err := after.Load(t.Context(), c.Client, after.Current())
	require.NoError(t, err)
	require.Len(t, content.Manifests, 1)
	assert.Equal(t, "stays", content.Manifests[0].Ref.Name)
}

func TestDeleteInTheWrongNamespaceFails(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"))
	_, err := planner.MakeDelete(t.Context(), c.Survey(), c.Bundle(), "elsewhere", planner.AllMembers, plan.Options{})
	assert.ErrorContains(t, err, "there is one in namespace default")
}
