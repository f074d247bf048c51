// Package readiness judges whether a live object has done what its manifest asks.
package readiness

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// State is how far an object is.
type State int

// The states.
const (
	// Inert objects have nothing to become: they are ready once they exist.
	Inert State = iota
	Ready
	// Unknown objects do not say how they are, as with a custom resource that has no status.
	Unknown
	Pending
	// Failed is hopeless: waiting will not help.
	Failed
)

// Verdict is a state and what it rests on.
type Verdict struct {
	State   State
	Message string
}

const notObserved = "its controller has not seen this generation yet"

// Done reports whether there is nothing left to wait for.
func (v Verdict) Done() bool { return v.State == Inert || v.State == Ready }

// Judge is Diagnoser.Judge without what a CRD would add.
func Judge(ctx context.Context, client kube.Reader, live object.JSON, options annotation.Options, rules rule.Set) Verdict {
	return judge(ctx, client, live, options, rules, func() statusSchema { return statusSchema{} })
}

// Judge returns the verdict on a live object: by its kx/wait-for, else by the user's rule for its kind, else by kx's own.
func (d *Diagnoser) Judge(ctx context.Context, resource *kube.Resource, live object.JSON, options annotation.Options) Verdict {
	return judge(ctx, d.Client, live, options, d.Rules, func() statusSchema { return d.schemas.get(ctx, d.Client, resource) })
}

func judge(ctx context.Context, client kube.Reader, live object.JSON, options annotation.Options, rules rule.Set, schema func() statusSchema) Verdict {
	if options.NoWait {
		return Verdict{State: Inert}
	}
	verdict := byKind(ctx, client, live, schema)
	if own, exists := rules.For(groupAndKind(live)); exists {
		verdict = byUsersRule(live, own, verdict)
	}
	// A Job's result stands even while its TTL removes it.
	if live.Terminating() && verdict.State != Failed && !Completed(live) {
		return Verdict{Pending, "it is being deleted"}
	}
	if len(options.WaitFor) == 0 {
		return verdict
	}
	obj := live.Map()
	if status, _ := obj["status"].(map[string]any); annotation.Outdated(obj, status) {
		return Verdict{Pending, notObserved}
	}
	for _, condition := range options.WaitFor {
		if met, seen := condition.Test(obj); !met {
			if verdict.State == Failed {
				return verdict
			}
			return Verdict{Pending, fmt.Sprintf("%s, last seen: %s", condition.Text, seen)}
		}
	}
	return Verdict{Ready, "its kx/wait-for is met"}
}

func groupAndKind(live object.JSON) (group, kind string) {
	return kinds.Group(live.Query("apiVersion").Str), live.Query("kind").Str
}

func byKind(ctx context.Context, client kube.Reader, live object.JSON, schema func() statusSchema) Verdict {
	group, kind := groupAndKind(live)
	switch kind + "." + group {
	case "Job.batch":
		return job(live)
	case "APIService.apiregistration.k8s.io":
		return condition(live, "Available")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return definition(live)
	case "Service.":
		return service(live)
	case "PersistentVolumeClaim.":
		return claim(ctx, client, live)
	case "Pod.":
		return pod(live)
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController.":
		return workload(live)
	}
	if kinds.BuiltinGroup(group) {
		return Verdict{State: Inert}
	}
	return custom(live, schema)
}

// find returns the status of a condition and what it says.
func find(live object.JSON, conditionType string) (status, detail string) {
	found := live.Query(`status.conditions.#(type=="` + conditionType + `")`)
	return found.Get("status").Str, strings.Trim(found.Get("reason").Str+": "+found.Get("message").Str, ": ")
}

func condition(live object.JSON, conditionType string) Verdict {
	word := strings.ToLower(conditionType)
	status, detail := find(live, conditionType)
	if status == "True" {
		return Verdict{Ready, word}
	}
	return Verdict{Pending, strings.TrimSuffix("not "+word+" yet: "+detail, ": ")}
}

func definition(live object.JSON) Verdict {
	if status, detail := find(live, "NamesAccepted"); status == "False" {
		return Verdict{Failed, detail}
	}
	if status, _ := find(live, "Established"); status != "True" {
		return Verdict{Pending, "not established yet"}
	}
	return Verdict{Ready, "established"}
}

func job(live object.JSON) Verdict {
	for _, failure := range []string{"Failed", "FailureTarget"} {
		if status, detail := find(live, failure); status == "True" {
			return Verdict{Failed, "the Job failed: " + detail}
		}
	}
	if Completed(live) {
		return Verdict{Ready, "complete"}
	}
	if live.Query("spec.suspend").Bool() {
		return Verdict{Ready, "suspended"}
	}
	return Verdict{Pending, fmt.Sprintf("not complete: %d active, %d succeeded, %d failed",
		live.Query("status.active").Int(), live.Query("status.succeeded").Int(), live.Query("status.failed").Int())}
}

// Completed reports whether a Job has run to its end.
func Completed(job object.JSON) bool {
	status, _ := find(job, "Complete")
	return status == "True"
}

func service(live object.JSON) Verdict {
	if live.Query("spec.type").Str != "LoadBalancer" {
		return Verdict{State: Inert}
	}
	ingress := live.Query("status.loadBalancer.ingress.0")
	if address := cmp.Or(ingress.Get("ip").Str, ingress.Get("hostname").Str); address != "" {
		return Verdict{Ready, "at " + address}
	}
	return Verdict{Pending, "the load balancer has no address yet"}
}

// claim does not wait for a volume that is only made once a pod asks for it: that pod may be waiting for this claim.
func claim(ctx context.Context, client kube.Reader, live object.JSON) Verdict {
	switch phase := live.Query("status.phase").Str; phase {
	case "Bound":
		return Verdict{Ready, "bound"}
	case "Lost":
		return Verdict{Failed, "its volume is lost"}
	}
	if name := live.Query("spec.storageClassName").Str; name != "" && live.Annotation("volume.kubernetes.io/selected-node") == "" {
		class, err := client.Get(ctx, kube.Target{Resource: kube.StorageClasses, Name: name})
		if err != nil {
			return Verdict{Unknown, "not bound, and its class cannot be read to see whether it waits for a pod"}
		}
		if class.Query("volumeBindingMode").Str == "WaitForFirstConsumer" {
			return Verdict{Ready, "binds when a pod uses it"}
		}
	}
	return Verdict{Pending, "not bound yet"}
}

func pod(live object.JSON) Verdict {
	switch live.Query("status.phase").Str {
	case "Succeeded":
		return Verdict{Ready, "succeeded"}
	case "Failed":
		return Verdict{Failed, strings.TrimSuffix("the Pod failed: "+cmp.Or(live.Query("status.reason").Str, exitOf(live)), ": ")}
	}
	// A hook's pod is there to finish.
	if live.Annotation("helm.sh/hook") != "" {
		return Verdict{Pending, "not finished yet"}
	}
	return condition(live, "Ready")
}

// exitOf says how a pod's first failed container ended. It leaves out the container's own words, which may need masking.
func exitOf(pod object.JSON) string {
	for _, container := range containersOf(pod) {
		if ended := container.Get("state.terminated"); ended.Get("exitCode").Int() != 0 {
			return fmt.Sprintf("container %s exited with %d", container.Get("name").Str, ended.Get("exitCode").Int())
		}
	}
	return ""
}

// byKstatus leaves the verdict to the rules that Flux, kpt and Helm share.
func byKstatus(obj map[string]any) Verdict {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: obj})
	switch {
	case err != nil:
		return Verdict{Unknown, "its status is of an unusual shape"}
	case result.Status == kstatus.CurrentStatus:
		return Verdict{Ready, result.Message}
	case result.Message == "" && len(result.Conditions) > 0:
		result.Message = result.Conditions[0].Reason
	}
	if result.Status == kstatus.FailedStatus {
		return Verdict{Failed, cmp.Or(result.Message, "stalled")}
	}
	return Verdict{Pending, cmp.Or(result.Message, "not ready yet")}
}
