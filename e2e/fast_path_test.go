package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

func TestNoChangeCostsKindsAndNamespacesNotObjects(t *testing.T) {
	s := begin(t)
	requests := s.proxied()
	cost := func(objects int) int {
		documents := append(configMaps(objects, "$NS"), configMaps(objects, "$NS-x")...)
		for i := range objects / 10 {
			documents = append(documents, with(deployment(fmt.Sprint("web-", i)), "spec: {replicas: 0}"))
		}
		s.install(append(documents, namespace("$NS-x"))...)
		requests.Take()
		s.apply()
		made := requests.Take()
		assert.Empty(t, proxy.Writes(made))
		return len(made)
	}
	few, many := cost(10), cost(100)
	assert.LessOrEqual(t, many, few)
	assert.Less(t, many, 20)

	s.plan("--no-fast-path")
	assert.Greater(t, len(requests.Take()), 200, "the flag must dry-run every object, or the property test proves nothing")
}

func TestDriftIsFoundAndMended(t *testing.T) {
	s := begin(t)
	names := []string{"value", "field", "deleted", "recreated", "unlabelled", "untouched"}
	var documents []string
	for _, name := range names {
		documents = append(documents, configMap(name, "k: v"))
	}
	s.install(documents...)
	s.edit("ConfigMap/value", "data: {k: other}")
	s.edit("ConfigMap/field", "data: {k: null}")
	s.edit("ConfigMap/unlabelled", "metadata: {labels: null}")
	s.remove("ConfigMap/deleted")
	s.remove("ConfigMap/recreated")
	s.create(configMap("recreated"))

	s.plan("--force-conflicts").is("update ConfigMap/value", "update ConfigMap/field", "create ConfigMap/deleted",
		"update ConfigMap/recreated", "update ConfigMap/unlabelled")
	s.apply("--force-conflicts")
	for _, name := range names {
		s.expect("ConfigMap/"+name, "data.k", "v")
	}
	s.settled()
}

var driftSeeds = flag.Int("drift-seeds", 3, "how many seeds TestFastPathAgreesWithTheDryRun runs")

// driftTarget is an object, with the gjson paths of a string that kx sets and of one that it does not.
type driftTarget struct{ object, document, ours, theirs string }

func driftTargets() []driftTarget {
	var targets []driftTarget
	for _, name := range []string{"a", "b", "c"} {
		targets = append(targets,
			driftTarget{"ConfigMap/" + name, configMap(name, "k: v", "other: v"), "data.k", "data.theirs"},
			driftTarget{"Secret/" + name, secret(name, "k: value"), "data.k", "data.theirs"},
			driftTarget{"Widget/" + name, widget(name, "tags: [first, second]"), "spec.tags.1", "spec.note"},
			driftTarget{"Service/" + name, with(service(name, "ClusterIP"), "metadata: {labels: {k: v}}"), "metadata.labels.k", "metadata.labels.theirs"},
			driftTarget{
				"Deployment/" + name, with(deployment(name), "spec: {replicas: 0}", container("image: app, env: [{name: K, value: v}]")),
				"spec.template.spec.containers.0.env.0.value", "spec.template.spec.containers.0.workingDir",
			})
	}
	return targets
}

// outsideEdits use only "abcd" as a value, which is also valid base64.
var outsideEdits = []func(*scene, driftTarget){
	func(*scene, driftTarget) {},
	func(s *scene, d driftTarget) { s.update(d.object, "outsider", set(d.ours, "abcd")) },
	func(s *scene, d driftTarget) { s.update(d.object, "outsider", set(d.theirs, "abcd")) },
	func(s *scene, d driftTarget) { s.update(d.object, "outsider", unset(d.ours)) },
	func(s *scene, d driftTarget) { s.update(d.object, "outsider", unset("metadata.labels")) },
	func(s *scene, d driftTarget) { s.update(d.object, "kx", set(d.ours, "abcd")) },
	func(s *scene, d driftTarget) { s.edit(d.object, "metadata: {managedFields: [{}]}") },
	func(s *scene, d driftTarget) {
		before := s.field(d.object, d.ours)
		s.update(d.object, "outsider", set(d.ours, "abcd"))
		s.update(d.object, "outsider", set(d.ours, before))
	},
	func(s *scene, d driftTarget) {
		// Another copy of kx, run with no name, leaves the same manager behind.
		body := with(d.document, "metadata: {labels: {"+partOf+": '"+s.membership(d.object)+"', extra: label}}")
		s.must(s.request("PATCH", d.object).Param("fieldManager", "kx").Param("force", "true").
			SetHeader("Content-Type", string(types.ApplyPatchType)).Body(s.json(body)))
	},
	func(s *scene, d driftTarget) { s.remove(d.object) },
	func(s *scene, d driftTarget) {
		label := "metadata: {labels: {" + partOf + ": '" + s.membership(d.object) + "'}}"
		s.remove(d.object)
		s.create(with(d.document, label))
	},
}

func set(path, value string) func(string) (string, error) {
	return func(body string) (string, error) { return sjson.Set(body, path, value) }
}

func unset(path string) func(string) (string, error) {
	return func(body string) (string, error) { return sjson.Delete(body, path) }
}

// update reads an object, changes it and writes it back whole, as kubectl edit does.
func (s *scene) update(object, manager string, change func(string) (string, error)) {
	s.Helper()
	var err error
	for range 10 { // a controller may write in between
		body := must(change(s.get(object).Raw))
		if _, err = s.send(s.request("PUT", object).Param("fieldManager", manager).Body([]byte(body))); err == nil {
			return
		}
	}
	s.Fatal(err)
}

func TestFastPathAgreesWithTheDryRun(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*driftSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := begin(t)
			random := rand.New(rand.NewPCG(seed, 0))
			documents := []string{widgetCRD("note: {type: string}", "tags: {type: array, items: {type: string}}")}
			for _, target := range driftTargets() {
				documents = append(documents, target.document)
			}
			s.install(documents...)
			for range 3 {
				for _, target := range driftTargets() {
					edit := random.IntN(len(outsideEdits))
					t.Logf("edit %d on %s", edit, target.object)
					outsideEdits[edit](s, target)
				}
				slow := s.plan("--force-conflicts", "--no-fast-path")
				require.NotEmpty(t, slow.pending())
				s.plan("--force-conflicts").is(slow.pending()...)
				s.apply("--force-conflicts")
			}
			s.settled()
		})
	}
}

func TestDeletedJobWithoutATTLIsDrift(t *testing.T) {
	s := begin(t)
	s.install(job("once"))
	s.remove("Job/once")
	s.plan().is("create Job/once")
}
