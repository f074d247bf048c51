package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// The marks by which Helm, and charts, tell a release's objects.
const (
	releaseNameMark      = "meta.helm.sh/release-name"
	releaseNamespaceMark = "meta.helm.sh/release-namespace"
	managedByMark        = "app.kubernetes.io/managed-by"
)

// view is the cluster as one rendering sees it.
type view struct {
	target *target
	// instead has what lookup is to find in place of the live objects. It is nil for one that is not to be found.
	instead map[object.ID]object.JSON

	// asked has each question once, and lookups those of them that the cluster answered.
	asked, lookups []installation.Lookup
	// live has the objects that the cluster returned, and shown those that the chart was given.
	live, shown map[object.ID]object.JSON
	// results has what each call returned, by its arguments.
	results map[[4]string]object.JSON
}

func newView(t *target, instead map[object.ID]object.JSON) *view {
	return &view{
		target: t, instead: instead,
		live: map[object.ID]object.JSON{}, shown: map[object.ID]object.JSON{}, results: map[[4]string]object.JSON{},
	}
}

// lookup is the template function. As in Helm, an empty name asks for a list, and what is not there is an empty map.
func (v *view) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	call := [4]string{apiVersion, kind, namespace, name}
	if result, known := v.results[call]; known {
		return result.Map(), nil
	}
	question := installation.Lookup{Resource: v.target.cluster.API.Find(apiVersion, kind), Namespace: namespace, Name: name}
	served := question.Resource != nil
	if !served {
		question.Resource = &kube.Resource{Group: object.Ref{APIVersion: apiVersion, Kind: kind}.ID().Group, Kind: kind, Namespaced: true}
	}
	if !question.Resource.Namespaced {
		question.Namespace = ""
	}
	v.asked = append(v.asked, question)
	found := map[object.ID]object.JSON{}
	if served {
		if err := v.ask(ctx, question, found); err != nil {
			return nil, err
		}
	}
	items, result := v.show(question, found), object.JSON("{}")
	if name == "" && (served || len(items) > 0) {
		result = object.Encode(map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": object.NewArray(items)})
	} else if len(items) > 0 {
		result = items[0]
	}
	v.results[call] = result
	return result.Map(), nil
}

// ask adds the live objects that answer a question to found.
func (v *view) ask(ctx context.Context, question installation.Lookup, found map[object.ID]object.JSON) error {
	t, wanted := v.target, question.ID()
	if fields.IsSecret(wanted) {
		namespace := cmp.Or(wanted.Namespace, "*")
		if err := t.access.Check(namespace, cmp.Or(wanted.Name, "*")); err != nil {
			return err
		}
		question.Foreign = t.access.Foreign(namespace)
	}
	installed := t.installedAs(wanted)
	question.Namespace, question.Name = installed.Namespace, installed.Name
	answer := t.read(ctx, question)
	if answer.err != nil {
		return fmt.Errorf("it looks up %s: %w", question, answer.err)
	}
	question.Seen = question.Fingerprint(answer.found)
	v.lookups = append(v.lookups, question)
	for _, live := range answer.found {
		id := wanted
		if id == installed {
			id.Namespace, id.Name = live.Namespace(), live.Name()
		}
		v.live[id], found[id] = live, withHelmMarks(t, id, live)
	}
	return nil
}

// withHelmMarks gives one of the release's own objects the marks that it would have under Helm.
func withHelmMarks(t *target, id object.ID, live object.JSON) object.JSON {
	isEarlier := func(o *manifest.Object) bool { return t.identifyIn(o, t.installation.Namespace) == id }
	own := (t.isMember(live) || isUnclaimed(live)) && !slices.ContainsFunc(t.earlier, isEarlier)
	if m := t.stored.memory; m != nil && m.Objects != nil {
		// An object that was kept when it left the installation has no label any more.
		own = (t.isMember(live) || live.Label(installation.PartOfLabel) == "") && slices.Contains(m.Objects, fields.Key(id))
	}
	if !own || live.Annotation(releaseNameMark) != "" {
		return live
	}
	return live.Merge(object.Encode(map[string]any{"metadata": map[string]any{
		"labels":      map[string]any{managedByMark: "Helm"},
		"annotations": map[string]any{releaseNameMark: t.name, releaseNamespaceMark: t.namespace},
	}}))
}

// show returns what the chart gets for the live objects that answer a question.
func (v *view) show(question installation.Lookup, found map[object.ID]object.JSON) (items []object.JSON) {
	for id, body := range v.instead {
		if question.Covers(id) {
			found[id] = body
		}
	}
	for _, o := range v.target.earlier {
		if id := v.target.identifyIn(o, v.target.installation.Namespace); question.Covers(id) && found[id] == nil && !render.IsHook(o) {
			body := o.Map()
			ssa.Normalize(body, nil)
			if metadata, ok := body["metadata"].(map[string]any); ok && id.Namespace != "" {
				metadata["namespace"] = id.Namespace
			}
			found[id] = object.Encode(body)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(found), func(a, b object.ID) int { return strings.Compare(fields.Key(a), fields.Key(b)) }) {
		if found[id] != nil {
			v.shown[id], items = found[id], append(items, found[id])
		}
	}
	return items
}

func (v *view) covers(id object.ID) bool {
	return slices.ContainsFunc(v.asked, func(question installation.Lookup) bool { return question.Covers(id) })
}
