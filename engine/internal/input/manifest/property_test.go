package manifest

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

var seeds = flag.Uint64("seeds", 1000, "random documents for each property")

func TestValuesAreKubectls(t *testing.T) {
	for seed := range *seeds {
		text := newAuthor(seed, seed%2 == 0).obj()
		objects, findings := Parse("f.yaml", text)
		require.NoError(t, findings.Err(), "seed %d\n%s", seed, text)
		requireKubectlReads(t, objects[0].Body(), text)
		require.Equal(t, text, objects[0].YAML())
	}
}

func TestDamagedTextIsReadAsKubectlReadsIt(t *testing.T) {
	refused := 0
	for seed := range *seeds * 3 {
		a := newAuthor(seed, seed%4 == 0)
		text := a.damage(a.obj())
		requireScannerAgrees(t, text)
		want, err := kubectlReads(text)
		documents, findings := File{Name: "f.yaml"}.Documents(text)
		if len(findings) > 0 {
			refused++
			line := findings[0].Position.Line
			require.True(t, line >= 1 && line <= bytes.Count(text, []byte("\n")), "seed %d: %s\n%s", seed, findings[0], text)
		} else if err == nil {
			require.Equal(t, string(want[0].Sorted()), string(documents[0].Value.Sorted()), "seed %d\n%s", seed, text)
		}
	}
	require.Greater(t, refused, int(*seeds/2))
}

// requireScannerAgrees holds the fast path to the plain one, in values, warnings and positions.
func requireScannerAgrees(t *testing.T, text []byte) (scanned bool) {
	t.Helper()
	s := newScanner(text, true)
	defer s.release()
	if !s.document() || len(s.out) == 0 {
		return false
	}
	document, err := parseTree(text)
	require.NoError(t, err, "%s", text)
	c := &converter{budget: ownGrowth(len(text))}
	require.Nil(t, c.value(root(document)), "%s", text)
	require.Equal(t, string(c.out), string(s.out), "%s", text)
	require.Equal(t, len(c.warnings) > 0, s.ambiguous, "%s", text)
	src := File{}.origin(text, cursor{line: 1}, false)
	var walk func(fieldpath.Path, object.JSON)
	walk = func(path fieldpath.Path, value object.JSON) {
		if len(path) > 0 && !value.Unset() && len(text) < largeDocument {
			require.Equal(t, src.atNode((&outline{tree: root(document)}).locateInTree(path)), src.at((&outline{spans: s.spans}).locateInSpans(s.out, path)), "%s in\n%s", path, text)
		}
		for key, member := range value.Members() {
			walk(append(path, key.Text()), member)
		}
		for i, element := range value.Elements() {
			walk(append(path, i), element)
		}
	}
	walk(nil, s.out)
	return true
}

func TestScannerTakesEverydayYAML(t *testing.T) {
	for seed := range *seeds {
		text := newAuthor(seed, false).obj()
		require.True(t, requireScannerAgrees(t, text), "seed %d\n%s", seed, text)
	}
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(newAuthor(seed, seed%4 == 0).obj())
	}
	f.Add([]byte(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "T", "a": [1]}]}`))
	f.Add([]byte("apiVersion: v1\nkind: TList\nitems:\n- a: &a [on]\n- b: *a\n---\n{}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		requireScannerAgrees(t, text)
		objects, _ := Parse("f.yaml", text)
		for _, o := range objects {
			o.Locate(fieldpath.Path{"spec", "a", 0})
			body, err := o.Body().Set(object.Quote("x"), "metadata", "generateName")
			require.NoError(t, err)
			edited, err := o.Edit("step", body)
			require.NoError(t, err)
			require.True(t, readsAs(edited.YAML(), body))
		}
	})
}

func TestEditedYAMLReadsBackAsTheObject(t *testing.T) {
	var spliced, rewritten int
	for seed := range *seeds {
		a := newAuthor(seed, seed%3 == 0)
		text := a.obj()
		objects, _ := Parse("f.yaml", text)
		o := objects[0]
		for range 1 + a.IntN(3) {
			body, err := o.Body().Set(a.edit(o.Body().Field("spec")), "spec")
			require.NoError(t, err)
			o, err = o.Edit("step", body)
			require.NoError(t, err)
		}
		output := o.YAML()
		requireKubectlReads(t, o.Body(), output)
		requireKubectlReads(t, o.Body(), Emit(o.Body()))
		require.Contains(t, string(output), "# head\n", "seed %d\n%s", seed, text)
		if bytes.Equal(output, splice(text, objects[0].Body(), o.Body())) {
			spliced++
		} else if !a.exotic {
			rewritten++
		}
	}
	require.Less(t, rewritten, spliced/20, "nearly every edit of everyday YAML should be spliced")
}

func TestAddingAFieldLeavesEveryLine(t *testing.T) {
	for seed := range *seeds / 4 {
		text := newAuthor(seed, false).obj()
		objects, _ := Parse("f.yaml", text)
		body, _ := objects[0].Body().Set(object.Quote("v"), "spec", "added")
		edited, _ := objects[0].Edit("step", body)
		require.Equal(t, string(text), strings.Replace(string(edited.YAML()), "  added: v\n", "", 1), "seed %d", seed)
	}
}

func TestCorpus(t *testing.T) {
	var scanned, total int
	require.NoError(t, filepath.WalkDir(testenv.Corpus(t), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		want, err := kubectlReads(text)
		require.NoError(t, err)
		documents, findings := File{Name: path}.Documents(text)
		require.Empty(t, findings)
		require.Len(t, documents, len(want), path)
		for i, d := range documents {
			require.True(t, object.Equal(want[i], d.Value), "%s, document %d", path, i)
			total++
			if d.scan() {
				scanned++
			}
		}
		return nil
	}))
	t.Logf("the scanner took %d of %d documents", scanned, total)
	require.Greater(t, scanned, total*9/10)
}
