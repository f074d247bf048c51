package ssa

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// Handover is how a body goes onto a live object.
type Handover struct {
	// Body leaves the released fields as they are.
	Body map[string]any
	// Predecessors are the managers whose fields pass to kx first.
	Predecessors []string
}

// ConflictError lists the fields that other managers own.
type ConflictError []kube.Conflict

func (e ConflictError) Error() string {
	return fmt.Sprintf("conflict: kx would have to take %s; pass --force-conflicts to do so, or leave the fields to their "+
		"managers with the annotation kx/ignore-fields", DescribeConflicts(e))
}

// DescribeConflicts lists conflicting fields by manager.
func DescribeConflicts(conflicts []kube.Conflict) string {
	byManager := map[string][]string{}
	for _, conflict := range conflicts {
		byManager[conflict.Manager] = append(byManager[conflict.Manager], conflict.Field)
	}
	var parts []string
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		parts = append(parts, fmt.Sprintf("%s from manager %q", phrase.Some(byManager[manager]), manager))
	}
	return strings.Join(parts, ", and ")
}

// union is a field whose choice rules out a sibling that the server or a controller filled in. Since kx does not own the
// sibling, an apply alone cannot remove it.
type union struct{ kind, parent, discriminator, choice, sibling string }

var unions = []union{
	{"Deployment.apps", "spec.strategy", "type", "Recreate", "rollingUpdate"},
	{"StatefulSet.apps", "spec.updateStrategy", "type", "OnDelete", "rollingUpdate"},
	{"CustomResourceDefinition.apiextensions.k8s.io", "spec.conversion", "strategy", "None", "webhook"},
}

// UnionPatch returns the merge patch that must go before a body is applied to a live object, and the field that it
// switches. The patch is nil where none is needed.
func UnionPatch(body, live object.JSON) (object.JSON, fieldpath.Path) {
	kind, group := live.Query("kind").Str, kinds.Group(live.Query("apiVersion").Str)
	for _, u := range unions {
		if u.kind != kind+"."+group || !live.Query(u.parent+"."+u.sibling).Exists() {
			continue
		}
		// A CRD that says nothing of conversion has none.
		wanted := body.Query(u.parent)
		implied := kind == kube.Definitions.Kind && !wanted.Exists() &&
			object.Encode(OwnedValues(live, nil)).Query(u.parent).Exists()
		if !implied && (wanted.Get(u.discriminator).Str != u.choice || wanted.Get(u.sibling).Exists()) {
			continue
		}
		var path fieldpath.Path
		for key := range strings.SplitSeq(u.parent, ".") {
			path = append(path, key)
		}
		patch := map[string]any{}
		fieldpath.Put(patch, path, map[string]any{u.discriminator: u.choice, u.sibling: nil})
		return object.Encode(patch), path
	}
	return nil, nil
}
