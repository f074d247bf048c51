package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/actors"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// Each fixture is one document on one line, so in a file the nth starts on line 2n-1.

// with merges YAML patches into a document.
func with(document string, patches ...string) string {
	merged := must(yaml.YAMLToJSON([]byte(document)))
	for _, patch := range patches {
		merged = must(jsonpatch.MergePatch(merged, must(yaml.YAMLToJSON([]byte(patch)))))
	}
	return string(merged)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func annotated(document, key, value string) string {
	return with(document, fmt.Sprintf(`{metadata: {annotations: {%q: %q}}}`, key, value))
}

func in(namespace, document string) string {
	return with(document, fmt.Sprintf(`{metadata: {namespace: %q}}`, namespace))
}

func dependsOn(document string, targets ...string) string {
	return annotated(document, "config.kubernetes.io/depends-on", strings.Join(targets, ","))
}

// filled fills targetPath from the field of another object, which source names in YAML.
func filled(document, targetPath, source, sourcePath string) string {
	return annotated(document, "config.kubernetes.io/apply-time-mutation",
		fmt.Sprintf(`[{sourceRef: %s, sourcePath: %q, targetPath: %q}]`, source, sourcePath, targetPath))
}

// Patches for with.
const (
	kept       = `{metadata: {annotations: {kx/keep: "true"}}}`
	finalized  = `{metadata: {finalizers: [example.com/hold]}}`
	released   = `{metadata: {finalizers: null}}`
	neverReady = `{spec: {template: {metadata: {annotations: {` + controlplane.StateAnnotation + `: pending}}}}}`
	failing    = `{spec: {template: {metadata: {annotations: {` + controlplane.StateAnnotation + `: failed}}}}}`
	denied     = `{metadata: {annotations: {` + actors.DenyAnnotation + `: against house rules}}}`
)

func document(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %q}, %s}`, apiVersion, kind, name, rest)
}

func namespace(name string) string { return document("v1", "Namespace", name, "") }

func serviceAccount(name string) string { return document("v1", "ServiceAccount", name, "") }

// configMap takes its data as YAML pairs.
func configMap(name string, pairs ...string) string {
	return document("v1", "ConfigMap", name, "data: {"+strings.Join(pairs, ", ")+"}")
}

func secret(name string, pairs ...string) string {
	return document("v1", "Secret", name, "stringData: {"+strings.Join(pairs, ", ")+"}")
}

func service(name, kind string) string {
	return document("v1", "Service", name, fmt.Sprintf(`spec: {type: %s, selector: {app: %s}, ports: [{port: 80}]}`, kind, name))
}

func claim(name string) string {
	return document("v1", "PersistentVolumeClaim", name, `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
}

func deployment(name string) string {
	return document("apps/v1", "Deployment", name, fmt.Sprintf(`spec: {selector: {matchLabels: {app: %[1]s}}, `+
		`template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "app:1"}]}}}`, name))
}

func job(name string) string {
	return document("batch/v1", "Job", name,
		`spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}`)
}

// container is a patch that sets the fields of a workload's only container.
func container(fields string) string {
	return `{spec: {template: {spec: {containers: [{name: main, ` + fields + `}]}}}}`
}

const rbac = "rbac.authorization.k8s.io"

// role is a Role or a ClusterRole with one rule.
func role(kind, name, groups, resources, verbs string) string {
	return document(rbac+"/v1", kind, name, fmt.Sprintf(`rules: [{apiGroups: [%s], resources: [%s], verbs: [%s]}]`, groups, resources, verbs))
}

// binding binds the Role or ClusterRole of that name to a subject, given in YAML.
func binding(kind, name, subject string) string {
	return document(rbac+"/v1", kind+"Binding", name,
		fmt.Sprintf(`roleRef: {apiGroup: %s, kind: %s, name: %q}, subjects: [%s]`, rbac, kind, name, subject))
}

const widgets = "CustomResourceDefinition/widgets.$GROUP"

// widgetCRD defines Widget with a status subresource, and a spec of size (at least 1) and the given properties.
func widgetCRD(properties ...string) string {
	return document("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$GROUP",
		`spec: {group: $GROUP, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [`+widgetVersion("v1", true, properties...)+`]}`)
}

func widgetVersion(name string, storage bool, properties ...string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {`+
		`status: {type: object, x-kubernetes-preserve-unknown-fields: true}, `+
		`spec: {type: object, properties: {size: {type: integer, minimum: 1}, %s}}}}}}`, name, storage, strings.Join(properties, ", "))
}

func widget(name, spec string) string {
	return document("$GROUP/v1", "Widget", name, "spec: {"+spec+"}")
}

// guard sends the scene's writes of one resource to a webhook. kind is Validating or Mutating.
func guard(w *actors.Webhook, kind, resource string) string {
	path := map[string]string{"Validating": "/validate", "Mutating": "/mutate"}[kind]
	return document("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", "$NS", fmt.Sprintf(
		`webhooks: [{name: guard.$GROUP, admissionReviewVersions: [v1], sideEffects: None, clientConfig: %s, `+
			`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}, `+
			`rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [%s], scope: Namespaced, operations: [CREATE, UPDATE]}]}]`, clientConfig(w, path), resource))
}

func clientConfig(w *actors.Webhook, path string) string {
	return fmt.Sprintf(`{url: %q, caBundle: %q}`, w.URL+path, encoded(string(w.CABundle)))
}

// guarded puts a validating webhook before ConfigMaps and Secrets, and waits until the API server calls it.
func (s *scene) guarded() *actors.Webhook {
	w := s.webhook()
	s.create(guard(w, "Validating", "configmaps, secrets"))
	s.awaitDenial()
	return w
}

func (s *scene) awaitDenial() {
	s.eventually("the webhook to be called", func() bool {
		_, err := s.send(s.request("POST", "ConfigMap/").Param("dryRun", "All").Body(s.json(with(configMap("probe"), denied))))
		return err != nil
	})
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
