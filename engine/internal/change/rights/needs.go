// Package rights works out which rights a finished plan needs. It asks the server whether the user has them, and writes
// them as roles.
package rights

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Right is one sort of request. As in RBAC, an empty Namespace means the whole cluster, and an empty Name every object.
type Right struct {
	Namespace, Group, Resource, Name, Verb string
	// URL takes the place of Group, Resource and Name for a path that is no resource, such as /metrics.
	URL string
}

func compareRights(a, b Right) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.URL, b.URL), cmp.Compare(a.Group, b.Group),
		cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Name, b.Name))
}

func distinct(rights []Right) []Right {
	return slices.Compact(slices.SortedFunc(slices.Values(rights), compareRights))
}

func on(target kube.Target, verbs ...string) (rights []Right) {
	for _, verb := range verbs {
		right := Right{Group: target.Resource.Group, Resource: target.Resource.Plural, Name: target.Name, Verb: verb}
		if target.Resource.Namespaced {
			right.Namespace = target.Namespace
		}
		rights = append(rights, right)
	}
	return rights
}

// targetOf addresses a step's object. For a kind that no CRD defines yet, it takes the usual plural.
func targetOf(p *plan.Plan, step *plan.Step) kube.Target {
	target := step.Target()
	if target.Resource == nil {
		guessed, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: step.Group, Kind: step.Ref.Kind})
		target.Resource = &kube.Resource{Group: step.Group, Kind: step.Ref.Kind, Plural: guessed.Resource, Namespaced: true}
		target.Namespace = cmp.Or(target.Namespace, p.Installation.Namespace)
	}
	return target
}

func exists(step *plan.Step) bool { return step.Live != nil || step.Seen != "" }

// toWrite returns the rights that applying a step takes.
func toWrite(p *plan.Plan, step *plan.Step) []Right {
	if !step.Writes() {
		return nil
	}
	// An apply is a patch, and the server asks for create as well if that makes the object. Without list and watch, kx
	// waits by polling.
	target := targetOf(p, step)
	var rights []Right
	switch {
	case step.Action == plan.Delete:
		rights = on(target, "get", "delete")
	case step.Action == plan.Replace:
		// The successor is checked by a plain create, which RBAC cannot limit to a name.
		rights = append(on(target, "get", "patch", "delete"), on(target.Collection(), "create")...)
	case step.Action == plan.Create, step.Action == plan.Deferred && !exists(step) && !step.Unreadable:
		rights = on(target, "get", "patch", "create")
	default:
		rights = on(target, "get", "patch")
	}
	if hook := step.Options.Hook; step.IsHook && hook != nil && hook.DeleteAfter(true) {
		rights = append(rights, on(target, "delete")...)
	}
	return rights
}

// toRecord returns the rights that the inventory, the revisions and the lease take. Their first write is a plain create,
// and the parts of a revision have random names, so none of these can be limited to a name.
func toRecord(p *plan.Plan) []Right {
	if !p.Named() || !p.Writes() {
		return nil
	}
	secrets := kube.Target{Resource: kube.Secrets, Namespace: p.Installation.Namespace}
	rights := on(kube.Target{Resource: kube.Leases, Namespace: p.Installation.Namespace}, "get", "create", "update", "delete")
	if p.EndsInstallation() {
		return append(rights, on(secrets, "get", "list", "update", "delete")...)
	}
	rights = append(rights, on(secrets, "get", "update")...)
	if p.InventoryVersion == "" || keepsHistory(p) {
		rights = append(rights, on(secrets, "create")...)
	}
	return rights
}

func keepsHistory(p *plan.Plan) bool {
	return p.Named() && !p.EndsInstallation() && p.Changes() && (p.Draft == nil || p.Draft.Layout.Keep > 0)
}

// largeInventory is a number of members that is sure to fit into one Secret.
const largeInventory = 4000

// toKeepHouse returns the rights for the records that a run tidies, or stores beside the inventory. Without most of them it
// goes on, but leaves old revisions behind or stores one that is not whole.
func toKeepHouse(p *plan.Plan) (rights []Right) {
	if !p.Named() || !p.Writes() {
		return nil
	}
	secretsIn := func(namespace string, verbs ...string) {
		rights = append(rights, on(kube.Target{Resource: kube.Secrets, Namespace: namespace}, verbs...)...)
	}
	if p.Inventory != nil && p.Draft != nil && len(p.Inventory.Revisions) >= max(p.Draft.Layout.Keep, 1) {
		secretsIn(p.Installation.Namespace, "list", "delete")
	}
	if len(p.Steps)+len(p.Retained) > largeInventory {
		secretsIn(p.Installation.Namespace, "create", "patch", "list", "delete")
	}
	for _, step := range p.Steps {
		// A revision keeps a Secret's values in that Secret's namespace.
		if keepsHistory(p) && step.Role == plan.RoleObject && step.IsSecret() && step.Writes() {
			secretsIn(step.Ref.Namespace, "create")
		}
	}
	for _, chart := range p.Charts {
		if chart.Memory != nil && len(chart.Namespaces) > 0 {
			secretsIn(chart.Namespaces[0], "get", "create", "update")
		}
	}
	return rights
}

// toPlan returns the rights that making the plan again takes, as an apply from the same input does.
func toPlan(p *plan.Plan) (rights []Right) {
	if p.Named() {
		rights = on(kube.Target{Resource: kube.Secrets, Namespace: p.Installation.Namespace}, "get")
	}
	recorded := map[object.ID]installation.Entry{}
	if p.Inventory != nil {
		for _, entry := range p.Inventory.Entries {
			recorded[entry.Ref().ID()] = entry
		}
	}
	for _, step := range p.Steps {
		if step.Role == plan.RoleGate {
			continue
		}
		target, before := targetOf(p, step), recorded[step.ID()]
		rights = append(rights, on(target, "get")...)
		// An object that the inventory does not vouch for gets a dry run, even if that finds no change.
		vouched := p.Named() && !p.Options.NoFastPath && before.UID == step.Entry.UID && before.Digest == step.Entry.Digest && before.Owned == step.Entry.Owned
		if step.Role == plan.RoleObject && exists(step) && !step.Dormant && !vouched {
			rights = append(rights, on(target, "patch")...)
		}
		if step.Autoscaled {
			rights = append(rights, on(kube.Target{Resource: kube.Autoscalers, Namespace: target.Namespace}, "list")...)
		}
		rights = append(rights, toInspect(step)...)
	}
	for _, chart := range p.Charts {
		for _, lookup := range chart.Lookups {
			verb := "get"
			if lookup.Name == "" {
				verb = "list"
			}
			rights = append(rights, on(kube.Target{Resource: lookup.Resource, Namespace: lookup.Namespace, Name: lookup.Name}, verb)...)
		}
	}
	return rights
}

// toInspect returns the rights to see what deleting a Namespace or a CRD takes along, or what a change to a CRD strips.
func toInspect(step *plan.Step) (rights []Right) {
	deletes := step.Action == plan.Delete || step.Action == plan.Replace
	changesVersions := slices.ContainsFunc(step.Diff, func(field diff.Field) bool { return fieldpath.Within(field.Path, "spec.versions") })
	switch {
	case step.IsNamespace() && deletes:
		return []Right{{Namespace: step.Ref.Name, Group: "*", Resource: "*", Verb: "list"}}
	case step.IsDefinition() && (deletes || changesVersions):
		for _, resource := range kube.Defined(step.Live) {
			rights = append(rights, on(kube.Target{Resource: resource}, "list")...)
		}
	}
	return rights
}
