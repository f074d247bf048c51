package review

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// generatedFields holds, for each object, the fields that a chart fills at random, by their printed paths.
type generatedFields map[object.Ref]map[string]fieldpath.Path

// generatedIn finds the fields in which two renderings of one input differ.
func generatedIn(first, second *pipeline.Bundle) generatedFields {
	generated, again := generatedFields{}, bodiesOf(second)
	for _, o := range first.Objects {
		if again[o.Ref()] == nil {
			continue
		}
		for _, change := range object.Diff(o.Body(), again[o.Ref()]) {
			if generated[o.Ref()] == nil {
				generated[o.Ref()] = map[string]fieldpath.Path{}
			}
			generated[o.Ref()][fieldpath.Path(change.Path).String()] = change.Path
		}
	}
	return generated
}

func bodiesOf(bundle *pipeline.Bundle) map[object.Ref]object.JSON {
	bodies := make(map[object.Ref]object.JSON, len(bundle.Objects))
	for _, o := range bundle.Objects {
		bodies[o.Ref()] = o.Body()
	}
	return bodies
}

// equalizeGenerated gives the earlier objects the later ones' values wherever both are generated, and warns of that. An
// installation keeps such values, so a password that is drawn anew must not look like a change.
func equalizeGenerated(before, after *pipeline.Bundle, inBefore, inAfter generatedFields) {
	later := bodiesOf(after)
	for i, o := range before.Objects {
		body := o.Body()
		var names []string
		for _, name := range slices.Sorted(maps.Keys(inBefore[o.Ref()])) {
			path, inBoth := inAfter[o.Ref()][name]
			if !inBoth {
				continue
			}
			if value := later[o.Ref()].Get(path...); value != nil {
				if equalized, err := body.Set(value, path...); err == nil {
					body, names = equalized, append(names, name)
				}
			}
		}
		if equalized, err := o.Edit("", body); err == nil && len(names) > 0 {
			before.Objects[i] = equalized
			after.Findings = append(after.Findings, manifest.Finding{
				Rule: chart.RuleGenerated, Severity: manifest.Warning, Object: new(o.Ref()),
				Message: fmt.Sprintf("not compared, because a chart generates it anew each time: %s", phrase.Some(names)),
			})
		}
	}
}
