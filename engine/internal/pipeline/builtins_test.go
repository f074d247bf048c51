package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// runProject runs the lines of a kx.yaml over the given manifests.
func runProject(t testing.TB, settings, manifests string, o Options) (*Bundle, error) {
	t.Helper()
	text := settings + "\napiVersion: kx/v1\nkind: Project\nsources: [{path: '-'}]\n"
	p, err := project.Parse(manifest.File{Name: "kx.yaml"}, []byte(text), "testdata", project.Options{})
	require.NoError(t, err)
	o.Stdin, o.Log, o.Progress = strings.NewReader(manifests), func(string) {}, func(string) {}
	return Run(t.Context(), p, o)
}

// TestBuiltins compares what the steps in each archive change with what it records. KX_UPDATE=1 rewrites that.
func TestBuiltins(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	require.NotEmpty(t, archives)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			bundle, err := runProject(t, string(archive.Comment), string(archive.Files[0].Data), Options{})
			require.NoError(t, err)
			var changes strings.Builder
			for _, change := range bundle.Changes() {
				fmt.Fprintln(&changes, change.Step, change.Action, change.Object.Ref())
				for _, field := range change.Fields {
					fmt.Fprintln(&changes, " ", strings.TrimSpace(fmt.Sprintf("%s: %s", fieldpath.Path(field.Path), field.After)))
				}
			}
			if os.Getenv("KX_UPDATE") != "" {
				archive.Files = append(archive.Files[:1], txtar.File{Name: "changes", Data: []byte(changes.String())})
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o600))
			}
			require.Equal(t, string(archive.Files[1].Data), changes.String())
		})
	}
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers: [{name: web, image: nginx, args: [a], envFrom: [{secretRef: {name: db}}]}]
`

func TestBuiltinMistakes(t *testing.T) {
	for step, want := range map[string]string{
		"{use: set-labels}":                                                                   "at least one key",
		"{use: set-labels, with: {a: two words}}":                                             "a: a label's value",
		"{use: set-annotations, with: {a b: c}}":                                              "not a valid key",
		"{use: set-annotations, with: {a: [b]}}":                                              "expected a string, not a list",
		"{use: set-namespace}":                                                                "namespace: it needs a name",
		"{use: set-image, with: {name: nginx}}":                                               "it needs one of",
		"{use: set-image, with: {name: 'nginx:1', newTag: a}}":                                "with no tag",
		"{use: set-image, with: {registry: 'https://mirror'}}":                                "should look like",
		"{use: remove-field, with: {path: /spec}}":                                            "write it with dots",
		"{use: remove-field, with: {path: kind}}":                                             "Deployment web: step remove-field failed: in its result, the object has no kind",
		"{use: config-hash, with: {a: b}}":                                                    `a: unknown key`,
		"{use: patch}":                                                                        "either patch or file",
		"{use: patch, with: {file: absent.yaml}}":                                             "absent.yaml",
		"{use: patch, with: {type: json, patch: {a: b}}}":                                     "a json patch is a list",
		"{use: patch, with: {patch: {kind: Job, metadata: {name: web}}}}":                     "the patch is for Job web, which is not in the input",
		"{use: patch, with: {patch: [{op: remove, path: /spec/replicas}]}}":                   "<stdin>:1: Deployment web: step patch failed: patch operation 1 (remove /spec/replicas): there is no such field",
		"{use: patch, with: {patch: {spec: {template: {spec: {containers: [{image: a}]}}}}}}": `lacks "name"`,
		"{use: patch, with: {patch: {spec: {template: {spec: {containers: [{name: web, args: [{$patch: a}]}]}}}}}}": "no merge key",
	} {
		_, err := runProject(t, "transforms: ["+step+"]", deployment, Options{})
		require.ErrorContains(t, err, want)
	}
}

func TestConfigHashFollowsContent(t *testing.T) {
	hash := func(secret string) string {
		bundle, err := runProject(t, "transforms: [{use: config-hash}]", deployment+"---\napiVersion: v1\nkind: Secret\n"+secret, Options{})
		require.NoError(t, err)
		return bundle.Objects[0].Body().Get("spec", "template", "metadata", "annotations", "kx/config-hash").Text()
	}
	first := hash("metadata: {name: db}\nstringData: {a: one, b: two}")
	require.NotEmpty(t, first)
	require.Equal(t, first, hash("metadata: {name: db, namespace: default, labels: {x: z}}\ndata: {b: dHdv, a: b25l}"))
	require.NotEqual(t, first, hash("metadata: {name: db}\nstringData: {a: one, b: three}"))
	require.Empty(t, hash("metadata: {name: db, namespace: other}\nstringData: {a: one}"))
}

func TestSizeLimits(t *testing.T) {
	obj := func(apiVersion, annotation string, annotationSize, dataSize int) string {
		return fmt.Sprintf("apiVersion: %s\nkind: ConfigMap\nmetadata:\n  name: big\n  annotations:\n    small: a\n    %s: %s\ndata: {k: %s}\n",
			apiVersion, annotation, strings.Repeat("x", annotationSize), strings.Repeat("x", dataSize))
	}
	exported := obj("v1", "kubectl.kubernetes.io/last-applied-configuration", 900_000, 900_000)
	bundle, err := runProject(t, "", exported, Options{})
	require.NoError(t, err)
	require.Equal(t, object.JSON(`{"small":"a"}`), bundle.Objects[0].Metadata().Field("annotations"))
	require.Equal(t, "info annotation-trimmed <stdin>:7", fmt.Sprint(bundle.Findings[0].Severity, " ", bundle.Findings[0].Rule, " ", bundle.Findings[0].Position))
	bundle, err = runProject(t, "", exported, Options{NoDefaults: true})
	require.NoError(t, err)
	require.Equal(t, exported, string(bundle.Objects[0].YAML()))

	const room = 256<<10 - len("small"+"a"+"mine")
	_, err = runProject(t, "", obj("v1", "mine", room, 1), Options{})
	require.NoError(t, err)
	_, err = runProject(t, "", obj("v1", "mine", room+1, 1), Options{})
	require.ErrorContains(t, err, "<stdin>:7: ConfigMap big: metadata.annotations.mine: the annotations take 262145 bytes")

	_, err = runProject(t, "", obj("v1", "a", 1, maxRequest), Options{})
	require.ErrorContains(t, err, "<stdin>:1: ConfigMap big: the object is too large")
	_, err = runProject(t, "", obj("example.com/v1", "a", 1, maxStored), Options{})
	require.ErrorContains(t, err, "etcd's limit")
	_, err = runProject(t, "lint: {disable: [object-too-large]}", obj("example.com/v1", "a", 1, maxStored), Options{})
	require.NoError(t, err)
}
