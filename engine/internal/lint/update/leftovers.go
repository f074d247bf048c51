package update

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// leftovers finds the defaults that the server filled in for the earlier manifest, and that the later one rules out. An
// apply does not remove them, since nobody owns them. Both bodies are as they were written.
func leftovers(id object.ID, before, after map[string]any) (refusals []Refusal) {
	left := func(field string) {
		refusals = append(refusals, Refusal{Field: field, Reason: "keeps a default that no longer fits", Remedy: RemoveDefault})
	}
	switch id.Group + "/" + id.Kind {
	case "apps/Deployment":
		wasDefaulted := get(before, "spec.strategy.type") != "Recreate" && get(before, "spec.strategy.rollingUpdate") == nil
		if wasDefaulted && get(after, "spec.strategy.type") == "Recreate" {
			left("spec.strategy.rollingUpdate")
		}
	case "apps/StatefulSet":
		wasDefaulted := isEmpty(get(before, "spec.updateStrategy.type")) && get(before, "spec.updateStrategy.rollingUpdate") == nil
		if wasDefaulted && get(after, "spec.updateStrategy.type") == "OnDelete" {
			left("spec.updateStrategy.rollingUpdate")
		}
	case "/ReplicationController":
		const labels = "spec.template.metadata.labels"
		for key, value := range fields(get(before, labels)) {
			if get(before, "spec.selector") == nil && get(after, "spec.selector") == nil && !reflect.DeepEqual(fields(get(after, labels))[key], value) {
				left("spec.selector")
				break
			}
		}
	}
	if podSpec := kinds.PodSpecPath(id.Group, id.Kind); podSpec != nil {
		volumes := strings.Join(podSpec, ".") + ".volumes"
		for _, old := range items(get(before, volumes)) {
			for i, volume := range items(get(after, volumes)) {
				// A volume that has only a name is an emptyDir.
				if len(fields(old)) == 1 && same(get(old, "name"), get(volume, "name")) && len(fields(volume)) > 1 && get(volume, "emptyDir") == nil {
					left(fmt.Sprintf("%s[%d].emptyDir", volumes, i))
				}
			}
		}
	}
	return refusals
}
