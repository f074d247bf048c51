package chart

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// reads asks the cluster each question once, so that all the renderings of a run see the same.
type reads struct {
	reader  kube.Reader
	answers parallel.Memo[[2]string, answer]
}

type answer struct {
	found []object.JSON
	err   error
}

func (r *reads) read(ctx context.Context, lookup installation.Lookup) answer {
	return r.answers.Get([2]string{lookup.Resource.Version, keyOf(lookup.ID())}, func() answer {
		found, err := lookup.Read(ctx, r.reader)
		return answer{found, err}
	})
}

// view is the cluster as one rendering sees it.
type view struct {
	release *Release
	past    func(id object.ID, live object.JSON) (object.JSON, bool)

	// asked has each question once, and lookups those of them that the cluster answered.
	asked, lookups []installation.Lookup
	forbidden      []string
	// live has the objects that the cluster returned, and shown those that the chart was given.
	live, shown map[object.ID]object.JSON
}

// lookup is the template function. As in Helm, an empty name asks for a list, and what is not there is an empty map.
func (v *view) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	r := v.release
	if r.cluster == nil {
		return map[string]any{}, nil
	}
	question := installation.Lookup{Resource: r.cluster.API.Find(apiVersion, kind), Namespace: namespace, Name: name}
	served := question.Resource != nil
	if !served {
		id := object.Ref{APIVersion: apiVersion, Kind: kind}.ID()
		question.Resource = &kube.Resource{Group: id.Group, Kind: kind, Namespaced: true}
	}
	if !question.Resource.Namespaced {
		question.Namespace = ""
	}
	isNew := !slices.ContainsFunc(v.asked, func(asked installation.Lookup) bool { return asked.ID() == question.ID() })
	if isNew {
		v.asked = append(v.asked, question)
	}
	found := map[object.ID]object.JSON{}
	if served {
		answer := r.reads.read(ctx, question)
		switch question.Seen = question.Fingerprint(answer.found); {
		case apierrors.IsForbidden(answer.err):
			v.forbidden = union(v.forbidden, []string{question.String()})
		case answer.err != nil:
			return nil, answer.err
		case isNew:
			v.lookups = append(v.lookups, question)
		}
		for _, live := range answer.found {
			found[object.ID{Group: question.Resource.Group, Kind: kind, Namespace: live.Namespace(), Name: live.Name()}] = live
		}
	}
	items := v.show(question, found)
	switch {
	case name == "" && (served || len(items) > 0):
		return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": items}, nil
	case len(items) == 0:
		return map[string]any{}, nil
	}
	return items[0].(map[string]any), nil
}

// show returns what the chart gets for the live objects that answer a question.
func (v *view) show(question installation.Lookup, found map[object.ID]object.JSON) []any {
	r := v.release
	if v.live == nil {
		v.live, v.shown = map[object.ID]object.JSON{}, map[object.ID]object.JSON{}
	}
	maps.Copy(v.live, found)
	if v.past != nil {
		// What the chart once saw of its own objects may be gone since.
		for _, id := range r.remembered.seenIDs() {
			if _, present := found[id]; !present && question.Covers(id) {
				found[id] = nil
			}
		}
		for id, live := range found {
			if then, replaced := v.past(id, live); replaced {
				found[id] = then
			}
		}
	}
	for _, o := range r.earlier {
		if id := r.placed(o, r.Installation.Namespace); question.Covers(id) && found[id] == nil && !isHook(o) {
			body := o.Map()
			ssa.Normalize(body, nil)
			if metadata, ok := body["metadata"].(map[string]any); ok && id.Namespace != "" {
				metadata["namespace"] = id.Namespace
			}
			found[id] = object.Encode(body)
		}
	}
	items := []any{}
	for _, id := range slices.SortedFunc(maps.Keys(found), compareIDs) {
		if found[id] != nil {
			v.shown[id], items = found[id], append(items, found[id].Map())
		}
	}
	return items
}

// missed reports whether one of the objects would have answered a question, had it been in the cluster already.
func (v *view) missed(objects []*manifest.Object) bool {
	return len(v.asked) > 0 && slices.ContainsFunc(objects, func(o *manifest.Object) bool {
		id := v.release.placed(o, v.release.Installation.Namespace)
		return v.shown[id] == nil && v.covers(id)
	})
}

func (v *view) covers(id object.ID) bool {
	return slices.ContainsFunc(v.asked, func(question installation.Lookup) bool { return question.Covers(id) })
}
