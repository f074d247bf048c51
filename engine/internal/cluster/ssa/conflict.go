package ssa

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/phrase"
)

// ConflictError lists the fields that other managers own.
type ConflictError []refusal.Conflict

func (e ConflictError) Error() string {
	return fmt.Sprintf("conflict: kx would have to take %s; set PlanOptions.ForceConflicts to do so, or leave the fields to their "+
		"managers with the annotation kx/ignore-fields", DescribeConflicts(e))
}

// ObstacleError reports a valid manifest that cannot stand beside fields that other managers have added.
type ObstacleError struct {
	Fields []refusal.Conflict
	// Refusal is what the server said of the two together.
	Refusal error
}

func (e *ObstacleError) Error() string {
	return fmt.Sprintf("conflict: the manifest is valid, but not beside %s (%s); set PlanOptions.ForceConflicts to remove what is in the way",
		DescribeConflicts(e.Fields), refusal.Abridge(e.Refusal.Error()))
}

// DescribeConflicts lists conflicting fields by manager.
func DescribeConflicts(conflicts []refusal.Conflict) string {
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
