package ssa

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/object"
)

// These forward to the package ownership.
var (
	AppliedByKx    = ownership.AppliedByKx
	OnlyKxWrote    = ownership.OnlyKxWrote
	OwnedValues    = ownership.OwnedValues
	VersionRewrite = ownership.VersionRewrite
)

// Ours returns the fields that kx has applied, or nil if it never applied the object.
func Ours(live map[string]any) *ownership.Set {
	return ownership.Read(object.Encode(map[string]any{"metadata": live["metadata"]})).Ours()
}

// EditedByHand reports whether ManualEdits may find anything, without decoding the object.
func EditedByHand(live object.JSON) bool {
	return slices.ContainsFunc(ownership.Read(live), ownership.Entry.IsByHand)
}

// ManualEdits lists the fields that only edits by hand own. No apply removes those.
func ManualEdits(live map[string]any) (paths []string) {
	encoded := object.Encode(live)
	for _, addition := range ownership.Read(encoded).Additions(live, OwnedValues(encoded, nil), ownership.Entry.IsByHand) {
		paths = append(paths, addition.Path.String())
	}
	return paths
}

// Unadopted names the tool whose fields would pass to kx if it adopted the object.
func (h *Handover) Unadopted() []string {
	if tool, managed := ownership.ManagedBy(h.encoded); managed && !h.adopting && h.entries.Ours() == nil {
		return []string{tool.Name}
	}
	return nil
}
