package ssa

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership/ownershiptest"
)

func TestWhatAFirstApplyMayNotErase(t *testing.T) {
	const (
		secret, configMap = "apiVersion: v1, kind: Secret, ", "apiVersion: v1, kind: ConfigMap, "
		other             = "apiVersion: x.io/v1, kind: Thing, "
		created, applied  = "kubectl-create Update ", "kubectl Apply "
		note              = "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: x}}, "
		notePath          = `metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] `
	)
	crd := func(properties string) string {
		return "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {versions: [{name: v1, properties: {" + properties + "}}]}"
	}
	for name, c := range map[string]struct{ live, manager, body, want string }{
		"a Secret's keys":               {secret + "data: {a: x, b: z}", created + "data.a data.b", secret, "[data.a data.b]"},
		"a Secret's value":              {secret + "data: {a: x}", applied + "data.a", secret + "data: {a: z}", "[data.a]"},
		"a Secret's empty placeholder":  {secret + "data: {a: ''}", created + "data.a", secret + "data: {a: z}", ""},
		"the same Secret":               {secret + "data: {a: x}", created + "data.a", secret + "data: {a: x, b: z}", ""},
		"a ConfigMap's key":             {configMap + "data: {a: x, b: z}", applied + "data.a data.b", configMap + "data: {a: x}", "[data.b]"},
		"a ConfigMap's value":           {configMap + "data: {a: x}", created + "data.a", configMap + "data: {a: z}", ""},
		"a ConfigMap's value, emptied":  {configMap + "data: {a: x}", created + "data.a", configMap + "data: {a: ''}", "[data.a]"},
		"a key that an edit added":      {configMap + "data: {a: x}", "kubectl-edit Update data.a", configMap, ""},
		"a field from kubectl create":   {other + "spec: {a: 1, b: 2}", created + "spec.a spec.b", other + "spec: {a: 3}", "[spec.b]"},
		"a field from kubectl apply":    {other + "spec: {a: 1, b: 2}", applied + "spec.a spec.b", other + "spec: {a: 3}", ""},
		"one from a client-side apply":  {other + note + "spec: {a: 1, b: 2}", "ci Update " + notePath + "spec.a spec.b", other + "spec: {a: 3}", ""},
		"a field of a newer CRD":        {crd("a: {type: string}, b: {type: string}"), applied + "spec.versions", crd("a: {type: string}"), "[spec.versions[0].properties.b]"},
		"a field called description":    {crd("a: {type: string}, description: {type: string}"), applied + "spec.versions", crd("a: {type: string}"), "[spec.versions[0].properties.description]"},
		"an older CRD with other prose": {crd("a: {type: string, description: x}"), applied + "spec.versions", crd("a: {type: string}, b: {type: string}"), ""},
	} {
		live, body := ownershiptest.Live("{"+c.live+"}", c.manager), ownershiptest.Live("{"+c.body+"}")
		err := NewHandover(body, live, nil, false).CheckErasure(nil)
		if c.want == "" {
			assert.NoError(t, err, name)
			continue
		}
		erasure, found := errors.AsType[*ErasureError](err)
		require.True(t, found, "%s: %v", name, err)
		assert.Equal(t, c.want, fmt.Sprint(erasure.Fields), name)
		assert.NoError(t, NewHandover(body, live, nil, true).CheckErasure(nil), name)
	}
}
