package kinds

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScope(t *testing.T) {
	for _, c := range []struct {
		group, kind       string
		namespaced, known bool
	}{
		{"", "ConfigMap", true, true},
		{"", "Namespace", false, true},
		{"apiextensions.k8s.io", "CustomResourceDefinition", false, true},
		{"policy", "PodSecurityPolicy", false, true},
		{"extensions", "Ingress", true, true},
		{"example.com", "ConfigMap", false, false},
	} {
		namespaced, known := Namespaced(c.group, c.kind)
		assert.Equal(t, [2]bool{c.namespaced, c.known}, [2]bool{namespaced, known}, c.kind)
	}
	assert.True(t, BuiltinGroup(""))
	assert.True(t, BuiltinGroup("extensions"))
	assert.False(t, BuiltinGroup("gateway.networking.k8s.io"))
}

func TestLifecycle(t *testing.T) {
	life, ok := Lifecycle("batch/v1beta1", "CronJob")
	assert.True(t, ok)
	assert.Equal(t, Life{Introduced: 8, Deprecated: 21, Removed: 25, Replacement: "batch/v1"}, life)
	assert.True(t, life.ServedAt(24))
	assert.False(t, life.ServedAt(25))

	// Its sources named v2beta2, which has gone too.
	life, _ = Lifecycle("autoscaling/v2beta1", "HorizontalPodAutoscaler")
	assert.Equal(t, "autoscaling/v2", life.Replacement)
}

func TestEveryWorkloadHasAPodSpecPath(t *testing.T) {
	for _, k := range All() {
		if group := Group(k.APIVersion); group == "batch" || group == "apps" && k.Name != "ControllerRevision" {
			assert.NotEmpty(t, PodSpecPath(group, k.Name), k)
		}
	}
	assert.Nil(t, PodSpecPath("example.com", "Deployment"))
}
