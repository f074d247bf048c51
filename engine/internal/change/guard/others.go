package guard

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

func wasTakenOver(s *subject) string {
	tool, takenOver := ownership.TakenOverBy(s.Live)
	return when(takenOver && !s.plan.Options.Adopt, tool.String()+" manages it now")
}

// hasOthersKeys protects the keys that a person or another tool has put into a Secret or ConfigMap. They are in no file
// and no revision. What a controller has put there, it puts there again.
func hasOthersKeys(s *subject) string {
	if s.Group != "" || s.Ref.Kind != "Secret" && s.Ref.Kind != "ConfigMap" || s.plan.Options.Adopt || s.Entry.IsDependent() {
		return ""
	}
	entries, live := ownership.Read(s.Live), s.Live.Map()
	theirs := entries.Where(func(e ownership.Entry) bool { return e.IsByHand() || e.Class() == ownership.Kubectl }).Fields()
	var keys []string
	for _, field := range []string{"data", "binaryData"} {
		for key := range s.Live.Query(field).Map() {
			path := fieldpath.Path{field, key}
			if theirs.Has(live, path) && !entries.Ours().Has(live, path) && s.Successor.Get(field, key).Unset() {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return when(len(keys) > 0, "it has keys that were set by hand ("+phrase.Some(keys)+")")
}
