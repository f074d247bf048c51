package annotation

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
)

func parsed(t *testing.T, key, value string) Options {
	options, problems := Parse(map[string]string{key: value})
	require.Empty(t, problems)
	return options
}

func TestLists(t *testing.T) {
	assert.Equal(t, []object.ID{{Kind: "Namespace", Name: "shop"}, {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "db"}},
		parsed(t, DependsOnKey, " /Namespace/shop,\n apps/namespaces/shop/Deployment/db\n").DependsOn)
	assert.Equal(t, `[spec.replicas data["a, b"] containers[name=web].image]`,
		fmt.Sprint(parsed(t, IgnoreFieldsKey, "spec.replicas,data[\"a, b\"]\r\n containers[name=web].image,").IgnoreFields))

	provides := parsed(t, ProvidesKey, "*.istio.io, Certificate.cert-manager.io")
	for kind, want := range map[[2]string]bool{
		{"networking.istio.io", "Gateway"}: true, {"notistio.io", "Gateway"}: false,
		{"cert-manager.io", "Certificate"}: true, {"cert-manager.io", "Issuer"}: false,
	} {
		assert.Equal(t, want, provides.ProvidesKind(kind[0], kind[1]), kind)
	}
}

func TestProblems(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{DependsOnKey, "", "GROUP/KIND/NAME"},
		{DependsOnKey, "/Namespace/a,", "GROUP/KIND/NAME"},
		{DependsOnKey, "apps/namespace/shop/Deployment/db", "GROUP/KIND/NAME"},
		{ProvidesKey, " ", "empty"},
		{ProvidesKey, "[a", "glob"},
		{ReplaceKey, "Always", "on-immutable"},
		{IgnoreFieldsKey, "/spec/replicas", "with dots"},
		{KeepKey, "", `"true"`},
		{"kx/ignore-field", "spec", "did you mean kx/ignore-fields"},
		{MutationKey, "sourcePath: $.a", "YAML list"},
		{MutationKey, "[{sourceRef: {kind: Secret}, sourcePath: $.a, targetPath: $.b}]", "a kind and a name"},
		{MutationKey, "[{sourceRef: {kind: Secret, name: s}, sourcePath: $.a, target: $.b}]", `"target"`},
	} {
		_, problems := Parse(map[string]string{c.key: c.value, "example.com/other": "x"})
		require.Len(t, problems, 1, c)
		assert.Equal(t, c.key, problems[0].Key)
		assert.ErrorContains(t, problems[0].Err, c.want)
	}
}

func TestKept(t *testing.T) {
	const helm = "helm.sh/resource-policy"
	for _, c := range []struct {
		annotations map[string]string
		kept, byKx  bool
	}{
		{nil, false, false},
		{map[string]string{KeepKey: "true"}, true, true},
		{map[string]string{KeepKey: "please"}, true, true},
		{map[string]string{KeepKey: "false", helm: "keep"}, false, false},
		{map[string]string{helm: " Keep\n"}, true, false},
		{map[string]string{helm: "delete"}, false, false},
		{map[string]string{"cli-utils.sigs.k8s.io/on-remove": "keep"}, true, false},
		{map[string]string{"client.lifecycle.config.k8s.io/deletion": "detach"}, true, false},
	} {
		assert.Equal(t, c.kept, Kept(c.annotations), c.annotations)
		assert.Equal(t, c.byKx, KeptByKx(c.annotations), c.annotations)
	}
}

func TestHooks(t *testing.T) {
	job, secret := object.ID{Group: "batch", Kind: "Job"}, object.ID{Kind: "Secret"}
	type traits struct{ preInstall, preUpgrade, deleteBefore, deleteOnSuccess, lasts, noWait bool }
	for _, c := range []struct {
		id             object.ID
		events, policy string
		want           traits
	}{
		{job, "Pre-Install, pre-upgrade", "", traits{preInstall: true, preUpgrade: true, deleteBefore: true}},
		{job, "post-install,pre-upgrade", "hook-succeeded", traits{preUpgrade: true, deleteOnSuccess: true}},
		{secret, "post-install", "hook-failed", traits{lasts: true, noWait: true}},
	} {
		options, _ := Parse(map[string]string{HookKey: c.events, "helm.sh/hook-delete-policy": c.policy, "helm.sh/hook-weight": " -5"})
		assert.Nil(t, options.ForKind(c.id, false).Hook, "outside a chart")
		options = options.ForKind(c.id, true)
		h := options.Hook
		assert.Equal(t, c.want, traits{h.Pre(Install), h.Pre(Upgrade), h.DeleteBefore(), h.DeleteAfter(true), h.Lasts(), options.NoWait}, c.events)
		assert.Equal(t, -5, h.Weight)
	}
}

func TestMutations(t *testing.T) {
	source := object.JSON(`{"data": {"db-host": "db", "empty": ""}, "status": {"ports": [80]}}`).Map()
	body := object.JSON(`{"data": {"url": "@:@"}}`).Map()
	for _, c := range []struct {
		sourcePath, token string
		readsStatus       bool
		want              any
	}{
		{"$.data.db-host", "@", false, "db:db"},
		{"$.status.ports", "@", true, "[80]:[80]"},
		{"$.status.ports[0]", "", true, int64(80)},
		{"$.data.empty", "", false, nil},
	} {
		m := parsed(t, MutationKey, fmt.Sprintf(`[{sourceRef: {apiVersion: apps/v1, kind: Deployment, name: a}, sourcePath: %q, targetPath: $.data.url, token: %q}]`,
			c.sourcePath, c.token)).Mutations[0]
		assert.Equal(t, "apps", m.Source.Group)
		assert.Equal(t, c.readsStatus, m.ReadsStatus(), c.sourcePath)
		target, err := m.Target(body)
		require.NoError(t, err)
		assert.Equal(t, "data.url", target.String())
		var got any
		if values := m.Read(source); len(values) > 0 {
			got = m.Substitute("@:@", values[0])
		}
		assert.Equal(t, c.want, got, c.sourcePath)
	}
}
