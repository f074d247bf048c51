package ownership

import (
	"slices"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const lastAppliedKey = "kubectl.kubernetes.io/last-applied-configuration"

// kubectlNotes are the annotations that kubectl leaves behind on its own account.
var kubectlNotes = []any{lastAppliedKey, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause"}

// IsKubectlNote reports the path of an annotation that kubectl keeps for itself, and that nobody asked for.
func IsKubectlNote(path fieldpath.Path) bool { return slices.Contains(kubectlNotes, path[len(path)-1]) }

// Addition is a field or list item of a live object that its manifest lacks.
type Addition struct {
	Path fieldpath.Path
	By   Entry
}

// Additions returns what the entries that match have added to a live object, and no other entry holds too.
func (es Entries) Additions(live, manifest map[string]any, match func(Entry) bool) (additions []Addition) {
	others := es.Where(func(e Entry) bool { return !match(e) }).Fields()
	reported := map[string]bool{}
	for _, e := range es.Where(match) {
		for _, path := range e.Fields().Leaves(live) {
			value, _ := fieldpath.Get(live, path)
			if value == nil || IsKubectlNote(path) || others.Has(live, path) {
				continue
			}
			added := outermostLacking(path, live, manifest)
			if added != nil && !reported[added.String()] {
				reported[added.String()] = true
				additions = append(additions, Addition{Path: added, By: e})
			}
		}
	}
	return additions
}

// outermostLacking returns the list item, or else the field, that the manifest lacks on the way to a live path. It is nil
// if the manifest has the field.
func outermostLacking(path fieldpath.Path, live, manifest map[string]any) fieldpath.Path {
	for end := 1; end <= len(path); end++ {
		_, isItem := path[end-1].(int)
		counterpart, paired := fieldpath.Counterpart(path[:end], live, manifest)
		_, present := fieldpath.Get(manifest, counterpart)
		if (!paired || !present) && (isItem || end == len(path)) {
			return slices.Clone(path[:end])
		}
	}
	return nil
}

// IsByHand reports an entry that a person's edits made.
func (e Entry) IsByHand() bool { return e.IsDirect() && e.Class() == Person }
