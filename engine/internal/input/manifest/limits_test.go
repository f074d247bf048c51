package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// swelling is a document of about 5 KiB that its aliases turn into about 1 MiB.
var swelling = "---\napiVersion: v1\nkind: T\na: &a " + strings.Repeat("x", 4096) + "\nb: [" + strings.Repeat("*a,", 255) + "]\n"

func TestDocumentsShareOneReserveForAliases(t *testing.T) {
	for name, file := range map[string]File{"plain": {Name: "f"}, "shared anchors": {Name: "f", SharedAnchors: true}} {
		objects, findings := file.Parse([]byte(strings.Repeat(swelling, 40)))
		assert.Len(t, objects, 16, name)
		require.Len(t, findings, 1, name)
		assert.Equal(t, RuleLimit, findings[0].Rule, name)
		assert.Equal(t, 17*5, findings[0].Position.Line, "%s: the first document that does not fit", name)
	}
	documents, findings := File{Name: "f"}.Documents([]byte(strings.Repeat(swelling, 20)))
	assert.Len(t, documents, 16)
	assert.ErrorContains(t, findings.Err(), "aliases expand")
}

func TestFilesShareOneReserveForAliases(t *testing.T) {
	file, read := File{Name: "f", Growth: &Growth{}}, 0
	for range 20 {
		objects, _ := file.Parse([]byte(swelling))
		read += len(objects)
	}
	assert.Equal(t, 16, read)
	_, findings := file.Parse([]byte("apiVersion: v1\nkind: T\na: &a {k: v}\nb: *a\nc: {<<: *a}\n"))
	assert.Empty(t, findings, "everyday aliases need no reserve")
}

func TestOversizedDocumentIsRefusedUnparsed(t *testing.T) {
	const head = "apiVersion: v1\nkind: T\nx: &a\n"
	many := func(entry string) string { return strings.Repeat(entry, maxEntries+1) }
	for name, text := range map[string]string{
		"lines":        head + many("- a\n"),
		"one line":     head + "  [" + many("a,") + "]\n",
		"nested lists": head + strings.Repeat(strings.Repeat("- ", 101)+"a\n", maxEntries/100),
		"JSON":         `{"apiVersion":"v1","kind":"T","x":[` + many("0,") + "0]}",
	} {
		objects, findings := Parse("f", []byte(text))
		assert.Empty(t, objects, name)
		assert.ErrorContains(t, findings.Err(), "more than a million", name)
	}
	item := fmt.Sprintf("- metadata: {}\n  x:\n%s", strings.Repeat("  - a\n", 200))
	assert.False(t, tooManyEntries([]byte("items:\n"+strings.Repeat(item, 10_000))), "a List of ordinary objects")
	assert.False(t, tooManyEntries([]byte(head+"  "+strings.Repeat("0,", 1<<19))), "the most that a ConfigMap holds")
}
