package obstacle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/internal/object"
)

// Holding is a value that only one object of a cluster can have at a time.
type Holding struct {
	// What names it in messages.
	What string
	// Where tells apart equal values that do not clash.
	Where string
}

// Holdings returns what an object holds, or what a body asks for.
func Holdings(obj object.JSON) (held []Holding) {
	add := func(format, where string, paths ...string) {
		for _, path := range paths {
			for _, value := range obj.Query(path).Array() {
				holding := Holding{fmt.Sprintf(format, value), where}
				if !slices.Contains([]string{"", "0", "None"}, value.String()) && !slices.Contains(held, holding) {
					held = append(held, holding)
				}
			}
		}
	}
	switch kindOf(obj) {
	case "Service":
		add("node port %s", "", "spec.ports.#.nodePort", "spec.healthCheckNodePort")
		add("cluster IP %s", "", "spec.clusterIP", "spec.clusterIPs")
		add("load balancer IP %s", "", "spec.loadBalancerIP")
	case "PersistentVolumeClaim":
		add("volume %s", "", "spec.volumeName")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		add("the name %q", obj.Query("spec.group").Str, "spec.names.kind", "spec.names.singular", "spec.names.shortNames")
	case "PriorityClass.scheduling.k8s.io":
		if obj.Query("globalDefault").Bool() {
			held = append(held, Holding{What: "the place of the default class"})
		}
	case "DaemonSet.apps":
		held = hostPorts(object.JSON(obj.Query("spec.template.spec").Raw))
	}
	return held
}

// hostPorts counts two DaemonSets as rivals only where they are sure to run on the same nodes.
func hostPorts(pod object.JSON) (held []Holding) {
	spec := pod.Map()
	nodes := string(object.Encode([]any{spec["nodeSelector"], spec["affinity"]}))
	for _, port := range pod.Query("containers.#.ports|@flatten").Array() {
		number := port.Get("hostPort").Int()
		if spec["hostNetwork"] == true {
			number = port.Get("containerPort").Int()
		}
		if number != 0 {
			what := fmt.Sprintf("host port %d/%s", number, cmp.Or(port.Get("protocol").Str, "TCP"))
			held = append(held, Holding{what, nodes + port.Get("hostIP").Str})
		}
	}
	return held
}
