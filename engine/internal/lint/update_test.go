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

	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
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
	validator := rules.NewValidator(nil, rules.Options{KubeMinor: s.minor})
	var total score
	for _, c := range s.transitions(t) {
		refusal, judged := s.judgeUpdate(t, c)
		if !judged {
			continue
		}
		before, after := runtime.DeepCopyJSON(c.before), runtime.DeepCopyJSON(c.after)
		ssa.Normalize(before, nil)
		ssa.Normalize(after, nil)
		foreseen := updates.Refusals(t.Context(), validator, c.of.base.Ref(), before, after)
		total.add(refusal != nil, foreseen != nil)
		if refusal == nil && foreseen != nil {
			t.Errorf("the server takes %s, but kx says: %v", c.name, foreseen)
		} else if refusal != nil && foreseen == nil {
			t.Logf("missed %s: %.400v", c.name, refusal)
		}
	}
	t.Logf("of updates, kx %v", total)
	assert.GreaterOrEqual(t, total.percent(), claimedOfUpdates)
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
func (s *server) judgeUpdate(t *testing.T, c transition) (refusal error, judged bool) {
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
	_, refusal = resource.Apply(t.Context(), obj.GetName(), next, options)
	aboutCluster := refusal != nil && (!apierrors.IsInvalid(refusal) || aboutAddresses.MatchString(refusal.Error()))
	return refusal, !aboutCluster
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
