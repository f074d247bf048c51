package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

// builtinAPI stands for a new cluster of the newest version. Its resources have no plural, and are never addressed.
func builtinAPI() *kube.API {
	var resources []*kube.Resource
	for _, kind := range kinds.All() {
		if kind.Removed == 0 {
			group, version := kinds.Split(kind.APIVersion)
			namespaced, _ := kinds.Namespaced(group, kind.Name)
			resources = append(resources, &kube.Resource{Group: group, Version: version, Kind: kind.Name, Namespaced: namespaced})
		}
	}
	return kube.NewAPI(resources, nil)
}

// resolveKinds finds each object's resource: by its CRD in the input, which is what will be served, or by discovery.
func (s *selection) resolveKinds() {
	var defined []*kube.Resource
	for _, it := range s.items {
		if it.Role == plan.RoleObject && it.IsDefinition() {
			resources := kube.Defined(it.node.Object.JSON())
			defined = append(defined, resources...)
			s.bodies.Define(resources, it.node.Object.JSON())
		}
	}
	incoming := kube.NewAPI(defined, nil)
	known := kube.NewAPI(slices.Concat(defined, s.API.Resources), s.API.Failed)
	warned := map[string]bool{}
	for _, it := range s.items {
		switch {
		case it.Role == plan.RoleExternal:
			it.resolveExternal(known)
		case it.Role != plan.RoleObject:
		case it.node.Definition != nil:
			it.Resource = incoming.Find(it.Ref.APIVersion, it.Ref.Kind)
			if it.Resource == nil {
				it.fail("unknown-kind", fieldpath.Path{"apiVersion"}, "its CRD at %s does not serve %s; it serves %s",
					it.node.Definition.Object.Position(), it.Ref.APIVersion, servedVersions(incoming, it))
			}
		default:
			it.Resource = s.API.Find(it.Ref.APIVersion, it.Ref.Kind)
			if it.Resource == nil {
				s.deferKind(it, known, warned)
			}
		}
	}
}

func (it *item) resolveExternal(api *kube.API) {
	it.Resource = api.Preferred(it.Group, it.Ref.Kind)
	if it.Resource != nil {
		it.Ref.APIVersion = it.Resource.APIVersion()
	}
}

func servedVersions(api *kube.API, it *item) string {
	var versions []string
	for _, resource := range api.Versions(it.Group, it.Ref.Kind) {
		versions = append(versions, resource.APIVersion())
	}
	if len(versions) == 0 {
		return "none"
	}
	return strings.Join(versions, ", ")
}

// deferKind handles a kind that is neither served nor defined: it is deferred if something in the run may provide it
// and it does not look like a slip.
func (s *selection) deferKind(it *item, known *kube.API, warned map[string]bool) {
	kind := it.Ref.Kind + " in " + it.Ref.APIVersion
	providers := it.node.Providers
	named := len(providers) > 0 && providers[0].Named
	if problem, field := misspelt(it, known); problem != "" && !named {
		it.fail("unknown-kind", fieldpath.Path{field}, "%s", problem)
		return
	}
	var declared []string
	for _, edge := range it.node.After {
		if edge.Declared && mayInstall(edge.To) {
			declared = append(declared, edge.To.String())
		}
	}
	switch {
	case named:
		it.because("waits for %s, which %s provides", kind, providerNames(providers))
	case len(declared) > 0:
		it.because("waits for %s, after %s", kind, phrase.Some(declared))
	case len(providers) > 0:
		it.because("waits for %s, which %s may install", kind, providerNames(providers))
		if !warned[it.Group] {
			warned[it.Group] = true
			it.warn("inferred-provider", "the cluster does not serve %s; kx expects it from %s, whose ServiceAccount may create "+
				"CRDs (to say so, annotate that with kx/provides: %s)", kind, providerNames(providers), it.Group)
		}
	case known.GroupFailed(it.Group):
		it.fail("unknown-kind", fieldpath.Path{"apiVersion"}, "discovery of %s failed, so kx cannot tell whether %s is served; "+
			"check `kubectl get apiservices`", it.Ref.APIVersion, it.Ref.Kind)
	default:
		it.fail("unknown-kind", fieldpath.Path{"kind"}, "unknown kind %s: the cluster does not serve it, and nothing in the input "+
			"defines or provides it; add its CRD, or annotate the operator that installs it with kx/provides: %s", kind, it.Group)
	}
}

// mayInstall reports whether a declared dependency can be what brings a kind. The order among a chart's hooks says
// nothing of that.
func mayInstall(node *graph.Node) bool {
	return node.Gate == "" || strings.HasPrefix(node.Gate, "source ")
}

func providerNames(providers []graph.Provider) string {
	names := make([]string, len(providers))
	for i, provider := range providers {
		names[i] = provider.Node.String()
	}
	return phrase.Some(names)
}

// misspelt explains a kind that no operator will bring, and names the field at fault.
func misspelt(it *item, known *kube.API) (problem, field string) {
	apiVersion, kind := it.Ref.APIVersion, it.Ref.Kind
	if slices.Contains(known.Failed, apiVersion) {
		return "", ""
	}
	if life, builtin := kinds.Lifecycle(apiVersion, kind); builtin {
		switch {
		case life.Replacement != "" && known.Find(life.Replacement, kind) != nil:
			return fmt.Sprintf("the cluster does not serve %s in %s; use %s", kind, apiVersion, life.Replacement), "apiVersion"
		case life.Removed != 0 && len(known.Versions(it.Group, kind)) == 0:
			return fmt.Sprintf("the cluster does not serve %s in %s, which Kubernetes 1.%d removed; leave it out with "+
				"the step drop,select.kind=%s", kind, apiVersion, life.Removed, kind), "kind"
		}
	}
	if len(known.Versions(it.Group, kind)) > 0 {
		return fmt.Sprintf("the cluster does not serve %s in %s; it serves %s", kind, apiVersion, servedVersions(known, it)), "apiVersion"
	}

	var groups, siblings, elsewhere []string
	for _, resource := range known.Resources {
		groups = append(groups, resource.Group)
		if resource.Group == it.Group {
			siblings = append(siblings, resource.Kind)
		} else if resource.Kind == kind {
			elsewhere = append(elsewhere, resource.APIVersion())
		}
	}
	unknown := fmt.Sprintf("unknown kind %s in %s", kind, apiVersion)
	// A CRD's group always has a dot.
	closed := kinds.BuiltinGroup(it.Group) || !strings.Contains(it.Group, ".")
	if closed && len(elsewhere) > 0 {
		return fmt.Sprintf("%s; did you mean apiVersion %s?", unknown, elsewhere[0]), "apiVersion"
	}
	const unless = " (if an operator does install it, annotate that with kx/provides)"
	if match, near := nearest.Match(kind, siblings); near && match != kind {
		return fmt.Sprintf("%s; did you mean %s?", unknown, match), "kind"
	}
	if match, near := nearest.Group(it.Group, groups); near && match != it.Group && !known.GroupFailed(it.Group) {
		return fmt.Sprintf("%s; did you mean the group %s?%s", unknown, match, unless), "apiVersion"
	}
	if closed {
		return unknown + ": that group is Kubernetes' own, and this cluster does not serve the kind", "kind"
	}
	return "", ""
}
