package images

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func find(t *testing.T, group, kind, text string) (found []string) {
	body, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	Each(group, kind, body, func(m Mention) { found = append(found, m.Path.String()+" "+m.Image()) })
	return found
}

func TestPods(t *testing.T) {
	require.Equal(t, []string{
		"spec.containers[0].args[0] quay.io/acme/reloader:v1",
		"spec.containers[0].args[2] postgres:16",
		"spec.containers[0].args[3] acme/agent:2",
		"spec.containers[0].env[0].value redis:7",
		"spec.containers[0].env[1].value quay.io/acme/kafka:3.7",
		"spec.containers[0].env[1].value quay.io/acme/kafka:3.8",
		"spec.containers[0].image nginx",
		"spec.volumes[0].image.reference acme/model",
	}, find(t, "", "Pod", `
metadata: {annotations: {image: "quay.io/acme/note:1"}}
spec:
  containers:
    - image: nginx
      args: ["--reloader=quay.io/acme/reloader:v1", --db-image, "postgres:16", "--agent-image=acme/agent:2", "--db=postgres:5432",
        "--upstream=http://example.com/a:1", --annotation=example.com/image, "--listen=0.0.0.0:80"]
      env:
        - {name: RELATED_IMAGE_CACHE, value: "redis:7"}
        - {name: VERSIONS, value: "3.7=quay.io/acme/kafka:3.7\n3.8=quay.io/acme/kafka:3.8\n"}
        - {name: IMAGE_REGISTRY, value: quay.io/acme}
        - {name: IMAGE_SERVICE, value: "images:8080"}
        - {name: OTHER_IMAGE, valueFrom: {}}
  volumes: [{image: {reference: acme/model}}, {emptyDir: {}}]
`))
}

func TestTextThatOnlyLooksLikeAnImage(t *testing.T) {
	require.Equal(t, []string{
		"spec.containers[0].args[0] a:1", "spec.containers[0].args[0] b:2", "spec.containers[0].args[1] build.acme.example/reloader:v1",
		"spec.containers[0].image build.acme.example/agent:1.2",
	}, find(t, "", "Pod", `
spec:
  containers:
    - image: build.acme.example/agent:1.2
      args: ["run --images a:1,b:2 db:5432 --db=postgres:5432", "--reloader=build.acme.example/reloader:v1",
        "--taint=node.example.com/not-ready:NoSchedule", "--taint=build.acme.example/gpu:NoExecute", "--scope=api.example.com/orders:read",
        "--quota=example.com/gpu:2", "--api=example.com/orders:v1", "--scope=registry.example.com/orders:read"]
      env:
        - {name: LOGO_IMAGE, value: cdn.example.com/logo.png}
        - {name: BANNER_IMAGE, value: cdn.example.com/banners/spring}
        - {name: AVATAR_IMAGE, value: "pbs.example.com/media/a.jpg:large"}
        - {name: CROP_IMAGE, value: "16:9"}
        - {name: RESIZE_IMAGE, value: "thumbs.example.com:8080"}
`))
}

func TestOtherKinds(t *testing.T) {
	const body = `spec: {image: "mysql:8", baseImage: quay.io/acme/db, backup: {with: "ghcr.io/acme/dump:1"}, address: "db:3306", sidecar: {image: proxy}}`
	require.Equal(t, []string{"spec.backup.with ghcr.io/acme/dump:1", "spec.baseImage quay.io/acme/db", "spec.image mysql:8"}, find(t, "example.com", "Database", body))
	require.Empty(t, find(t, "apiextensions.k8s.io", "CustomResourceDefinition", body))
	require.Empty(t, find(t, "", "Secret", body))
	require.Equal(t, []string{"data.sidecarImage envoy:1"}, find(t, "", "ConfigMap", `data: {sidecarImage: "envoy:1", cache: "redis:6379"}`))
}
