package ssa

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// obstacleReach is how many levels above a refused field kx looks for what clashes with it.
const obstacleReach = 3

// ClaimObstacles finds out whether the server refused a body only because of live fields that the body lacks, such as a value
// that was set by hand where the body has valueFrom. If so, it adds the fewest such fields to the handover, and returns
// those of them that other managers own. It only sends dry runs.
func (h *Handover) ClaimObstacles(ctx context.Context, client kube.Objects, target kube.Target, refused error) (foreign []refusal.Conflict, found bool) {
	merged, err := h.merged()
	if err != nil || !refusal.Is(refused, refusal.Invalid) || len(refusal.ImmutableFields(refused)) > 0 {
		return nil, false
	}
	claimed := h.Claims
	passesWithout := func(fields []fieldpath.Path) bool {
		h.Claims = slices.Concat(claimed, fields)
		_, err := h.Preview(ctx, client, target)
		return err == nil
	}
	var suspects []fieldpath.Path
	for reach := 0; !found && reach <= obstacleReach; reach++ {
		if wider := h.suspects(merged, refused, reach); len(wider) > len(suspects) {
			suspects, found = wider, passesWithout(wider)
		}
	}
	h.Claims = claimed
	if !found {
		return nil, false
	}
	suspects = fewest(nil, suspects, passesWithout)
	h.Claims = slices.Concat(claimed, suspects)
	everyones := h.entries.Fields()
	for _, path := range suspects {
		name, _ := everyones.Name(h.live, path)
		for _, manager := range h.managersOf(path) {
			foreign = append(foreign, refusal.Conflict{Manager: manager, Field: name})
		}
	}
	return foreign, true
}

// fewest returns a part of candidates that suffices together with given, and of which nothing can be spared. All the
// candidates are known to suffice. Halving keeps the number of trials small where few are needed.
func fewest(given, candidates []fieldpath.Path, suffices func([]fieldpath.Path) bool) []fieldpath.Path {
	if len(candidates) == 1 {
		return candidates
	}
	first, second := candidates[:len(candidates)/2], candidates[len(candidates)/2:]
	for _, half := range [][]fieldpath.Path{first, second} {
		if suffices(slices.Concat(given, half)) {
			return fewest(given, half, suffices)
		}
	}
	first = fewest(slices.Concat(given, second), first, suffices)
	return slices.Concat(first, fewest(slices.Concat(given, first), second, suffices))
}

// suspects returns the live fields that the body lacks and would leave standing, near those that the server names.
func (h *Handover) suspects(merged map[string]any, refused error, reach int) []fieldpath.Path {
	var blamed []fieldpath.Path
	for _, field := range refusal.Fields(refused) {
		blamed = append(blamed, PathIn(merged, field.Path))
	}
	suspects, everyones := map[string]fieldpath.Path{}, h.entries.Fields()
	diff.Unmet(merged, h.Body, func(field, other diff.Side) {
		near := slices.ContainsFunc(blamed, func(named fieldpath.Path) bool {
			shared := sharedSteps(named, field.Path)
			return shared == len(field.Path) || len(named)-shared <= reach && (shared > 0 || len(named) == 0)
		})
		serversOwn := field.Path[0] == "status" || field.Path[0] == "metadata" && field.Path[1] != "labels" && field.Path[1] != "annotations"
		if other.Present || !near || serversOwn {
			return
		}
		if path, exists := fieldpath.Counterpart(field.Path, merged, h.live); exists && !h.isReleased(path) {
			if _, claimable := everyones.Name(h.live, path); claimable {
				suspects[path.String()] = path
			}
		}
	})
	var sorted []fieldpath.Path
	for _, name := range slices.Sorted(maps.Keys(suspects)) {
		sorted = append(sorted, suspects[name])
	}
	return sorted
}

// PathIn finds the field that the server names, or its nearest parent that obj has.
func PathIn(obj map[string]any, field string) fieldpath.Path {
	for field != "" {
		if pattern, err := fieldpath.ParsePattern(field); err == nil {
			if paths := pattern.Find(obj); len(paths) > 0 {
				return paths[0]
			}
		}
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return nil
}
