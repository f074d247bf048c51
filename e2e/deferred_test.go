package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// undeclared reads the operator example without its kx.yaml, last file first.
var undeclared = []string{"-f", "policy.yaml", "-f", "mesh.yaml", "-f", "operator.yaml"}

func TestTwoLevelInstallWithDeclaredDependencies(t *testing.T) {
	s := begin(t)
	s.example("operator-crds")
	p := s.plan()
	for _, object := range []string{"Mesh/main", "AccessPolicy/deny-all"} {
		c := p.change(object)
		assert.Equal(t, "deferred none", c.Action+" "+c.Checked)
		assert.NotEmpty(t, c.Reason)
	}
	s.apply().reports("ready Deployment/operator", "applied Mesh/main", "ready Mesh/main", "applied AccessPolicy/deny-all")
	s.expect("Mesh/$NS-x/main", "status.status", "HEALTHY")
	s.expect("AccessPolicy/$NS-x/deny-all", "spec.action", "DENY")
	s.settled()
}

func TestTwoLevelInstallWithNoConfiguration(t *testing.T) {
	s := begin(t)
	s.example("operator-crds")
	p := s.plan(undeclared...)
	assert.Equal(t, "deferred", p.change("AccessPolicy/deny-all").Action)
	assert.Contains(t, p.change("Mesh/main").Reason, "operator")
	assert.Contains(t, p.stderr, s.expand("Deployment $NS-x/operator"), "a warning names the provider")
	s.apply(undeclared...)
	s.present("Mesh/$NS-x/main", "AccessPolicy/$NS-x/deny-all")
	s.settled(undeclared...)
}

// BenchmarkAfterOperator measures from the operator's last step, marking the Mesh HEALTHY, to the end of kx apply.
func BenchmarkAfterOperator(b *testing.B) {
	for name, args := range map[string][]string{"declared": nil, "inferred": undeclared} {
		b.Run(name, func(b *testing.B) {
			var total, worst time.Duration
			for b.Loop() {
				s := onShared(b)
				s.example("operator-crds")
				run := s.startApply(args...)
				healthy := s.whenHealthy()
				run.wait().ok()
				total, worst = total+time.Since(healthy), max(worst, time.Since(healthy))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()/float64(b.N), "s-mean")
			b.ReportMetric(worst.Seconds(), "s-worst")
		})
	}
}

func (s *scene) whenHealthy() time.Time {
	s.eventually("the kind Mesh", func() bool { return s.exists("Mesh/") })
	meshes := s.cp.Client().Resource(schema.GroupVersionResource{Group: s.group, Version: "v1", Resource: "meshes"})
	watch, err := meshes.Watch(s.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(s, err)
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if mesh, ok := event.Object.(*unstructured.Unstructured); ok {
			if status, _, _ := unstructured.NestedString(mesh.Object, "status", "status"); status == "HEALTHY" {
				return time.Now()
			}
		}
	}
	s.Fatal("the watch ended before the Mesh was healthy")
	return time.Time{}
}

func TestProvidesDefersAndScopeIsSettledLater(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(deployment("installer"), "kx/provides", "Widget.$GROUP"), widget("w", "size: 1"))
	s.plan().is("create Deployment/installer", "deferred Widget/w")
	s.kx("plan", "--detailed-exitcode").exits(2)

	run := s.startApply()
	run.untilEvent("ready", "Deployment/installer")
	s.create(with(widgetCRD(), "spec: {scope: Cluster}"))
	run.wait().ok().reports("applied Widget/w")

	// Recorded under the namespace that it was given at first, it would now be pruned.
	assert.Empty(t, s.plan().is().change("Widget/w").Namespace)
	s.apply().reports("unchanged Widget/w")
	s.install(deployment("installer")).reports("deleted Widget/w")
}

func TestDeferredObjectIsValidatedWhenItsKindArrives(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(deployment("installer"), "kx/provides", "$GROUP"), widget("bad", "size: 0"), widget("good", "size: 1"))
	run := s.startApply()
	run.untilEvent("ready", "Deployment/installer")
	s.create(widgetCRD())
	run.wait().fails("size").reports("failed Widget/bad").reports("applied Widget/good")
}

func TestDeferredObjectDoesNotTakeOverAnothersUnseen(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "installer")
	s.manifests(deployment("installer"), dependsOn(widget("w", "size: 1"), "apps/namespaces/$NS/Deployment/installer"))
	run := s.startApply()
	run.untilEvent("applied", "Deployment/installer")
	s.other("rival").install(widgetCRD(), widget("w", "size: 2"))
	release()
	run.wait().fails("Widget")
	s.expect("Widget/w", "spec.size", "2")
}

func TestKindThatNeverArrivesTimesOutByName(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(configMap("installer"), "kx/provides", "*.test"), widget("w", "size: 1"))
	s.tryApply(shortTimeout).fails("Widget", "$GROUP").reports("failed Widget/w")
}

func TestAnOperatorDoesNotExcuseMistakes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ apiVersion, kind, word string }{
		"unknown kind in a built-in group": {"apps/v1", "Contraption", "Contraption"},
		"removed group":                    {"extensions/v1beta1", "Ingress", "networking.k8s.io"},
		"near a known kind":                {"$GROUP/v1", "Wigdet", "Widget"},
		"near a known group":               {"$GROUPs/v1", "Widget", "$GROUP"},
		"near a known version":             {"$GROUP/v11", "Widget", "v1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.example("operator-crds")
			s.manifests(widgetCRD(), document(c.apiVersion, c.kind, "a", ""))
			s.kx("plan", "-f", "operator.yaml", "-f", "app.yaml", "-n", "$NS").fails("app.yaml:3", c.word)
		})
	}
}

func TestProvidesExcusesANearMiss(t *testing.T) {
	s := begin(t)
	s.manifests(widgetCRD(), annotated(deployment("installer"), "kx/provides", "Widgets.$GROUP"), document("$GROUP/v1", "Widgets", "a", ""))
	assert.Equal(t, "deferred", s.plan().change("Widgets/a").Action)
}

func TestCRDUpgradeAndItsNewFieldInOneRun(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), widget("old", "size: 1"))
	upgraded := widgetCRD("colour: {type: string}")

	s.manifests(upgraded, widget("old", "size: 1, colour: 7"))
	s.kx("plan").fails("colour")

	s.manifests(upgraded, widget("old", "size: 1, colour: red"), widget("new", "colour: blue"))
	assert.Equal(t, "schema", s.plan().change("Widget/old").Checked)
	s.apply()
	s.expect("Widget/old", "spec.colour", "red")
	s.expect("Widget/new", "spec.colour", "blue")
	s.settled()
}

func TestOperatorUpgradeAndItsNewFieldInOneRun(t *testing.T) {
	t.Parallel()
	const sources = "sources: [{name: operator, path: operator.yaml}, {name: app, path: app.yaml%s}]"
	plain, red := deployment("operator"), widget("w", "colour: red")
	for name, c := range map[string]struct{ operator, widget, dependsOn string }{
		"kx/provides": {annotated(plain, "kx/provides", "$GROUP"), red, ""},
		"depends-on":  {plain, dependsOn(red, "apps/namespaces/$NS/Deployment/operator"), ""},
		"dependsOn":   {plain, red, ", dependsOn: [operator]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.create(widgetCRD(), widget("probe", ""))
			s.project(fmt.Sprintf(sources, c.dependsOn))
			s.write("operator.yaml", c.operator)
			s.install(widget("w", "size: 1"))
			s.manifests(c.widget)
			s.kx("plan").fails("colour")

			s.write("operator.yaml", with(c.operator, container("image: app:2")))
			assert.Equal(t, "none", s.plan().is("update Deployment/operator", "deferred Widget/w").change("Widget/w").Checked)
			run := s.startApply()
			run.untilEvent("waiting", "Widget/w")
			s.edit(widgets, widgetCRD("colour: {type: string}"))
			run.wait().ok()
			s.expect("Widget/w", "spec.colour", "red")
		})
	}
}

func TestDependencyOnAWholeFile(t *testing.T) {
	s := begin(t)
	s.example("whole-file")
	release := s.cp.Hold(s.ns+"-x", "migrate")
	// Only the last wait is skipped.
	run := s.startApply("--wait=false")
	run.untilEvent("applied", "Job/migrate")
	s.absent("Deployment/$NS-x/web")
	release()
	run.wait().ok().reports("ready StatefulSet/database", "applied Job/migrate", "ready Job/migrate", "applied Deployment/web")
}

func TestDependencyOnAnObjectOutsideTheInput(t *testing.T) {
	s := begin(t)
	release := s.cp.Hold(s.ns, "db")
	s.create(deployment("db"))
	s.manifests(configMap("first"), dependsOn(configMap("client"), "apps/namespaces/$NS/Deployment/db"))
	run := s.startApply()
	run.untilEvent("applied", "ConfigMap/first")
	s.absent("ConfigMap/client")
	release()
	run.wait().ok()
	s.uninstall().ok()
	s.present("Deployment/db")
}

func TestDeclaredCycleIsPrinted(t *testing.T) {
	s := begin(t)
	s.manifests(dependsOn(configMap("rock"), "/namespaces/$NS/ConfigMap/paper"), dependsOn(configMap("paper"), "/namespaces/$NS/ConfigMap/scissors"),
		dependsOn(configMap("scissors"), "/namespaces/$NS/ConfigMap/rock"))
	s.tryApply().fails("cycle", "rock", "paper", "scissors")
	s.absent("ConfigMap/rock")
}

func TestInferredEdgesNeverDeadlock(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(
		// The claim is bound only once the pod exists.
		document("storage.k8s.io/v1", "StorageClass", "$NS", "provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer"),
		with(claim("data"), "spec: {storageClassName: $NS}"),
		with(deployment("web"), `spec: {template: {spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}},
			{name: c, configMap: {name: later, optional: true}}]}}}`),
		// This runs against the inferred edge from the pod to its ConfigMap.
		dependsOn(configMap("later"), "apps/namespaces/$NS/Deployment/web"),
	).reports("ready Deployment/web", "applied ConfigMap/later")
	s.awaitField("PersistentVolumeClaim/data", "status.phase", "Bound")
}

func TestGraphShowsEachEdgeAndWhy(t *testing.T) {
	s := begin(t)
	s.kubeconfig = "absent"
	s.manifests(with(deployment("web"), `spec: {template: {spec: {serviceAccountName: runner}}}`), serviceAccount("runner"),
		dependsOn(configMap("later"), "apps/namespaces/$NS/Deployment/web"))
	text := s.kx("graph").ok().says("depends-on").stdout
	assert.Less(t, strings.Index(text, "runner"), strings.Index(text, "web"))
	assert.Less(t, strings.Index(text, "web"), strings.Index(text, "later"))
	assert.Equal(t, 2, strings.Count(s.kx("graph", "-o", "dot").ok().says("digraph").stdout, "->"))
	s.kx("graph", "-o", "mermaid").ok().says("->", "runner", "later")
}
