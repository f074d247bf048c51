package render

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/input/manifest/outdir"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// Dir writes a file for each object.
func Dir(b *pipeline.Bundle, dir, format string) error {
	if format != "yaml" && format != "json" {
		return fmt.Errorf("the format is yaml or json, not %q", format)
	}
	g, problems := graph.Build(graph.Input{Objects: b.Objects, DependsOn: b.DependsOn, Charts: b.Charts, Namespace: b.Namespace})
	if err := problems.Err(); err != nil {
		return err
	}
	objects := g.Order()
	files := make([]outdir.File, len(objects))
	parallel.For(len(objects), func(i int) {
		o := objects[i]
		files[i] = outdir.File{Name: fileName(o.ID()) + "." + format, Private: o.IsSecret() || b.Secrets.Sensitive().Shows(o.Body())}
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

// fileName depends on nothing but the object, so that adding one renames no other. Its first digit sorts the kinds into
// an order in which they can be created, as in 4-deployment_shop_web.
func fileName(id object.ID) string {
	class := graph.ClassOf(id)
	if class == graph.ClassDefinition {
		class = graph.ClassNamespace
	}
	kind := strings.ToLower(id.Kind)
	if !kinds.BuiltinGroup(id.Group) || id.Group == "events.k8s.io" { // the core group has an Event too
		kind += "." + id.Group
	}
	parts := slices.DeleteFunc([]string{kind, id.Namespace, id.Name}, func(part string) bool { return part == "" })
	exact := strings.Join(parts, "_")
	name := outdir.Name("", exact)
	// Where a name loses characters, or has the separator in it, a hash keeps it apart from its like.
	if name != exact || strings.Count(exact, "_") >= len(parts) {
		sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
		name += fmt.Sprintf("_%x", sum[:4])
	}
	return fmt.Sprintf("%d-%s", class+1, name)
}
