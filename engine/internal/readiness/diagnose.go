package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kx-engine/kx/engine/internal/kube"
	"github.com/kx-engine/kx/internal/object"
)

const maxClues = 5

// Diagnoser finds out why objects are not ready. It reads each namespace's pods and warnings once.
type Diagnoser struct {
	Client     *kube.Client
	namespaces sync.Map
}

type evidence struct{ pods, warnings []object.JSON }

func (d *Diagnoser) evidence(ctx context.Context, namespace string) evidence {
	gather, _ := d.namespaces.LoadOrStore(namespace, sync.OnceValue(func() (e evidence) {
		// A diagnosis is a courtesy: what cannot be read is left out.
		e.pods, _ = d.Client.List(ctx, kube.Target{Resource: kube.Pods, Namespace: namespace}, kube.ListOptions{})
		e.warnings, _ = d.Client.List(ctx, kube.Target{Resource: kube.Events, Namespace: namespace},
			kube.ListOptions{Fields: "type=Warning"})
		return e
	}))
	return gather.(func() evidence)()
}

// Clues returns the reasons that an object's pods give, and the warning events about it, its pods and its ReplicaSets.
func (d *Diagnoser) Clues(ctx context.Context, live object.JSON) []string {
	e := d.evidence(ctx, cmp.Or(live.Namespace(), "default"))
	kind := live.Query("kind").Str
	involved := map[string]bool{kind + "/" + live.Name(): true}
	var reasons, events []string
	for _, pod := range e.pods {
		if pod.UID() == live.UID() || selects(live, pod) {
			involved["Pod/"+pod.Name()] = true
			if trouble := podTrouble(pod); trouble != "" {
				reasons = append(reasons, fmt.Sprintf("pod %s: %s", pod.Name(), trouble))
			}
		}
	}
	for _, event := range slices.Backward(e.warnings) {
		about := event.Query("involvedObject.kind").Str + "/" + event.Query("involvedObject.name").Str
		hash, isChild := strings.CutPrefix(about, "ReplicaSet/"+live.Name()+"-")
		if involved[about] || kind == "Deployment" && isChild && !strings.Contains(hash, "-") {
			events = append(events, fmt.Sprintf("event on %s: %s: %s", about, event.Query("reason").Str, event.Query("message").Str))
		}
	}
	return slices.Concat(reasons[:min(len(reasons), maxClues)], events[:min(len(events), maxClues)])
}

func selects(workload, pod object.JSON) bool {
	var selector metav1.LabelSelector
	if json.Unmarshal([]byte(workload.Query("spec.selector").Raw), &selector) != nil {
		return false
	}
	matcher, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || matcher.Empty() {
		return false
	}
	set := labels.Set{}
	for key, value := range pod.Query("metadata.labels").Map() {
		set[key] = value.Str
	}
	return matcher.Matches(set)
}

// podTrouble says what keeps a pod from running, or "".
func podTrouble(pod object.JSON) string {
	containers := append(pod.Query("status.initContainerStatuses").Array(), pod.Query("status.containerStatuses").Array()...)
	for _, container := range containers {
		for _, state := range []string{"state.waiting", "state.terminated"} {
			if reason := container.Get(state + ".reason").Str; reason != "" && reason != "Completed" {
				text := fmt.Sprintf("container %s: %s: %s", container.Get("name").Str, reason, container.Get(state+".message").Str)
				return strings.TrimSuffix(text, ": ")
			}
		}
	}
	for _, conditionType := range []string{"PodScheduled", "Ready"} {
		if status, detail := find(pod, conditionType); status == "False" && !strings.HasPrefix(detail, "PodCompleted") {
			return detail
		}
	}
	return pod.Query("status.reason").Str
}
