package planner

import (
	"context"
	"reflect"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// describer works out an object's diff, and what mutations and outputs can know of it.
type describer struct {
	*decisions
	*item
}

// forecast is what can be known now of an object as it will be after its step.
type forecast struct {
	// object lacks, or marks as unknown, whatever is not certain. It is nil where nothing is.
	obj map[string]any
	// partial is true where object has only what the manifest sets, which the server will add to.
	partial bool
	// admitted is the dry run's result for a partial object. It has the values in the server's spelling.
	admitted map[string]any
}

// values reads from the future object, and reports whether the result is known.
func (o forecast) values(read func(map[string]any) []any) ([]any, bool) {
	if o.obj == nil {
		return nil, false
	}
	values := read(o.obj)
	for _, value := range values {
		kind := reflect.TypeOf(value).Kind()
		if diff.HasUnknown(value) || o.partial && (kind == reflect.Map || kind == reflect.Slice) {
			return nil, false
		}
	}
	if len(values) > 0 && o.admitted != nil {
		values = read(o.admitted)
	}
	return values, len(values) > 0
}

func (d describer) foreseeUnchanged(ctx context.Context) {
	if d.read {
		d.forecast.obj = d.Live.Map()
		if state := readiness.Judge(ctx, d.Server, d.Live, d.Options, d.healthRules()).State; state == readiness.Pending || state == readiness.Failed {
			delete(d.forecast.obj, "status")
		}
	}
}

func (d describer) describeCreation(result object.JSON) {
	after := d.wanted.encoded.Map()
	markUnknown(after, nil, d.wanted)
	if d.read && d.Action != plan.Deferred {
		d.forecast = forecast{obj: fieldpath.Clone(after), partial: true, admitted: result.Map()}
	}
	d.setDiff(nil, after)
}

func (d describer) describeUpdate(live, after map[string]any) {
	markUnknown(after, live, d.wanted)
	if d.read {
		d.forecast = forecast{obj: fieldpath.Clone(after)}
		fieldpath.Remove(d.forecast.obj, fieldpath.Path{"status"}, fieldpath.Path{"metadata", "resourceVersion"},
			fieldpath.Path{"metadata", "generation"}, fieldpath.Path{"metadata", "managedFields"})
	}
	d.setDiff(live, after)
}

// describeLocally compares what kx owns with what it will own, for lack of a dry run on the live object.
func (d describer) describeLocally(wanted desiredBody, after map[string]any) {
	before := ownership.OwnedValues(d.Live, nil)
	if len(before) == 0 {
		before = d.Live.Map()
		before, _ = within(before, after).(map[string]any)
	}
	// What the server fills in stays on an update, and is chosen anew for a replacement.
	var surviving map[string]any
	if d.Action != plan.Replace {
		surviving = d.Live.Map()
	}
	markUnknown(after, surviving, wanted)
	if d.read && d.Action != plan.Deferred {
		d.forecast = forecast{obj: fieldpath.Clone(after), partial: true}
	}
	d.setDiff(withoutDefaults(before, after), after)
}

// within returns the part of a live value that a body speaks of.
func within(live, body any) any {
	liveMap, isMap := live.(map[string]any)
	bodyMap, _ := body.(map[string]any)
	if !isMap || bodyMap == nil {
		return live
	}
	part := map[string]any{}
	for key := range bodyMap {
		if value, present := liveMap[key]; present {
			part[key] = within(value, bodyMap[key])
		}
	}
	return part
}

// withoutDefaults drops the protocol that the server adds to a port, and counts as owned since it is part of its key.
func withoutDefaults(before, after map[string]any) map[string]any {
	var defaults []fieldpath.Path
	diff.Unmet(before, after, func(field, other diff.Side) {
		if !other.Present && diff.IsDefaultKey(field.Path, field.Value) {
			defaults = append(defaults, field.Path)
		}
	})
	fieldpath.Remove(before, defaults...)
	return before
}

func (d describer) setDiff(before, after map[string]any) {
	// A field that a Secret feeds on either side is hidden on both.
	feeds := slices.Concat(d.flow.Feeds(before), d.flow.Feeds(after))
	if d.Action != plan.Create && d.Live != nil {
		feeds = append(feeds, d.flow.Feeds(d.Live.Map())...)
	}
	// The live object may hold a sensitive value that has been changed since, which only its place gives away.
	former := append(d.Entry.HiddenPaths(before), d.previous[d.ID()].HiddenPaths(before)...)
	for _, side := range []map[string]any{before, after} {
		dependent := d.Secrets.DependentPaths(side)
		secret.Conceal(side, d.IsSecret(), feeds)
		d.StripBookkeeping(side)
		secret.ConcealPaths(side, dependent)
	}
	secret.ConcealFormer(before, former)
	d.Diff = diff.Fields(before, after, d.Secrets)
}

// lookup returns an object's manifest, or else its live state.
func (s *selection) lookup(id object.ID, namespace string) map[string]any {
	switch node := s.graph.Find(id, namespace); {
	case node == nil:
		return nil
	case node.Object != nil:
		return node.Object.Map()
	default:
		return s.items[node.Index].Live.Map()
	}
}

// markUnknown replaces what is only a placeholder, or what a dry run made up. live is nil for a new object.
func markUnknown(after, live map[string]any, d desiredBody) {
	for _, path := range d.unknown {
		if translated, exists := fieldpath.Counterpart(path, d.body, after); exists {
			fieldpath.Put(after, translated, diff.Unknown{})
		}
	}
	if after["kind"] != "Service" || after["apiVersion"] != "v1" {
		return
	}
	valueAt := func(obj map[string]any, path fieldpath.Path) any {
		translated, exists := fieldpath.Counterpart(path, after, obj)
		if value, _ := fieldpath.Get(obj, translated); exists && value != "" && value != int64(0) {
			return value
		}
		return nil
	}
	for _, path := range allocatedFields(after) {
		current, held := valueAt(after, path), valueAt(live, path)
		if valueAt(d.body, path) == nil && (held == nil || current != nil && !reflect.DeepEqual(current, held)) {
			fieldpath.Put(after, path, diff.Unknown{})
		}
	}
	serviceType := fieldpath.Path{"spec", "type"}
	if valueAt(after, serviceType) == "LoadBalancer" && valueAt(live, serviceType) != "LoadBalancer" {
		fieldpath.Put(after, plan.IngressPath, diff.Unknown{})
	}
}

// allocatedFields lists the fields of a Service that the server allocates unless the manifest sets them.
func allocatedFields(service map[string]any) []fieldpath.Path {
	spec, _ := service["spec"].(map[string]any)
	var paths []fieldpath.Path
	if spec["type"] != "ExternalName" && spec["clusterIP"] != "None" {
		paths = append(paths, fieldpath.Path{"spec", "clusterIP"})
		if _, fromServer := spec["clusterIPs"]; fromServer {
			paths = append(paths, fieldpath.Path{"spec", "clusterIPs"})
		}
	}
	balanced := spec["type"] == "LoadBalancer"
	if balanced && spec["externalTrafficPolicy"] == "Local" {
		paths = append(paths, fieldpath.Path{"spec", "healthCheckNodePort"})
	}
	if spec["type"] == "NodePort" || balanced && spec["allocateLoadBalancerNodePorts"] != false {
		ports, _ := spec["ports"].([]any)
		for i := range ports {
			paths = append(paths, fieldpath.Path{"spec", "ports", i, "nodePort"})
		}
	}
	return paths
}
