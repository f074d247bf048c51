package render

import (
	"fmt"
	"strconv"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/input/manifest/outdir"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/parallel"
)

// Dir writes a file for each object, named so that sorted order is apply order.
func Dir(b *pipeline.Bundle, dir, format string) error {
	if format != "yaml" && format != "json" {
		return fmt.Errorf("the format is yaml or json, not %q", format)
	}
	g, problems := graph.Build(graph.Input{Objects: b.Objects, DependsOn: b.DependsOn, Charts: b.Charts, Namespace: b.Namespace})
	if err := problems.Err(); err != nil {
		return err
	}
	objects := g.Order()
	digits := max(4, len(strconv.Itoa(len(objects))))
	files := make([]outdir.File, len(objects))
	parallel.For(len(objects), func(i int) {
		o, ref := objects[i], objects[i].Ref()
		files[i] = outdir.File{Name: outdir.Name("."+format, fmt.Sprintf("%0*d", digits, i+1), ref.Kind, ref.Namespace, ref.Name), Private: o.IsSecret() || b.Secrets.Sensitive().Shows(o.Body())}
		if format == "json" {
			files[i].Content = append(indentJSON(o, ""), '\n')
		} else {
			files[i].Content = o.YAML()
		}
	})
	if err := outdir.Write(dir, files); err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}
