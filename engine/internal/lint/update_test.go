package lint

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	updates "github.com/kx-engine/kx/engine/internal/lint/update"
)

// claimedOfUpdates is the share of refused updates that docs/reviewing.md says a review foresees.
const claimedOfUpdates = 98.0

var updateCount = flag.Int("updates", 800, "how many random changes to draw for updates; the invalid ones are dropped")

// transition is an update between two objects that the server would each create.
type transition struct {
	name          string
	of            mutant
	before, after map[string]any
}

// TestUpdatesAgainstServer stores an object in a real API server, and has that judge a dry run of a change to it.
func TestUpdatesAgainstServer(t *testing.T) {
	s := startServer(t, read(t, "testdata/valid.yaml"))
	t.Run("custom", s.transitionsAlike)
	t.Run("built-in", s.updatesAlike)
}

func (s *server) updatesAlike(t *testing.T) {
	validator := rules.NewValidator(nil, rules.Options{KubeMinor: s.minor})
	var total score
	for _, c := range s.transitions(t) {
		objection, judged := s.judgeUpdate(t, c)
		if !judged {
			continue
		}
		before, after := runtime.DeepCopyJSON(c.before), runtime.DeepCopyJSON(c.after)
		ssa.Normalize(before, nil)
		ssa.Normalize(after, nil)
		foreseen := updates.Refusals(validator, c.of.base.Ref(), before, after)
		total.add(objection != nil, foreseen != nil)
		if objection == nil && foreseen != nil {
			t.Errorf("the server takes %s, but kx says: %v", c.name, foreseen)
		} else if objection != nil && foreseen == nil {
			t.Logf("missed %s: %.400v", c.name, objection)
		}
	}
	t.Logf("of updates, kx %v", total)
	assert.GreaterOrEqual(t, total.percent(), claimedOfUpdates)
}

const gaugeCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gauges.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gauge, plural: gauges}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: "!has(oldSelf.zone) || has(self.zone)"}]
            properties:
              note: {type: string}
              zone: {type: string}
              class: {type: string, default: plain, x-kubernetes-validations: [{rule: self == oldSelf, message: it is immutable}]}
              size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: it can only grow}]}
              ports:
                type: array
                maxItems: 5
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    number: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
`

// transitionsAlike has the server judge every change between some forms of a resource whose CRD has rules with oldSelf.
func (s *server) transitionsAlike(t *testing.T) {
	crd := parse(t, gaugeCRD)
	var gauges []*manifest.Object
	for _, spec := range []string{
		"", "zone: a", "zone: b", "class: plain", "class: gold", "size: 1", "size: 2",
		"ports: [{name: a, number: 1}]", "ports: [{name: b, number: 2}, {name: a, number: 1}]", "ports: [{name: a, number: 2}]",
	} {
		gauges = append(gauges, parse(t, "{apiVersion: example.com/v1, kind: Gauge, metadata: {name: g}, spec: {note: any, "+spec+"}}")...)
	}
	s.eventually(t, crd[0], nil)
	s.eventually(t, gauges[0], []string{metav1.DryRunAll})
	validator, refused := rules.NewValidator(crd, rules.Options{}), 0
	for _, before := range gauges {
		for _, after := range gauges {
			objection, judged := s.judgeUpdate(t, transition{before: before.Map(), after: after.Map()})
			require.True(t, judged)
			foreseen := updates.Refusals(validator, after.Ref(), before.Map(), after.Map())
			assert.Equal(t, objection != nil, foreseen != nil, "%s to %s: %v, %v", before.JSON(), after.JSON(), objection, foreseen)
			replaces := slices.ContainsFunc(foreseen, func(r updates.Refusal) bool { return r.Remedy == updates.Replace })
			assert.Equal(t, refusal.ImmutableFields(objection) != nil, replaces, objection)
			if objection != nil {
				refused++
			}
		}
	}
	assert.Greater(t, refused, len(gauges))
}

// transitions returns each valid random change, forwards and backwards.
func (s *server) transitions(t *testing.T) (all []transition) {
	cases := s.generate(t, *updateCount)
	for i, rejection := range s.judge(t, cases) {
		m, original := cases[i], cases[i].base.Map()
		unstructured.RemoveNestedField(original, "metadata", "namespace")
		identity := func(body map[string]any) string {
			return fmt.Sprint(lookUp(body, []string{"metadata", "name"}), lookUp(body, []string{"metadata", "namespace"}))
		}
		if rejection == nil && identity(m.body) == identity(original) {
			all = append(all, transition{m.name, m, original, m.body}, transition{"the undoing of " + m.name, m, m.body, original})
		}
	}
	// The server goes on obeying these for a moment after they are deleted, so they come last.
	affectsOthers := func(c transition) bool {
		id := c.of.base.ID()
		return id.Group == "admissionregistration.k8s.io" || id.Group == "apiregistration.k8s.io" || id.Group == "flowcontrol.apiserver.k8s.io" ||
			slices.Contains([]string{"LimitRange", "ResourceQuota", "PriorityClass", "StorageClass", "IngressClass", "Namespace"}, id.Kind)
	}
	return slices.Concat(slices.DeleteFunc(slices.Clone(all), affectsOthers), slices.DeleteFunc(all, func(c transition) bool { return !affectsOthers(c) }))
}

// judgeUpdate returns the server's objection to an update, or nil. There is no verdict where that depends on the cluster.
func (s *server) judgeUpdate(t *testing.T, c transition) (objection error, judged bool) {
	resource, obj, err := s.resourceOf(c.before)
	require.NoError(t, err)
	if _, err := resource.Get(t.Context(), obj.GetName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return nil, false // one of the server's own, or a Namespace, which only a controller can finish deleting
	}
	options := metav1.ApplyOptions{FieldManager: "kx"}
	if _, err := resource.Apply(t.Context(), obj.GetName(), obj, options); err != nil {
		return nil, false
	}
	defer discard(t, resource, obj)
	settle(t, resource, obj)
	_, next, err := s.resourceOf(c.after)
	require.NoError(t, err)
	options.DryRun = []string{metav1.DryRunAll}
	_, objection = resource.Apply(t.Context(), obj.GetName(), next, options)
	aboutCluster := objection != nil && (!apierrors.IsInvalid(objection) || aboutAddresses.MatchString(objection.Error()))
	return objection, !aboutCluster
}

var aboutAddresses = regexp.MustCompile("failed to allocate|not configured")

// settle brings a new object into the state in which a cluster would have it.
func settle(t *testing.T, resource dynamic.ResourceInterface, obj *unstructured.Unstructured) {
	switch obj.GetKind() {
	case "PersistentVolumeClaim":
		size := lookUp(obj.Object, []string{"spec", "resources", "requests", "storage"})
		bound := fmt.Appendf(nil, `{"status": {"phase": "Bound", "capacity": {"storage": "%v"}}}`, size)
		_, err := resource.Patch(t.Context(), obj.GetName(), types.MergePatchType, bound, metav1.PatchOptions{}, "status")
		require.NoError(t, err)
	case "CustomResourceDefinition":
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			live, err := resource.Get(t.Context(), obj.GetName(), metav1.GetOptions{})
			require.NoError(c, err)
			assert.Regexp(c, `status:True type:Established|status:False type:NamesAccepted`, fmt.Sprint(live.Object["status"]))
		}, time.Minute, 5*time.Millisecond)
	}
}

func discard(t *testing.T, resource dynamic.ResourceInterface, obj *unstructured.Unstructured) {
	_ = resource.Delete(t.Context(), obj.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	// No controller runs that would take finalizers off. Most objects are gone already.
	_, _ = resource.Patch(t.Context(), obj.GetName(), types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
}
