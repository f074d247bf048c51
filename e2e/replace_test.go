package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const newSelector = "spec: {selector: {matchLabels: {tier: front}}, template: {metadata: {labels: {tier: front}}}}"

func replaced(document, when string) string { return annotated(document, "kx/replace", when) }

func TestImmutableChangeNeedsLeave(t *testing.T) {
	t.Parallel()
	reader := role("Role", "reader", `""`, "pods", "get")
	frozen := `frozen: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}`
	for name, c := range map[string]struct{ beside, document, patch, object, field string }{
		"selector":     {configMap("x"), deployment("a"), newSelector, "Deployment/a", "selector"},
		"Job template": {configMap("x"), job("a"), container("image: app:2"), "Job/a", "spec.template.spec.containers[0].image"},
		"StatefulSet":  {configMap("x"), with(deployment("a"), "kind: StatefulSet"), "spec: {serviceName: other}", "StatefulSet/a", "spec.serviceName"},
		"cluster IP":   {configMap("x"), service("a", "ClusterIP"), "spec: {clusterIP: None}", "Service/a", "clusterIP"},
		"ConfigMap":    {configMap("x"), with(configMap("a", "k: v"), "immutable: true"), "data: {k: w}", "ConfigMap/a", "data"},
		"Secret type":  {configMap("x"), secret("a"), "type: example.com/other", "Secret/a", "type"},
		"roleRef":      {reader, binding("Role", "reader", "{kind: User, name: u}"), "roleRef: {kind: ClusterRole, name: view}", "RoleBinding/reader", "roleRef"},
		"CEL rule":     {widgetCRD(frozen), widget("a", "frozen: one"), "spec: {frozen: two}", "Widget/a", "frozen"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(c.beside, c.document)
			uid := s.uid(c.object)
			s.manifests(c.beside, with(c.document, c.patch))
			s.tryApply("--force-conflicts").fails(c.field, "--replace-immutable", "app.yaml:3")
			assert.Equal(t, uid, s.uid(c.object))

			s.plan("--replace-immutable").is("replace " + c.object)
			s.apply("--replace-immutable")
			assert.NotEqual(t, uid, s.uid(c.object))
			s.settled()
		})
	}
}

func TestReplacementShowsOnlyWhatChanges(t *testing.T) {
	s := begin(t)
	database := func(replicas, size string) string {
		return with(deployment("db"), "kind: StatefulSet", container("image: app, resources: {limits: {cpu: 1000m}}"),
			`spec: {replicas: `+replicas+`, volumeClaimTemplates: [{metadata: {name: data},
				spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: `+size+`}}}}]}`)
	}
	const size = "spec.volumeClaimTemplates[0].spec.resources.requests.storage"
	s.install(database("0", "1Gi"))
	s.manifests(database("1", "2Gi"))
	s.kx("plan").fails(size + ": this field is immutable").omits("replicas")

	var paths []string
	for _, field := range s.plan("--replace-immutable").change("StatefulSet/db").Diff {
		paths = append(paths, field.Path)
	}
	assert.Equal(t, []string{"spec.replicas", size}, paths, "neither the server's defaults nor its spelling")
}

func TestEachValueOfReplace(t *testing.T) {
	s := begin(t)
	all := func(value string) []string {
		return []string{
			replaced(configMap("on-immutable", "k: "+value), "on-immutable"),
			replaced(configMap("on-change", "k: "+value), "on-change"),
			replaced(configMap("always", "k: same"), "always"),
			replaced(with(configMap("frozen", "k: "+value), "immutable: true"), "on-immutable"),
		}
	}
	s.install(all("one")...)
	s.plan().is("replace ConfigMap/always")
	uid := s.uid("ConfigMap/always")
	s.apply()
	assert.NotEqual(t, uid, s.uid("ConfigMap/always"))

	s.manifests(all("two")...)
	s.plan().is("update ConfigMap/on-immutable", "replace ConfigMap/on-change", "replace ConfigMap/always", "replace ConfigMap/frozen")
	updated, changed := s.uid("ConfigMap/on-immutable"), s.uid("ConfigMap/on-change")
	s.apply()
	assert.Equal(t, updated, s.uid("ConfigMap/on-immutable"))
	assert.NotEqual(t, changed, s.uid("ConfigMap/on-change"))
	s.expect("ConfigMap/frozen", "data.k", "two")
}

func TestATypoNeverDestroysTheLiveObject(t *testing.T) {
	t.Parallel()
	for name, patches := range map[string][]string{
		"invalid value":                  {"spec: {replicas: -1}"},
		"invalid beside an immutable":    {newSelector, "spec: {replicas: -1}"},
		"selector that misses the pods":  {"spec: {selector: {matchLabels: {app: wbe}}}"},
		"unknown field":                  {newSelector, "spec: {replica: 2}"},
		"denied by a webhook":            {newSelector, denied},
		"with no webhook there to ask":   {newSelector},
		"replaced on every run, invalid": {"metadata: {annotations: {kx/replace: always}}", container("image: ''")},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.install(deployment("web"))
			uid := s.uid("Deployment/web")
			w := s.webhook()
			s.create(guard(w, "Validating", "configmaps, deployments"))
			s.awaitDenial()
			w.SetDown(name == "with no webhook there to ask")

			s.manifests(with(replaced(deployment("web"), "on-change"), patches...))
			s.tryApply("--replace-immutable", shortTimeout).fails()
			s.present("Deployment/web")
			assert.Equal(t, uid, s.uid("Deployment/web"))
		})
	}
}

func TestReplacingAClaimNeedsAllowCascade(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.install(claim("data"))
	uid := s.uid("PersistentVolumeClaim/data")
	s.manifests(with(claim("data"), "spec: {accessModes: [ReadWriteMany]}"))
	s.tryApply("--replace-immutable").fails("--allow-cascade")
	assert.Equal(t, uid, s.uid("PersistentVolumeClaim/data"))
	s.apply("--replace-immutable", "--allow-cascade")
	s.expect("PersistentVolumeClaim/data", "spec.accessModes.0", "ReadWriteMany")
}

func TestReplacingACRDOrNamespaceIsGuarded(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), namespace("$NS-x"))
	s.create(widget("theirs", ""), in("$NS-x", configMap("theirs")))
	s.manifests(with(widgetCRD(), "spec: {scope: Cluster}"), namespace("$NS-x"))
	s.tryApply("--replace-immutable").fails("--allow-cascade")
	s.manifests(widgetCRD(), replaced(namespace("$NS-x"), "always"))
	s.tryApply().fails("--allow-cascade")
	s.present("Widget/theirs", "Namespace/$NS-x")
}

func TestReplacingACRDDoesNotLoseOurOwnResources(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), widget("ours", "size: 3"))
	s.manifests(replaced(widgetCRD(), "always"), widget("ours", "size: 3"))
	s.tryApply("--allow-cascade")
	s.expect("Widget/ours", "spec.size", "3")
}

func TestKeptObjectIsNeverReplaced(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"))
	s.edit("Deployment/web", kept)
	uid := s.uid("Deployment/web")
	s.manifests(with(deployment("web"), newSelector))
	s.tryApply("--replace-immutable", "--allow-cascade").fails("kx/keep")
	s.manifests(replaced(deployment("web"), "always"))
	s.tryApply()
	assert.Equal(t, uid, s.uid("Deployment/web"))
}

func TestReplacementWaitsForTheOldOnesFinalizer(t *testing.T) {
	s := begin(t)
	s.install(replaced(configMap("a", "k: one"), "on-change"))
	s.edit("ConfigMap/a", finalized)
	s.manifests(replaced(configMap("a", "k: two"), "on-change"))
	run := s.startApply()
	run.until("the deletion", func() bool { return !s.alive("ConfigMap/a") })
	s.edit("ConfigMap/a", released)
	run.wait().ok()
	s.present("ConfigMap/a")
	s.expect("ConfigMap/a", "data.k", "two")
}

func TestServiceWithAFixedNodePortCanBeReplaced(t *testing.T) {
	s := begin(t)
	// The live Service holds the port, so a dry run of its replacement is refused for that alone.
	fixed := replaced(with(service("a", "NodePort"), "spec: {ports: [{port: 80, nodePort: 30007}]}"), "always")
	s.install(fixed)
	uid := s.uid("Service/a")
	s.apply()
	assert.NotEqual(t, uid, s.uid("Service/a"))
	s.uninstall().ok()
}

func TestSwitchToRecreateIsAnUpdate(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"))
	uid := s.uid("Deployment/web")
	s.manifests(with(deployment("web"), "spec: {strategy: {type: Recreate}}"))
	s.plan("--replace-immutable").is("update Deployment/web")
	s.apply()
	assert.JSONEq(t, `{"type": "Recreate"}`, s.field("Deployment/web", "spec.strategy"))
	assert.Equal(t, uid, s.uid("Deployment/web"))
	s.settled()
}

func TestObjectRecreatedAtTheLastMomentIsNotReplaced(t *testing.T) {
	s := begin(t)
	s.install(replaced(configMap("a", "k: ours"), "always"))
	s.beforeWrite("/configmaps/a", func() {
		s.remove("ConfigMap/a")
		s.create(configMap("a", "theirs: 'yes'"))
	})
	s.tryApply()
	s.expect("ConfigMap/a", "data.theirs", "yes")
}

func TestReplacementIsValidatedOnceItsValuesAreKnown(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"))
	uid := s.uid("Deployment/web")
	// The Service's address is no valid name for a container, but the plan cannot know that.
	s.manifests(service("gateway", "ClusterIP"),
		filled(replaced(deployment("web"), "always"), "$.spec.template.spec.containers[0].name", gatewayRef, "$.spec.clusterIP"))
	s.tryApply().fails("name")
	assert.Equal(t, uid, s.uid("Deployment/web"))
}
