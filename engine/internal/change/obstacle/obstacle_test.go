package obstacle

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

func obj(t *testing.T, apiVersion, kind, name, rest string) object.JSON {
	data, err := yaml.YAMLToJSON([]byte("{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {namespace: shop, name: " + name + "}, " + rest + "}"))
	require.NoError(t, err)
	return data
}

func forbidden(message string) error {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "new", errors.New(message))
}

func TestWhatADeletionFreesOfAQuota(t *testing.T) {
	const pod = "spec: {containers: [{resources: {requests: {cpu: 300m}}}, {resources: {requests: {cpu: 200m}}}]}"
	const claim = "spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}"
	for _, c := range []struct {
		resource, requested, used, limited string
		group, plural, live                string
		enough                             bool
	}{
		{"count/jobs.batch", "1", "1", "1", "batch", "jobs", "", true},
		{"count/jobs.batch", "1", "2", "1", "batch", "jobs", "", false},
		{"count/jobs.batch", "1", "1", "1", "", "configmaps", "", false},
		{"requests.cpu", "500m", "1", "1", "", "pods", pod, true},
		{"cpu", "600m", "1", "1", "", "pods", pod, false},
		{"limits.cpu", "100m", "1", "1", "", "pods", pod, false},
		{"pods", "1", "1", "1", "", "pods", "status: {phase: Succeeded}", false},
		{"services.nodeports", "2", "2", "2", "", "services", "spec: {ports: [{nodePort: 30001}, {nodePort: 30002}]}", true},
		{"services.loadbalancers", "1", "1", "1", "", "services", "spec: {type: ClusterIP}", false},
		{"fast.storageclass.storage.k8s.io/requests.storage", "2Gi", "2Gi", "2Gi", "", "persistentvolumeclaims", claim, true},
		{"slow.storageclass.storage.k8s.io/requests.storage", "2Gi", "2Gi", "2Gi", "", "persistentvolumeclaims", claim, false},
	} {
		name := c.resource + "="
		shortage := ShortageOf(forbidden("exceeded quota: q, requested: " + name + c.requested + ", used: " + name + c.used + ", limited: " + name + c.limited))
		require.False(t, shortage.Met(), c)
		shortage.Relieve(&kube.Resource{Group: c.group, Plural: c.plural}, obj(t, "v1", "Any", "old", c.live))
		assert.Equal(t, c.enough, shortage.Met(), c)
	}
	assert.Nil(t, ShortageOf(forbidden("failed quota: q: must specify cpu")))
	assert.Nil(t, ShortageOf(nil))
}

func TestHoldings(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, rest string
		want                   []string
	}{
		{"v1", "Service", "spec: {clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], ports: [{nodePort: 30001}, {nodePort: 0}, {}]}", []string{"node port 30001", "cluster IP 10.0.0.9"}},
		{"v1", "Service", "spec: {clusterIP: None}", nil},
		{"serving.knative.dev/v1", "Service", "spec: {clusterIP: 10.0.0.9}", nil},
		{"v1", "PersistentVolumeClaim", "spec: {volumeName: disk}", []string{"volume disk"}},
		{"scheduling.k8s.io/v1", "PriorityClass", "globalDefault: true", []string{"the place of the default class"}},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {names: {kind: Widget, shortNames: [wd]}}", []string{`the name "Widget"`, `the name "wd"`}},
		{"apps/v1", "DaemonSet", "spec: {template: {spec: {containers: [{}, {ports: [{containerPort: 1}, {hostPort: 53, protocol: UDP}]}]}}}", []string{"host port 53/UDP"}},
		{"apps/v1", "DaemonSet", "spec: {template: {spec: {hostNetwork: true, containers: [{ports: [{containerPort: 9100}]}]}}}", []string{"host port 9100/TCP"}},
	} {
		var got []string
		for _, holding := range Holdings(obj(t, c.apiVersion, c.kind, "a", c.rest)) {
			got = append(got, holding.What)
		}
		assert.Equal(t, c.want, got, c.rest)
	}
	on := func(pool string) []Holding {
		return Holdings(obj(t, "apps/v1", "DaemonSet", "a", "spec: {template: {spec: {nodeSelector: {pool: "+pool+"}, containers: [{ports: [{hostPort: 80}]}]}}}"))
	}
	assert.Equal(t, on("a"), on("a"))
	assert.NotEqual(t, on("a"), on("b"))
}

func TestRivalMustBeNamedAsOne(t *testing.T) {
	ingress := func(name string) object.JSON { return obj(t, "networking.k8s.io/v1", "Ingress", name, "") }
	const denied = `admission webhook "validate.example.com" denied the request: `
	clash := forbidden(denied + `host "shop.example.com" and path "/" is already defined in ingress shop/web`)
	assert.True(t, IsRival(ingress("web"), ingress("new"), clash))
	assert.False(t, IsRival(ingress("we"), ingress("new"), clash))
	assert.False(t, IsRival(ingress("host"), ingress("new"), forbidden(denied+"a host is required")))
	assert.False(t, IsRival(obj(t, "v1", "Service", "web", ""), ingress("new"), clash))
}
