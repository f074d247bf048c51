package ssa

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// The code here compares what the server made of a body with what was meant.

// difference is a field of one object that another lacks, or has with another value.
type difference struct {
	path         fieldpath.Path
	value, other any
	missing      bool
}

// eachDifference visits the outermost fields of value that other lacks, and the leaves in which the two differ.
func eachDifference(value, other any, visit func(difference)) {
	walkDifferences(nil, value, other, visit)
}

func walkDifferences(path fieldpath.Path, value, other any, visit func(difference)) {
	members, isMap := value.(map[string]any)
	otherMembers, bothMaps := other.(map[string]any)
	items, isList := value.([]any)
	otherItems, bothLists := other.([]any)
	switch {
	case isMap && bothMaps:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if counterpart, present := otherMembers[name]; present {
				walkDifferences(append(path, name), members[name], counterpart, visit)
			} else {
				visit(difference{path: below(path, name), value: members[name], missing: true})
			}
		}
	case isList && bothLists:
		for i, j := range pairItems(items, otherItems) {
			if j >= 0 {
				walkDifferences(append(path, i), items[i], otherItems[j], visit)
			} else {
				visit(difference{path: below(path, i), value: items[i], missing: true})
			}
		}
	case !reflect.DeepEqual(value, other):
		visit(difference{path: slices.Clone(path), value: value, other: other})
	}
}

// pairItems is fieldpath.Pair, except that it pairs by content the items that have no key and have moved.
func pairItems(items, others []any) []int {
	pairs := fieldpath.Pair(items, others)
	if len(items) == len(others) {
		return pairs
	}
	places := map[string]int{}
	for j, other := range others {
		places[string(object.Encode(other))] = j
	}
	for i, item := range items {
		if j, moved := places[string(object.Encode(item))]; moved {
			pairs[i] = j
		}
	}
	return pairs
}

// sameValue allows for the server's own spelling of a quantity.
func sameValue(wanted, stored any) bool {
	if reflect.DeepEqual(wanted, stored) {
		return true
	}
	quantity, err := resource.ParseQuantity(fmt.Sprint(wanted))
	return err == nil && quantity.String() == stored
}

// isBlank reports a value that a built-in kind does not store, since it means the same as none.
func isBlank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(child any) bool { return !isBlank(child) })
	case []any:
		return len(value) == 0
	}
	return value == nil || reflect.ValueOf(value).IsZero()
}

// Dropped are the fields of a body that the server accepted and did not store.
type Dropped []fieldpath.Path

func (d Dropped) String() string {
	names := make([]string, len(d))
	for i, path := range d {
		names[i] = path.String()
	}
	return "the server does not store " + phrase.Some(names) + ": a feature gate is off, another field rules it out, or a webhook removes it"
}

// FindDropped compares a body with the server's reply to it. An apply does not report every unknown field of a custom
// resource, so where one is missing, a strict dry run asks again. The error is the server's refusal of that.
func FindDropped(ctx context.Context, client kube.Objects, target kube.Target, body, reply map[string]any) (Dropped, error) {
	custom := !kinds.BuiltinGroup(target.Resource.Group)
	var dropped Dropped
	suspect := false
	eachDifference(body, reply, func(d difference) {
		if !d.missing || d.value == nil {
			return
		}
		suspect = suspect || custom && d.path[0] != "metadata"
		if !isBlank(d.value) {
			dropped = append(dropped, d.path)
		}
	})
	if suspect {
		fresh := fieldpath.Clone(body)
		fieldpath.Remove(fresh, fieldpath.Path{"metadata", "uid"}, fieldpath.Path{"metadata", "resourceVersion"})
		if _, err := client.Create(ctx, target, object.Encode(fresh), kube.WriteOptions{DryRun: true}); refusal.Is(err, refusal.UnknownField) {
			return nil, err
		}
	}
	return dropped, nil
}
