package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// A dead end is a state that only a person can end. kx fails at once there, so each test here must be certain: above all,
// that it does not look at what an earlier spec has left behind.

// noteUnstartable looks for a container that the kubelet will never start as the object asks for it now.
func (d *Diagnosis) noteUnstartable(live object.JSON, pods []object.JSON) {
	path := kinds.PodSpecPath(groupAndKind(live))
	if path == nil {
		return
	}
	template := live.Query(strings.Join(path, "."))
	for _, pod := range pods {
		for _, container := range containersOf(pod) {
			name, waiting := container.Get("name").Str, container.Get("state.waiting")
			hopeless := waiting.Get("reason").Str == "InvalidImageName" || strings.Contains(waiting.Get("message").Str, "runAsNonRoot and image")
			if hopeless && startsAlike(pod.Query("spec"), template, name) {
				d.DeadEnd = fmt.Sprintf("its container %s can never start", name)
			}
		}
	}
}

// startsAlike reports whether two pod specs give a container the same image and the same user.
func startsAlike(a, b gjson.Result, container string) bool {
	named := `.#(name=="` + container + `")`
	paths := []string{
		"securityContext", "containers" + named + ".image", "containers" + named + ".securityContext",
		"initContainers" + named + ".image", "initContainers" + named + ".securityContext",
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return a.Get(path+"|@ugly").Raw != b.Get(path+"|@ugly").Raw })
}

// noteRefusals looks for a workload whose pods the server refuses. An event may be about an earlier spec, so a refusal
// counts only if it has come since the earlier diagnosis, and no pod of the present spec exists.
func (d *Diagnosis) noteRefusals(live object.JSON, warnings []object.JSON, earlier Diagnosis) {
	status := live.Query("status")
	present := status.Get("updatedReplicas").Int() + status.Get("updatedNumberScheduled").Int() + status.Get("active").Int()
	if present > 0 || len(warnings) == 0 {
		return
	}
	d.refusals = map[string]bool{}
	for _, event := range warnings {
		message := event.Query("message").Str
		if event.Query("reason").Str != "FailedCreate" || !podSecurityRefusal.MatchString(message) && !invalidPodRefusal.MatchString(message) {
			continue
		}
		occurrence := event.Name() + "/" + event.Query("count").Raw
		d.refusals[occurrence] = true
		if earlier.refusals != nil && !earlier.refusals[occurrence] {
			d.DeadEnd = "the server refuses its pods"
		}
	}
}

var volumes = &kube.Resource{Version: "v1", Kind: "PersistentVolume", Plural: "persistentvolumes"}

// noteClaim looks for a claim that asks for a volume which is still reserved for a claim that is gone.
func (d *Diagnoser) noteClaim(ctx context.Context, found *Diagnosis, live object.JSON) {
	name := live.Query("spec.volumeName").Str
	if group, kind := groupAndKind(live); group != "" || kind != "PersistentVolumeClaim" || name == "" {
		return
	}
	volume, _ := d.Client.Get(ctx, kube.Target{Resource: volumes, Name: name})
	holder := volume.Query("spec.claimRef.uid").Str
	if volume.Query("status.phase").Str == "Released" && volume.Query("spec.persistentVolumeReclaimPolicy").Str == "Retain" &&
		holder != "" && holder != live.UID() {
		found.DeadEnd = fmt.Sprintf("its volume %s is still reserved for a claim that was deleted", name)
		found.Cures = append(found.Cures, fmt.Sprintf(
			`if this claim may have the volume's data, run kubectl patch pv %s -p '{"spec":{"claimRef":null}}'`, name))
	}
}

// noteMissingController names a cure for an object that no controller has touched, once the wait for it is over.
func (d *Diagnosis) noteMissingController(live object.JSON, warnings []object.JSON) {
	group, kind := groupAndKind(live)
	// Controllers of load balancers put a finalizer on a Service, or report why they cannot serve it.
	if group == "" && kind == "Service" && !live.Terminating() && len(live.Finalizers()) == 0 && len(warnings) == 0 {
		d.Cures = append(d.Cures, "if the cluster has no controller for load balancers, install one, "+
			"give the Service another type, or annotate it with kx/wait-for: none")
	}
}

// noteFinalizers names a cure for an object whose deletion has not ended. kx never removes a finalizer itself.
func (d *Diagnosis) noteFinalizers(live object.JSON) {
	if !live.Terminating() {
		return
	}
	for _, finalizer := range live.Finalizers() {
		switch finalizer {
		case "foregroundDeletion", "orphan":
		case "kubernetes.io/pvc-protection":
			d.Cures = append(d.Cures, "delete the pods that still use the claim; kubectl describe pvc lists them")
		default:
			d.Cures = append(d.Cures, fmt.Sprintf("see why the controller behind the finalizer %s has not finished; "+
				"if it is gone for good, remove the finalizer with kubectl edit", finalizer))
		}
	}
}
