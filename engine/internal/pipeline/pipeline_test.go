package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func configMaps(names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("---\n# about %s\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %[1]s\n", name)
	}
	return text
}

// summary gives each object's name, the comment that it kept, and its source.
func summary(objects []*manifest.Object) (lines []string) {
	for _, o := range objects {
		first, _, _ := strings.Cut(string(o.YAML()), "\n")
		if !strings.HasPrefix(first, "#") {
			first = "new"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprint(o.Ref().Name, " ", first, " ", o.Source())))
	}
	return lines
}

type trees = []map[string]any

func TestStepsRunPerSourceAndThenShared(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"one": configMaps("a", "b"), "two": configMaps("c", "d", "e")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	renameAndAdd := func(_ context.Context, objects trees) (trees, error) {
		objects[1]["metadata"] = map[string]string{"name": "renamed"}
		return trees{objects[1], {"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "added"}}}, nil
	}
	reverse := func(_ context.Context, objects trees) (trees, error) {
		slices.Reverse(objects)
		return objects, nil
	}
	bundle, err := Run(t.Context(), &project.Project{
		Sources: []project.Source{
			{Name: "one", Path: filepath.Join(dir, "one"), Transforms: []project.Step{{Func: renameAndAdd}}},
			{Name: "two", Path: filepath.Join(dir, "two"), DependsOn: []string{"one"}},
		},
		Transforms: []project.Step{{Func: reverse, Select: project.Selectors{{Name: []string{"c", "d"}}}}},
	}, Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"renamed # about b one", "added new one", "d # about d two", "c # about c two", "e # about e two"}, summary(bundle.Objects))
	require.Equal(t, map[string][]string{"two": {"one"}}, bundle.DependsOn)
	var actions []string
	for _, change := range bundle.Changes() {
		actions = append(actions, change.Action+" "+change.Object.Ref().Name)
	}
	require.Equal(t, []string{"update renamed", "create added", "delete a"}, actions)
}

func TestKeepGoingCollectsEveryError(t *testing.T) {
	input := configMaps("a", "b") + "data: {k: v}\n---\nbroken: [\n" + configMaps("b")
	const settings = "lint: {disable: [syntax, step-failed]}\ntransforms: [{use: remove-field, with: {path: kind}}, {use: unknown}]"
	bundle, err := runProject(t, settings, input, Options{KeepGoing: true})
	require.NoError(t, err)
	var rules []string
	for _, f := range bundle.Findings {
		rules = append(rules, f.Rule)
	}
	require.Equal(t, []string{project.Rule, manifest.RuleSyntax, ruleStepFailed, ruleDuplicate}, rules)
	require.Len(t, bundle.Objects, 2)
}

func TestWarningsCanBeTurnedOff(t *testing.T) {
	const input = "{apiVersion: v1, kind: T, metadata: {name: a, annotations: {kx/lint-ignore: 'x, duplicate-key'}}, k: on, k: on}\n"
	bundle, err := runProject(t, "", input, Options{})
	require.NoError(t, err)
	require.Len(t, bundle.Findings, 1)
	bundle, err = runProject(t, "lint: {disable: ambiguous-boolean}", input, Options{})
	require.NoError(t, err)
	require.Empty(t, bundle.Findings)
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := func(context.Context, trees) (trees, error) {
		cancel()
		return nil, errors.New("stopped")
	}
	_, err := Run(ctx, &project.Project{Transforms: []project.Step{{Func: stop}}}, Options{KeepGoing: true})
	require.ErrorIs(t, err, context.Canceled)
}

func newBatch(names ...string) *batch {
	objects, _ := manifest.Parse("f", []byte(configMaps(names...)))
	b := (&run{}).choose(&step{Step: project.Step{Name: "guest.wasm"}}, objects)
	b.inTime = context.Background()
	return b
}

func TestRepliesStopAtTheTimeLimit(t *testing.T) {
	late := errors.New("late")
	ctx, expire := context.WithCancelCause(t.Context())
	expire(late)
	b := newBatch("a")
	b.inTime = ctx
	for _, line := range []string{`{"patch":[{"op":"add","path":"/a","value":1}]}`, `{"results":[{"message":"m"}]}`} {
		require.ErrorIs(t, b.takeReply([]byte(line), &outcome{input: b.inputs[0]}), late)
	}
	require.ErrorIs(t, b.takeResourceList([]byte(`{"items":[],"results":[{"message":"m"}]}`)), late)
}

func TestReplies(t *testing.T) {
	const copyOf = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"%s"}}`
	for line, want := range map[string]string{
		`{ }`:                         "[a # about a]",
		`{"patch":null,"results":[]}`: "[a # about a]",
		`{"objects":[]}`:              "[]",
		fmt.Sprintf(`{"objects":[`+copyOf+`]}`, "z"):                 "[z # about a]",
		fmt.Sprintf(`{"objects":[`+copyOf+`,`+copyOf+`]}`, "z", "a"): "[z new a # about a]",
		``:                          "unexpected end",
		`[]`:                        "not a list",
		`{}{}`:                      "unexpected text",
		`{"patches":[]}`:            `unknown key "patches"`,
		`{"patch":{}}`:              `"patch" must be a list`,
		`{"patch":[],"objects":[]}`: "it has both",
		`{"patch":[1]}`:             `"op" must be`,
		`{"objects":[1]}`:           "in item 1 of its result, this is a number",
		`{"results":[{}]}`:          `needs a "message"`,
		`{"results":[{"message":"m","severity":"fatal"}]}`: `not "fatal"`,
	} {
		b := newBatch("a")
		if err := b.each(func(_ int, o *outcome) error { return b.takeReply([]byte(line), o) }); err != nil {
			require.ErrorContains(t, err, want)
		} else {
			require.Equal(t, want, fmt.Sprint(summary(b.merge())), line)
		}
	}
}

func TestResultsLandOnTheirField(t *testing.T) {
	for _, path := range []string{"metadata.name", "/metadata/name", `.metadata[\"name\"]`} {
		b := newBatch("a", "b")
		b.step.check = true
		require.NoError(t, b.takeResourceList([]byte(`{"results":[{"message":"m","severity":"info","tags":{"rule":"naming"},
			"resourceRef":{"kind":"ConfigMap","name":"b"},"field":{"path":"`+path+`"}},{"message":"overall"}]}`)))
		require.Equal(t, "f:12: ConfigMap b: metadata.name: guest.wasm: m\nguest.wasm: overall", b.findings.Error())
		require.Equal(t, []string{"naming", "guest"}, []string{b.findings[0].Rule, b.findings[1].Rule})
	}
}

func TestAFunctionThatChangesNothingLeavesNoTrace(t *testing.T) {
	var input string
	for i, annotations := range []string{"", "annotations: {}", "annotations: null", "annotations: {a: b, config.k8s.io/id: '9'}"} {
		input += configMaps(fmt.Sprint("n", i)) + "  " + annotations + "\n"
	}
	objects, _ := manifest.Parse("f", []byte(input))
	b := (&run{}).choose(&step{}, objects)
	list := object.JSON((&guest{config: object.JSON(`{"k":1}`)}).resourceList(b))
	require.Equal(t, `{"k":1}`, string(list.Get("functionConfig", "data")))
	require.Equal(t, "3", list.Get("items", 3, "metadata", "annotations", hostPrefix+"index").Text())
	require.NoError(t, b.takeResourceList(manifest.Emit(list.Sorted())))
	require.Equal(t, objects, b.merge())
}

// requireSound checks what the rest of kx assumes of a step's outputs, whatever the guest wrote.
func requireSound(t *testing.T, b *batch) {
	(&Bundle{edits: b.edits()}).Changes()
	for _, o := range b.merge() {
		documents, findings := manifest.File{}.Documents(o.YAML())
		require.Empty(t, findings)
		require.True(t, object.Equal(o.Body(), documents[0].Value), "%s", o.YAML())
		o.Locate(fieldpath.Path{"data", 0, "k"})
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"patch":[{"op":"add","path":"/data","value":[{"k":"v\n"}]},{"op":"move","from":"/data/0","path":"/x"},{"op":"copy","from":"","path":"/data/-"}]}`))
	f.Add([]byte(`{"objects":[{"apiVersion":"v1","kind":"Secret","metadata":null}],"results":[{"message":"m","field":{"path":"a[b=\"c\"].*[0]"}}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		b := newBatch("a")
		if b.each(func(_ int, o *outcome) error { return b.takeReply(line, o) }) == nil {
			requireSound(t, b)
		}
	})
}

func FuzzResourceList(f *testing.F) {
	f.Add((&guest{config: object.JSON("{}")}).resourceList(newBatch("a", "b")))
	f.Add([]byte("items:\n- &a {apiVersion: v1, kind: T, metadata: {annotations: {" + idKey + ": '2'}}}\n- *a\nresults:\n- {message: m, resourceRef: {kind: T}, field: {path: /a/0}}\n"))
	f.Fuzz(func(t *testing.T, stdout []byte) {
		if b := newBatch("a", "b"); b.takeResourceList(stdout) == nil {
			requireSound(t, b)
		}
	})
}

func BenchmarkLabelAndImage(b *testing.B) {
	var input strings.Builder
	for i := range 10_000 {
		input.WriteString("---\n" + strings.Replace(deployment, "web", fmt.Sprint("web-", i), 1))
	}
	for b.Loop() {
		bundle, err := runProject(b, "transforms: [{use: set-labels, with: {a: b}}, {use: set-image, with: {newTag: v2}}]", input.String(), Options{})
		require.NoError(b, err)
		for _, o := range bundle.Objects {
			o.YAML()
		}
	}
}
