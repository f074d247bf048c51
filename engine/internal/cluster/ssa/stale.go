package ssa

import (
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// staleFields returns the live fields that were filled in to suit a value that the body changes. kx does not own them, so
// an apply alone would leave them, and they would block the change or undo it.
func (h *Handover) staleFields() []fieldpath.Path {
	apiVersion, _ := h.live["apiVersion"].(string)
	kind, _ := h.live["kind"].(string)
	group := kinds.Group(apiVersion)
	stale := h.ruledOut(kind + "." + group)
	if kind == "NetworkPolicy" && group == "networking.k8s.io" {
		stale = h.stalePolicyTypes()
	}
	if secret.IsSecret(h.live) {
		stale = h.staleSecretKeys()
	}
	if steps := kinds.PodSpecPath(group, kind); steps != nil && kinds.BuiltinGroup(group) {
		var pod fieldpath.Path
		for _, step := range steps {
			pod = append(pod, step)
		}
		stale = append(stale, h.staleAccount(pod)...)
		// A pod's own policy cannot change.
		if kind != "Pod" {
			stale = append(stale, h.stalePullPolicies(pod)...)
		}
	}
	return stale
}

// staleMarks finds the marks of the tool that kx adopts an object from. One that stayed would look like a later takeover.
func (h *Handover) staleMarks() []fieldpath.Path {
	if !h.adopting {
		return nil
	}
	return slices.DeleteFunc(ownership.Marks(h.encoded), func(path fieldpath.Path) bool {
		return valueIn(h.Body, h.live, path) != nil && len(h.managersOf(path)) == 0
	})
}

func below(path fieldpath.Path, steps ...any) fieldpath.Path { return slices.Concat(path, steps) }

// unions are the fields of a spec in which one choice rules out a sibling.
var unions = map[string]struct{ parent, discriminator, choice, sibling string }{
	"Deployment.apps":  {"strategy", "type", "Recreate", "rollingUpdate"},
	"StatefulSet.apps": {"updateStrategy", "type", "OnDelete", "rollingUpdate"},
	"DaemonSet.apps":   {"updateStrategy", "type", "OnDelete", "rollingUpdate"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"conversion", "strategy", "None", "webhook"},
}

func (h *Handover) ruledOut(kind string) []fieldpath.Path {
	u, isUnion := unions[kind]
	current, wanted := child(h.live, "spec", u.parent), child(h.Body, "spec", u.parent)
	if !isUnion || current[u.sibling] == nil || current[u.discriminator] == u.choice || wanted[u.sibling] != nil {
		return nil
	}
	// A CRD that says nothing of conversion has none.
	implied := u.parent == "conversion" && wanted == nil && h.willOwn(fieldpath.Path{"spec", u.parent})
	if implied || wanted[u.discriminator] == u.choice {
		return []fieldpath.Path{{"spec", u.parent, u.sibling}}
	}
	return nil
}

// staleAccount deals with a pod's two names for its ServiceAccount, each of which the server fills in from the other.
func (h *Handover) staleAccount(pod fieldpath.Path) (stale []fieldpath.Path) {
	name, alias := below(pod, "serviceAccountName"), below(pod, "serviceAccount")
	current, _ := fieldpath.Get(h.live, name)
	newName, sendsName := fieldpath.Get(h.Body, name)
	newAlias, sendsAlias := fieldpath.Get(h.Body, alias)
	switch {
	case current == nil || sendsName && newName != "" || sendsAlias && newAlias == current:
	case sendsName && !sendsAlias, !sendsAlias && h.willOwn(name):
		stale = append(stale, alias)
	case !sendsName && (sendsAlias || h.willOwn(alias)):
		stale = append(stale, name)
	}
	if len(h.managersOf(name)) > 0 {
		// Someone else chose the account, which makes it a conflict or theirs to keep.
		return nil
	}
	return stale
}

// stalePullPolicies finds the default policies that were chosen for another sort of tag than the new image has.
func (h *Handover) stalePullPolicies(pod fieldpath.Path) (stale []fieldpath.Path) {
	for _, list := range []string{"initContainers", "containers"} {
		current, _ := fieldpath.Get(h.live, below(pod, list))
		wanted, _ := fieldpath.Get(h.Body, below(pod, list))
		containers, _ := current.([]any)
		newer, _ := wanted.([]any)
		for i, j := range fieldpath.Pair(containers, newer) {
			if j < 0 {
				continue
			}
			before, after, policy := child(containers[i]), child(newer[j]), below(pod, list, i, "imagePullPolicy")
			if after["imagePullPolicy"] == nil && after["image"] != nil && before["imagePullPolicy"] == defaultPullPolicy(before) &&
				defaultPullPolicy(before) != defaultPullPolicy(after) && len(h.managersOf(policy)) == 0 {
				stale = append(stale, policy)
			}
		}
	}
	return stale
}

func defaultPullPolicy(container map[string]any) string {
	image, _ := container["image"].(string)
	name, _, pinned := strings.Cut(image, "@")
	if _, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":"); tag == "latest" || !tagged && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

// staleSecretKeys finds the keys that a predecessor applied as stringData, and that the body lacks. The server stores such a
// key under data, where nobody owns it.
func (h *Handover) staleSecretKeys() (stale []fieldpath.Path) {
	inherited, wanted := h.inherited(), child(h.Body, "data")
	for _, key := range slices.Sorted(maps.Keys(child(h.live, "data"))) {
		path := fieldpath.Path{"data", key}
		if inherited.Has(nil, fieldpath.Path{"stringData", key}) && wanted[key] == nil && len(h.managersOf(path)) == 0 {
			stale = append(stale, path)
		}
	}
	return stale
}

// stalePolicyTypes finds the default policyTypes of a NetworkPolicy that gains or loses its egress rules. Left as it is, that
// would ignore the new rules, or deny all egress.
func (h *Handover) stalePolicyTypes() []fieldpath.Path {
	wanted, path := child(h.Body, "spec"), fieldpath.Path{"spec", "policyTypes"}
	types, _ := child(h.live, "spec")["policyTypes"].([]any)
	if wanted["policyTypes"] != nil || slices.Contains(types, any("Egress")) != diff.IsBlank(wanted["egress"]) || len(h.managersOf(path)) > 0 {
		return nil
	}
	return []fieldpath.Path{path}
}

// serviceFamilies returns a Service to one IP family where the body asks for no more. The server keeps the earlier policy,
// even one that it chose itself for a headless Service without a selector.
func (h *Handover) serviceFamilies() map[string]any {
	current, wanted := child(h.live, "spec"), child(h.Body, "spec")
	families, _ := current["ipFamilies"].([]any)
	if !isService(h.live) || len(families) == 0 || current["ipFamilyPolicy"] == "SingleStack" || wanted["type"] == "ExternalName" ||
		wanted["ipFamilyPolicy"] != nil || wanted["ipFamilies"] != nil || wanted["clusterIPs"] != nil {
		return nil
	}
	policy := fieldpath.Path{"spec", "ipFamilyPolicy"}
	dualByDefault := func(spec map[string]any) bool { return spec["clusterIP"] == "None" && diff.IsBlank(spec["selector"]) }
	if dualByDefault(wanted) || !h.willOwn(policy) && (!dualByDefault(current) || diff.IsBlank(wanted["selector"])) || len(h.managersOf(policy)) > 0 {
		return nil
	}
	presets := map[string]any{"ipFamilyPolicy": "SingleStack", "ipFamilies": families[:1]}
	if addresses, _ := current["clusterIPs"].([]any); len(addresses) > 1 {
		presets["clusterIPs"] = addresses[:1]
	}
	return presets
}

// emptiesCollection reports a body that leaves a map or list of a custom resource empty. An apply turns that into null, which
// the schema then refuses.
func (h *Handover) emptiesCollection() (empties bool) {
	if apiVersion, _ := h.live["apiVersion"].(string); kinds.BuiltinGroup(kinds.Group(apiVersion)) {
		return false
	}
	diff.Unmet(h.live, h.Body, func(field, other diff.Side) {
		if other.Present || len(field.Path) < 2 || field.Path[0] == "metadata" || empties {
			return
		}
		parent := valueIn(h.Body, h.live, field.Path[:len(field.Path)-1])
		members, _ := parent.(map[string]any)
		items, _ := parent.([]any)
		empties = len(members)+len(items) == 0 && h.willOwn(field.Path)
	})
	return empties
}

// unownedEmptyLists finds the empty lists of a custom resource that the body lacks. The server records no owner for an
// empty list with keyed items, so it would outlive the manifest that set it.
func (h *Handover) unownedEmptyLists() (paths []fieldpath.Path) {
	if apiVersion, _ := h.live["apiVersion"].(string); kinds.BuiltinGroup(kinds.Group(apiVersion)) {
		return nil
	}
	diff.Unmet(h.live, h.Body, func(field, other diff.Side) {
		_, isField := field.Path[len(field.Path)-1].(string)
		if other.Present || !isField || field.Path[0] == "metadata" || field.Path[0] == "status" || !holdsOnlyEmptyLists(field.Value) {
			return
		}
		if !h.entries.Fields().Covers(h.live, field.Path) {
			paths = append(paths, field.Path)
		}
	})
	return paths
}

func holdsOnlyEmptyLists(value any) bool {
	if items, isList := value.([]any); isList {
		return len(items) == 0
	}
	members, _ := value.(map[string]any)
	for _, member := range members {
		if !holdsOnlyEmptyLists(member) {
			return false
		}
	}
	return len(members) > 0
}
