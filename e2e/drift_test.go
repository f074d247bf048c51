package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestDriftNamesEachEditAndItsManager(t *testing.T) {
	s := begin(t)
	web := with(deployment("web"), "spec: {replicas: 1}", container(`image: "app:1", env: [], args: [], resources: {limits: {cpu: "0.5", memory: 1024Mi}}, ports: [{containerPort: 80}]`))
	s.install(web, service("web", "ClusterIP"), configMap("gone"), configMap("settings", "a: one", "b: two"), secret("db", "password: "+oldPassword),
		annotated(configMap("free", "k: v"), "kx/ignore-fields", "data.k"))
	s.kubectl("-n", "$NS", "rollout", "restart", "deployment/web").ok()
	s.kubectl("-n", "$NS", "patch", "configmap/free", "-p", `{"data": {"k": "theirs"}}`).ok()
	s.byName("drift").ok().says("no drift")

	s.remove("ConfigMap/gone")
	s.kubectl("-n", "$NS", "patch", "configmap/settings", "-p", `{"data": {"a": "edited", "b": null, "c": "new"}}`).ok()
	s.kubectl("-n", "$NS", "scale", "deployment/web", "--replicas", "3").ok()
	s.kubectl("-n", "$NS", "set", "env", "deployment/web", "A=b").ok()
	s.kubectl("-n", "$NS", "patch", "deployment/web", "-p", string(s.json(container("args: [debug]")))).ok()
	s.edit("Secret/db", "stringData: {password: "+password+"}")

	var found []string
	for _, object := range gjson.Get(s.byName("drift", "-o", "json").exits(2).stdout, "objects").Array() {
		if object.Get("deleted").Bool() {
			found = append(found, object.Get("name").Str+" deleted")
		}
		for _, field := range object.Get("fields").Array() {
			found = append(found, fmt.Sprintf("%s %s %s %s", object.Get("name"), field.Get("change"), field.Get("path"), field.Get("manager")))
		}
	}
	assert.ElementsMatch(t, []string{
		"gone deleted", "settings changed data.a kubectl-patch", "settings removed data.b ", "settings added data.c kubectl-patch",
		"web changed spec.replicas kubectl", "db changed data.password outsider",
		"web added spec.template.spec.containers[0].env[0] kubectl-set", "web changed spec.template.spec.containers[0].args kubectl-patch",
	}, found)
	for _, format := range []string{"text", "json", "markdown"} {
		s.byName("drift", "-o", format).exits(2).says("edited").omits(password, oldPassword, encoded(password), encoded(oldPassword))
	}
}

func TestDriftOfAnUnknownInstallationIsAnError(t *testing.T) {
	begin(t).byName("drift").fails("no installation")
}
