package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// checkLifecycle reports whether the target version serves the object's API.
func (n *node) checkLifecycle(life kinds.Life) bool {
	ref, field := n.obj.Ref(), n.at("apiVersion")
	api := ref.APIVersion + " " + ref.Kind
	switch {
	case n.minor < life.Introduced:
		field.errorf(UnknownKind, "%s came with Kubernetes 1.%d, and the target is 1.%d; %s", api, life.Introduced, n.minor, n.alternative(life))
		return false
	case !life.ServedAt(n.minor):
		field.errorf(ruleRemoved, "%s was removed in Kubernetes 1.%d; %s", api, life.Removed, n.alternative(life))
		return false
	case life.Deprecated != 0 && life.Deprecated <= n.minor:
		removal := ""
		if life.Removed != 0 {
			removal = fmt.Sprintf(" and goes in 1.%d", life.Removed)
		}
		field.warnf(ruleDeprecated, "%s is deprecated since Kubernetes 1.%d%s; %s", api, life.Deprecated, removal, n.alternative(life))
	case kinds.Kind{APIVersion: ref.APIVersion, Life: life}.OffByDefault():
		field.warnf(rulePrerelease, "a cluster serves %s only where it is turned on; check the server's --runtime-config", api)
	}
	return true
}

// alternative says what to write instead of the object's API.
func (n *node) alternative(life kinds.Life) string {
	switch n.id.Kind {
	case "PodSecurityPolicy":
		return "use Pod Security Admission's namespace labels, and leave the object out with Input.Transforms drop,select.kind=PodSecurityPolicy"
	case "Endpoints":
		return "use discovery.k8s.io/v1 EndpointSlice"
	}
	if served := n.servedAs(n.id.Kind); served != "" && served != n.obj.Ref().APIVersion {
		return "use " + served
	}
	switch {
	case n.minor < life.Introduced:
		return "upgrade, or leave the object out"
	case life.Replacement != "":
		return "move to " + life.Replacement + " once the cluster has it"
	}
	return "it has no successor, so leave the object out"
}

// servedAs returns the most stable apiVersion that serves a built-in kind, by preference in the object's own group.
func (n *node) servedAs(kind string) string {
	served := slices.DeleteFunc(kinds.All(), func(k kinds.Kind) bool { return k.Name != kind || !k.ServedAt(n.minor) })
	if len(served) == 0 {
		return ""
	}
	own := func(k kinds.Kind) int {
		if kinds.Group(k.APIVersion) == n.id.Group {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(served, func(a, b kinds.Kind) int {
		return cmp.Or(own(a)-own(b), version.CompareKubeAwareVersionStrings(versionOf(a.APIVersion), versionOf(b.APIVersion)))
	}).APIVersion
}

func versionOf(apiVersion string) string { return apiVersion[strings.LastIndex(apiVersion, "/")+1:] }

// checkUnknownKind reports whether it could give a verdict: no CRD can supply a kind in one of Kubernetes' own groups,
// or in a group without a dot.
func (n *node) checkUnknownKind() bool {
	ref := n.obj.Ref()
	if !kinds.BuiltinGroup(n.id.Group) && strings.Contains(n.id.Group, ".") {
		advice := "add its CRD to the input, or name it with LintOptions.CRDs"
		if guess := n.guessCustomKind(); guess != "" {
			advice = "did you mean " + guess + "? If not, " + advice
		}
		n.at("kind").warnf(NotChecked, "%s", NoSchema(ref, advice))
		return false
	}
	field, advice := n.at("kind"), "check apiVersion and kind"
	if kind, ok := nearest.Match(ref.Kind, builtinNames()); ok && n.servedAs(kind) != "" {
		advice = fmt.Sprintf("did you mean %s %s?", n.servedAs(kind), kind)
		if kind == ref.Kind {
			field = n.at("apiVersion")
		}
	}
	field.add(manifest.Error, UnknownKind, "Kubernetes 1.%d has no %s in %s; %s", n.minor, ref.Kind, ref.APIVersion, advice)
	return true
}

// NoSchema words the warning for an object that could not be checked.
func NoSchema(ref object.Ref, advice string) string {
	return fmt.Sprintf("not checked: there is no schema for %s %s; %s", ref.APIVersion, ref.Kind, advice)
}

func builtinNames() []string {
	var names []string
	for _, k := range kinds.All() {
		names = append(names, k.Name)
	}
	return names
}

// guessCustomKind finds a known kind that the object's is a near miss of. That is only a hint, since real kinds can be
// as close as TCPRoute and TLSRoute, and the cluster may have both.
func (n *node) guessCustomKind() string {
	var sameGroup, sameKind []string
	n.mu.RLock()
	for known := range n.definitions {
		if known.group == n.id.Group {
			sameGroup = append(sameGroup, known.kind)
		} else if known.kind == n.id.Kind {
			sameKind = append(sameKind, known.group)
		}
	}
	n.mu.RUnlock()
	if served := n.servedAs(n.id.Kind); served != "" {
		sameKind = append(sameKind, kinds.Group(served))
	}
	if kind, ok := nearest.Match(n.id.Kind, sameGroup); ok {
		return kind
	}
	if group, ok := nearest.Match(n.id.Group, sameKind); ok {
		return "the group " + group
	}
	return ""
}
