// Package obstacle recognises when one object stands in another's way: it holds a value that only one may have, uses up a
// quota, or sets the rule by which the other is refused. It looks only at objects and errors, and sends no request.
package obstacle

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Shortage is by how much an object exceeds a quota, for each of the quota's resources.
type Shortage map[string]resource.Quantity

// ShortageOf returns the shortage for which the server refused an object. It is nil for any other error.
func ShortageOf(err error) Shortage { return refusal.Excess(err) }

// Relieve takes off what deleting a live object of the quota's namespace frees, and reports whether that helps at all.
func (s Shortage) Relieve(kind *kube.Resource, live object.JSON) (helps bool) {
	for name, missing := range s {
		if freed := usage(name, kind, live); missing.Sign() > 0 && freed.Sign() > 0 {
			missing.Sub(freed)
			s[name], helps = missing, true
		}
	}
	return helps
}

// Met reports whether nothing is missing any more.
func (s Shortage) Met() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(s)), func(missing resource.Quantity) bool { return missing.Sign() > 0 })
}

// usage returns how much of a quota's resource an object takes at the least.
func usage(name string, kind *kube.Resource, live object.JSON) (total resource.Quantity) {
	sum := func(values ...gjson.Result) {
		for _, value := range values {
			amount, _ := resource.ParseQuantity(value.String()) // none counts as zero
			total.Add(amount)
		}
	}
	if class, rest, ofClass := strings.Cut(name, ".storageclass.storage.k8s.io/"); ofClass && class == live.Query("spec.storageClassName").Str {
		name = rest
	}
	plural := strings.TrimSuffix(kind.Plural+"."+kind.Group, ".")
	finished := slices.Contains([]string{"Succeeded", "Failed"}, live.Query("status.phase").Str)
	switch {
	case name == "count/"+plural, name == plural && !finished,
		name == "services.loadbalancers" && plural == "services" && live.Query("spec.type").Str == "LoadBalancer":
		total.Set(1)
	case name == "services.nodeports" && plural == "services":
		total.Set(int64(len(live.Query("spec.ports.#.nodePort").Array())))
	case name == "requests.storage" && plural == "persistentvolumeclaims":
		sum(live.Query("spec.resources.requests.storage"))
	case plural == "pods" && !finished:
		bound, what := "requests", strings.TrimPrefix(name, "requests.")
		if limited, isLimit := strings.CutPrefix(name, "limits."); isLimit {
			bound, what = "limits", limited
		}
		sum(live.Query("spec.containers.#.resources." + bound + "." + gjson.Escape(what)).Array()...)
	}
	return total
}

// kindOf gives an object's kind as in "Deployment.apps", or as in "Service" for the core group.
func kindOf(obj object.JSON) string {
	return strings.TrimSuffix(obj.Query("kind").Str+"."+kinds.Group(obj.Query("apiVersion").Str), ".")
}
