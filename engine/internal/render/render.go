// Package render writes objects as YAML or JSON, to a stream or a folder.
package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/parallel"
)

// YAML writes the objects as a stream of documents.
func YAML(w io.Writer, objects []*manifest.Object) error {
	return Each(w, objects, "", "---\n", "", func(o *manifest.Object) []byte {
		switch {
		case o.Preamble() == nil:
			return o.YAML()
		case o == objects[0]:
			return slices.Concat(o.Preamble(), []byte("---\n"), o.YAML())
		}
		// Further on, a separator after the comments would make an empty document of them.
		return slices.Concat(o.Preamble(), o.YAML())
	})
}

// JSON writes the objects as one v1 List.
func JSON(w io.Writer, objects []*manifest.Object) error {
	const head, indent = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [", "    "
	return Each(w, objects, head, ",", "\n  ]\n}\n", func(o *manifest.Object) []byte {
		return append([]byte("\n"+indent), indentJSON(o, indent)...)
	})
}

func indentJSON(o *manifest.Object, prefix string) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, o.JSON(), prefix, "  ") // an object's JSON is valid
	return out.Bytes()
}

// Each writes the objects between a head and a tail. It formats in parallel, a batch at a time, so that the whole
// output is never in memory.
func Each(w io.Writer, objects []*manifest.Object, head, separator, tail string, format func(*manifest.Object) []byte) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 256<<10)
	_, _ = out.WriteString(head)
	before := ""
	for batch := range slices.Chunk(objects, 2048) {
		texts := make([][]byte, len(batch))
		parallel.For(len(batch), func(i int) { texts[i] = format(batch[i]) })
		for _, text := range texts {
			_, _ = out.WriteString(before)
			if _, err := out.Write(text); err != nil {
				return err
			}
			before = separator
		}
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}
