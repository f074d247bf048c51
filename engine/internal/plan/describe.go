package plan

import (
	"context"
	"reflect"
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/diff"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/readiness"
	"github.com/kx-engine/kx/internal/kinds"
)

// outlook is what can be known now of an object as it will be after its step.
type outlook struct {
	// object lacks, or marks as unknown, whatever is not certain. It is nil where nothing is.
	object map[string]any
	// partial is true where object has only what the manifest sets, which the server will add to.
	partial bool
	// admitted is the dry run's result for a partial object. It has the values in the server's spelling.
	admitted map[string]any
}

// values reads from the future object, and reports whether the result is known.
func (o outlook) values(read func(map[string]any) []any) ([]any, bool) {
	if o.object == nil {
		return nil, false
	}
	values := read(o.object)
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

func (p *planner) foreseeUnchanged(ctx context.Context, it *item) {
	if it.read {
		it.outlook.object = it.Live.Map()
		if state := readiness.Judge(ctx, p.Client, it.Live, it.Options).State; state == readiness.Pending || state == readiness.Failed {
			delete(it.outlook.object, "status")
		}
	}
}

func (p *planner) describeCreation(it *item, d desire, result cluster.Object) {
	after := d.encoded.Map()
	markUnknown(after, nil, d)
	if it.read && it.Action != Deferred {
		it.outlook = outlook{object: clone(after), partial: true, admitted: result.Map()}
	}
	p.setDiff(it, nil, after)
}

func (p *planner) describeUpdate(it *item, d desire, live, after map[string]any) {
	markUnknown(after, live, d)
	if it.read {
		it.outlook = outlook{object: clone(after)}
		fields.Remove(it.outlook.object, manifest.Path{"status"}, manifest.Path{"metadata", "resourceVersion"},
			manifest.Path{"metadata", "generation"}, manifest.Path{"metadata", "managedFields"})
	}
	p.setDiff(it, live, after)
}

// describeLocally compares what kx owns with what it will own, for lack of a dry run on the live object.
func (p *planner) describeLocally(it *item, d desire, after map[string]any) {
	before := fields.OwnedValues(it.Live, nil)
	if len(before) == 0 {
		before = it.Live.Map()
		before, _ = within(before, after).(map[string]any)
	}
	// What the server fills in stays on an update, and is chosen anew for a replacement.
	var surviving map[string]any
	if it.Action != Replace {
		surviving = it.Live.Map()
	}
	markUnknown(after, surviving, d)
	if it.read && it.Action != Deferred {
		it.outlook = outlook{object: clone(after), partial: true}
	}
	p.setDiff(it, withoutDefaults(before, after), after)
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
	var visit func(before, after any)
	visit = func(before, after any) {
		switch before := before.(type) {
		case map[string]any:
			after, _ := after.(map[string]any)
			if before["protocol"] == "TCP" && after != nil && after["protocol"] == nil {
				delete(before, "protocol")
			}
			for key, child := range before {
				visit(child, after[key])
			}
		case []any:
			after, _ := after.([]any)
			for i, j := range fields.Pair(before, after) {
				if j >= 0 {
					visit(before[i], after[j])
				}
			}
		}
	}
	visit(before, after)
	return before
}

func (p *planner) setDiff(it *item, before, after map[string]any) {
	lookup := p.lookup
	// A field that a Secret feeds on either side is hidden on both.
	feeds := slices.Concat(SecretFeeds(before, lookup), SecretFeeds(after, lookup))
	if it.Action != Create && it.Live != nil {
		feeds = append(feeds, SecretFeeds(it.Live.Map(), lookup)...)
	}
	for _, side := range []map[string]any{before, after} {
		Conceal(side, it.IsSecret(), feeds)
		it.stripBookkeeping(side)
	}
	it.Diff = diff.Compare(before, after, p.Secrets)
}

// lookup returns an object's manifest, or else its live state.
func (p *planner) lookup(id manifest.ID, namespace string) map[string]any {
	switch node := p.graph.Find(id, namespace); {
	case node == nil:
		return nil
	case node.Object != nil:
		return node.Object.Map()
	default:
		return p.items[node.Index].Live.Map()
	}
}

var bookkeeping = []manifest.Path{
	{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"},
	{"metadata", "resourceVersion"}, {"metadata", "generation"}, {"metadata", "creationTimestamp"},
	{"metadata", "managedFields"}, {"metadata", "selfLink"},
	{"metadata", "annotations", "deployment.kubernetes.io/revision"},
	{"metadata", "annotations", "deprecated.daemonset.template.generation"},
}

// stripBookkeeping leaves the fields that a change to the object is about.
func (s *Step) stripBookkeeping(object map[string]any) {
	fields.Remove(object, bookkeeping...)
	metadata, _ := object["metadata"].(map[string]any)
	for _, key := range []string{"annotations", "labels"} {
		if entries, _ := metadata[key].(map[string]any); len(entries) == 0 {
			delete(metadata, key)
		}
	}
	if len(metadata) == 0 {
		delete(object, "metadata")
	}
	reported := s.Resource == nil || s.Resource.HasStatus || kinds.BuiltinGroup(s.Group)
	if !reported {
		return
	}
	if address, _ := fields.Get(object, ingressPath); diff.HasUnknown(address) {
		object["status"] = map[string]any{"loadBalancer": map[string]any{"ingress": address}}
	} else {
		delete(object, "status")
	}
}

var ingressPath = manifest.Path{"status", "loadBalancer", "ingress"}

// markUnknown replaces what is only a placeholder, or what a dry run made up. live is nil for a new object.
func markUnknown(after, live map[string]any, d desire) {
	for _, path := range d.unknown {
		if translated, exists := fields.Counterpart(path, d.body, after); exists {
			fields.Put(after, translated, diff.Unknown{})
		}
	}
	if after["kind"] != "Service" || after["apiVersion"] != "v1" {
		return
	}
	valueAt := func(object map[string]any, path manifest.Path) any {
		translated, exists := fields.Counterpart(path, after, object)
		if value, _ := fields.Get(object, translated); exists && value != "" && value != int64(0) {
			return value
		}
		return nil
	}
	for _, path := range allocatedFields(after) {
		current, held := valueAt(after, path), valueAt(live, path)
		if valueAt(d.body, path) == nil && (held == nil || current != nil && !reflect.DeepEqual(current, held)) {
			fields.Put(after, path, diff.Unknown{})
		}
	}
	serviceType := manifest.Path{"spec", "type"}
	if valueAt(after, serviceType) == "LoadBalancer" && valueAt(live, serviceType) != "LoadBalancer" {
		fields.Put(after, ingressPath, diff.Unknown{})
	}
}

// allocatedFields lists the fields of a Service that the server allocates unless the manifest sets them.
func allocatedFields(service map[string]any) []manifest.Path {
	spec, _ := service["spec"].(map[string]any)
	var paths []manifest.Path
	if spec["type"] != "ExternalName" && spec["clusterIP"] != "None" {
		paths = append(paths, manifest.Path{"spec", "clusterIP"})
		if _, fromServer := spec["clusterIPs"]; fromServer {
			paths = append(paths, manifest.Path{"spec", "clusterIPs"})
		}
	}
	balanced := spec["type"] == "LoadBalancer"
	if balanced && spec["externalTrafficPolicy"] == "Local" {
		paths = append(paths, manifest.Path{"spec", "healthCheckNodePort"})
	}
	if spec["type"] == "NodePort" || balanced && spec["allocateLoadBalancerNodePorts"] != false {
		ports, _ := spec["ports"].([]any)
		for i := range ports {
			paths = append(paths, manifest.Path{"spec", "ports", i, "nodePort"})
		}
	}
	return paths
}

// clone copies a decoded object, with its unknown marks.
func clone(object map[string]any) map[string]any {
	var copyValue func(any) any
	copyValue = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(value))
			for key, child := range value {
				copied[key] = copyValue(child)
			}
			return copied
		case []any:
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = copyValue(item)
			}
			return copied
		}
		return value
	}
	return copyValue(object).(map[string]any)
}
