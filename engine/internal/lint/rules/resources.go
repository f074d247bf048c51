package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/internal/nearest"
)

func resourceRules() ruleTable {
	return ruleTable{
		"v1.ResourceRequirements": {whole: requirements},
		"v1.ResourceClaim":        {"request": dnsLabel},
		"node.k8s.io/v1.Overhead": {"podFixed": overhead},
	}
}

func isHugePages(name string) bool { return strings.HasPrefix(name, "hugepages-") }

func isExtended(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
}

func canOvercommit(name string) bool { return !isExtended(name) && !isHugePages(name) }

// compareQuantities takes a missing or malformed quantity for equal to any other.
func compareQuantities(a, b *node) int {
	first, ok := a.quantity()
	if second, alsoOK := b.quantity(); ok && alsoOK {
		return first.Cmp(second)
	}
	return 0
}

// ascending checks that each of the quantities that are set is at most the next.
func ascending(quantities ...*node) {
	quantities = slices.DeleteFunc(quantities, func(n *node) bool { return !n.set() })
	for i := 1; i < len(quantities); i++ {
		if low, high := quantities[i-1], quantities[i]; compareQuantities(low, high) > 0 {
			low.errorf(ruleRange, "%s is above %s (%s); lower it, or raise that", low, high.path(), high)
		}
	}
}

func wholeQuantity(n *node) {
	if quantity, ok := n.quantity(); ok && quantity.MilliValue()%1000 != 0 {
		n.errorf(ruleQuantity, "%s cannot be shared; use a whole number", n.key)
	}
}

func requirements(resources *node) {
	// Before 1.29, claims shared this type with containers.
	if resources.parent.key == "spec" && resources.minor < 29 {
		return
	}
	limits, requests := resources.at("limits"), resources.at("requests")
	for name, value := range limits.fields() {
		containerResource(limits.child(name, value))
	}
	for name, value := range requests.fields() {
		request, limit := requests.child(name, value), limits.at(name)
		containerResource(request)
		switch order := compareQuantities(request, limit); {
		case !canOvercommit(name) && (!limit.set() || order != 0):
			request.errorf(ruleConflict, "%s cannot be overcommitted; give it a limit equal to the request", name)
		case order > 0:
			request.errorf(ruleRange, "the request %s is above the limit %s; lower it, or raise the limit", request, limit)
		}
	}
	hugePagesNeedMemory(limits, requests)
}

func overhead(n *node) {
	for _, entry := range n.entries() {
		containerResource(entry)
	}
	hugePagesNeedMemory(n, n)
}

func hugePagesNeedMemory(limits, requests *node) {
	if limits.has("cpu") || limits.has("memory") || requests.has("cpu") || requests.has("memory") {
		return
	}
	for _, entry := range limits.entries() {
		if isHugePages(entry.key) {
			entry.errorf(ruleRequired, "huge pages need a request or a limit for cpu or memory; add one")
		}
	}
}

func containerResource(n *node) {
	switch {
	case n.key == "cpu" || n.key == "memory":
	case isHugePages(n.key):
		wholePages(n)
	case isExtended(n.key):
		containerResourceName(n.asKey())
		wholeQuantity(n)
	default:
		containerResourceName(n.asKey())
	}
	nonNegativeQuantity(n)
}

func containerResourceName(n *node) {
	switch name, standard := n.str(), []string{"cpu", "memory", "ephemeral-storage"}; {
	case slices.Contains(standard, name):
	case isExtended(name):
		extendedResource(n)
	case isHugePages(name) || strings.Contains(name, "/"):
		labelKey(n)
	default:
		advice := "use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as example.com/gpu"
		if match, ok := nearest.Match(name, standard); ok {
			advice = "did you mean " + match + "?"
		}
		n.errorf(ruleKey, "%s is not a container's resource; %s", quote(name), advice)
	}
}

func wholePages(n *node) {
	page, err := resource.ParseQuantity(strings.TrimPrefix(n.key, "hugepages-"))
	if err != nil || page.Value() <= 0 || page.MilliValue()%1000 != 0 {
		n.errorf(ruleKey, "%s names no page size; write one such as hugepages-2Mi", quote(n.key))
	} else if amount, ok := n.quantity(); ok && amount.Value()%page.Value() != 0 {
		n.errorf(ruleQuantity, "%s is not a whole number of pages; use a multiple of %s", n, page.String())
	}
}

// podResources checks what a pod asks for as a whole against its containers.
func podResources(resources *node) {
	pod := resources.parent
	resources.at("claims").forbidWhen("for a whole pod")
	for _, entry := range slices.Concat(resources.at("limits").entries(), resources.at("requests").entries()) {
		if !isHugePages(entry.key) {
			oneOf("cpu", "memory", "hugepages-SIZE")(entry.asKey())
		}
	}
	for _, limit := range resources.at("limits").entries() {
		for _, own := range pod.at("containers").pluck("resources", "limits", limit.key) {
			ascending(own, limit)
		}
		// A Pod's missing request becomes the sum of its containers', which must then be within the limit.
		if pod.id.Kind == "Pod" && !resources.at("requests").has(limit.key) {
			coversContainers(limit, pod)
		}
	}
	for _, request := range resources.at("requests").entries() {
		coversContainers(request, pod)
	}
}

func coversContainers(amount, pod *node) {
	var sum resource.Quantity
	for _, container := range containersOf(pod) {
		if container.parent.key == "initContainers" && container.at("restartPolicy").str() != "Always" {
			continue
		}
		request := container.at("resources", "requests", amount.key)
		if !request.set() && pod.id.Kind == "Pod" {
			request = container.at("resources", "limits", amount.key)
		}
		quantity, _ := request.quantity()
		sum.Add(quantity)
	}
	if quantity, ok := amount.quantity(); ok && quantity.Cmp(sum) < 0 {
		amount.errorf(ruleRange, "%s is less than the %s that the containers request; raise it", amount, sum.String())
	}
}
