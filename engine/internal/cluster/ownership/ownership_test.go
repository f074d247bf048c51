package ownership

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership/ownershiptest"
	"github.com/kx-engine/kx/internal/object"
)

var live = ownershiptest.Live

func TestClassOfAManager(t *testing.T) {
	for class, names := range map[Class][]string{
		Kx:         {"kx", "unmanaged"},
		Kubectl:    {"kubectl", "kubectl-client-side-apply", "kubectl-create", "before-first-apply"},
		Person:     {"kubectl-edit", "kubectl-patch", "kubectl-rollout", "k9s", "Mozilla"},
		DeployTool: {"helm", "helm.exe", "helm-controller", "kustomize-controller", "argocd-controller", "Terraform", "HashiCorp", "pulumi-kubernetes-5f3a"},
		Controller: {"kube-controller-manager", "cert-manager-cainjector", "pilot-discovery", "manager", "postgres-operator"},
		Unknown:    {"OpenAPI-Generator", "Go-http-client", "kxx", "helmsman-of-ours", ""},
	} {
		for _, name := range names {
			assert.Equal(t, class, Entry{Manager: name}.Class(), name)
		}
	}
}

func TestWhichToolManagesAnObject(t *testing.T) {
	const (
		plain    = `{kind: ConfigMap, metadata: {labels: {team: a}}, data: {a: b}}`
		helms    = `{kind: ConfigMap, metadata: {annotations: {meta.helm.sh/release-name: db}}, data: {a: b}}`
		helmMark = `metadata.annotations["meta.helm.sh/release-name"]`
		kx       = "kx Apply data.a"
	)
	for name, c := range map[string]struct {
		live      object.JSON
		tool      string
		takenOver bool
	}{
		"kubectl":                   {live: live(plain, "kubectl-create Update data.a")},
		"a controller":              {live: live(plain, kx, "kube-controller-manager Update data.a")},
		"Helm":                      {live(helms, "helm Update data.a "+helmMark), `Helm release "db"`, false},
		"a mark without entries":    {live(helms), `Helm release "db"`, false},
		"a mark from the manifest":  {live: live(helms, kx+" "+helmMark)},
		"Helm came after kx":        {live(helms, kx, "helm Apply data.a "+helmMark), `Helm release "db"`, true},
		"marked by hand for Helm":   {live(helms, kx, "kubectl-annotate Update "+helmMark), `Helm release "db"`, true},
		"Terraform":                 {live(plain, "Terraform Apply data.a"), "Terraform", false},
		"Terraform's bare object":   {live(plain, "HashiCorp Update metadata.labels.team"), "Terraform", false},
		"Terraform only labels it":  {live: live(plain, kx, "Terraform Apply metadata.labels.team")},
		"Argo CD came after kx":     {live(plain, kx, "argocd-controller Update data.a"), "Argo CD", true},
		"a tool writes only status": {live: live(plain, kx, "helm-controller Update/status data.a")},
		"Helm's unmarked CRD":       {live: live(`{kind: CustomResourceDefinition, spec: {group: x}}`, "helm Apply spec.group")},
		"Flux before Helm": {
			live(`{metadata: {labels: {helm.toolkit.fluxcd.io/name: web}, annotations: {meta.helm.sh/release-name: db}}}`), `Flux HelmRelease "web"`, false,
		},
	} {
		tool, managed := ManagedBy(c.live)
		assert.Equal(t, c.tool, tool.Name, name)
		assert.Equal(t, c.tool != "", managed, name)
		_, takenOver := TakenOverBy(c.live)
		assert.Equal(t, c.takenOver, takenOver, name)
	}
}

func TestAdditionsAreWhatTheManifestLacks(t *testing.T) {
	obj := live(`{data: {ours: a, listed: b, added: c, shared: d}, list: [{name: p, v: 1}], metadata: {annotations: {kubernetes.io/change-cause: x}}}`,
		"kx Apply data.ours", "operator Update data.shared",
		`kubectl-edit Update data.listed data.added data.shared list[0].name list[0].v metadata.annotations["kubernetes.io/change-cause"]`)
	var found []string
	for _, addition := range Read(obj).Additions(obj.Map(), live(`{data: {ours: a, listed: other}}`).Map(), Entry.IsByHand) {
		found = append(found, fmt.Sprint(addition.Path, " ", addition.By.Manager))
	}
	assert.Equal(t, []string{"data.added kubectl-edit", "list[0] kubectl-edit"}, found)
}

func TestLettingGoRemovesOnlyKxsLabelAndEntries(t *testing.T) {
	before := live(`{apiVersion: v1, metadata: {uid: u, resourceVersion: "7", labels: {member: x, app: web}}, data: {a: b, c: d}}`,
		"kx Apply data.a metadata.labels.member", "kx Update data.a", "operator Update data.c")
	patch := LetGoPatch(before, "member")
	assert.Equal(t, "7", patch.Version())
	assert.Equal(t, "u", patch.UID())

	after := before.Merge(patch)
	assert.JSONEq(t, `{"app": "web"}`, after.Query("metadata.labels").Raw)
	assert.JSONEq(t, `{"a": "b", "c": "d"}`, after.Query("data").Raw)
	entries := Read(after)
	require.Len(t, entries, 2)
	assert.Equal(t, []string{"data.c"}, entries[0].Fields().Names())
	assert.True(t, Read(before)[2].Time.Equal(entries[0].Time))
	assert.Equal(t, []string{"metadata.name"}, entries[1].Fields().Names())
	assert.False(t, AppliedByKx(after))
	assert.Len(t, Read(after.Merge(LetGoPatch(after))), 2, "letting go twice adds nothing")
}
