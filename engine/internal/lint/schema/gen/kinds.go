package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

type kind struct {
	goName, apiVersion, name        string
	namespaced                      bool
	introduced, deprecated, removed int
	replacement                     string
	firstSeen                       int
}

// mergeKinds lists every kind that a release has served. The newest word on a kind's life stands.
func mergeKinds(releases []*release) []*kind {
	byName := map[string]*kind{}
	for _, r := range releases {
		for goName, d := range r.types {
			if !isResource(d) {
				continue
			}
			k := byName[goName]
			if k == nil {
				k = &kind{goName: goName, apiVersion: r.apiVersions[d.pkg], name: d.name, firstSeen: r.minor}
				byName[goName] = k
			}
			k.update(r, d)
		}
		for goName, k := range byName {
			// Alpha versions vanish without notice.
			if r.types[goName] == nil && (k.removed == 0 || k.removed > r.minor) {
				k.removed = r.minor
			}
		}
	}
	kinds := slices.SortedFunc(maps.Values(byName), func(a, b *kind) int {
		return cmp.Or(cmp.Compare(a.apiVersion, b.apiVersion), cmp.Compare(a.name, b.name))
	})
	for _, k := range kinds {
		k.replacement = successor(k, kinds)
	}
	return kinds
}

// isResource leaves out the payloads of subresources and of webhooks, which have clients but no endpoint.
func isResource(d *declaration) bool {
	return d.markers.has("genclient") && !d.markers.has("genclient:noVerbs")
}

func (k *kind) update(r *release, d *declaration) {
	k.namespaced = !d.markers.has("genclient:nonNamespaced")
	k.introduced = r.lifecycle[k.goName+".APILifecycleIntroduced"]
	k.deprecated = r.lifecycle[k.goName+".APILifecycleDeprecated"]
	k.removed = r.lifecycle[k.goName+".APILifecycleRemoved"]
	if k.firstSeen > firstRead {
		k.introduced = k.firstSeen
	}
}

// successor is the most stable version that outlives k. The sources name one too, but often one that has since gone.
func successor(k *kind, kinds []*kind) string {
	if k.removed == 0 {
		return ""
	}
	group, bestVersion := splitAPIVersion(k.apiVersion)
	best := ""
	for _, other := range kinds {
		otherGroup, otherVersion := splitAPIVersion(other.apiVersion)
		related := other.name == k.name && (otherGroup == group || group == "extensions")
		outlives := other.removed == 0 || other.removed > k.removed
		if related && outlives && version.CompareKubeAwareVersionStrings(otherVersion, bestVersion) > 0 {
			best, bestVersion = other.apiVersion, otherVersion
		}
	}
	return best
}

func splitAPIVersion(apiVersion string) (group, version string) {
	i := strings.LastIndex(apiVersion, "/")
	return apiVersion[:max(i, 0)], apiVersion[i+1:]
}

func formatKinds(kinds []*kind) string {
	var b strings.Builder
	b.WriteString("# apiVersion kind scope introduced deprecated removed replacement\n")
	for _, k := range kinds {
		scope := "cluster"
		if k.namespaced {
			scope = "namespaced"
		}
		fmt.Fprintln(&b, k.apiVersion, k.name, scope, k.introduced, k.deprecated, k.removed, cmp.Or(k.replacement, "-"))
	}
	return b.String()
}
