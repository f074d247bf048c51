package readiness

import (
	"fmt"

	"github.com/kx-engine/kx/internal/object"
)

// podCounts are a workload's numbers of pods, whose fields each kind names differently.
type podCounts struct{ wanted, existing, updated, available int64 }

func countPods(live object.JSON) podCounts {
	status := live.Query("status")
	if live.Query("kind").Str == "DaemonSet" {
		return podCounts{
			wanted: status.Get("desiredNumberScheduled").Int(), existing: status.Get("currentNumberScheduled").Int(),
			updated: status.Get("updatedNumberScheduled").Int(), available: status.Get("numberAvailable").Int(),
		}
	}
	pods := podCounts{
		wanted: 1, existing: status.Get("replicas").Int(), updated: status.Get("updatedReplicas").Int(),
		available: status.Get("availableReplicas").Int(),
	}
	if replicas := live.Query("spec.replicas"); replicas.Exists() {
		pods.wanted = replicas.Int()
	}
	switch kind := live.Query("kind").Str; {
	case kind == "ReplicaSet" || kind == "ReplicationController":
		pods.updated = pods.existing // they never replace a pod
	case kind == "StatefulSet" && live.Query("spec.minReadySeconds").Int() == 0:
		pods.available = status.Get("readyReplicas").Int()
	}
	return pods
}

func (p podCounts) String() string {
	text := fmt.Sprintf("%d of %d pods available", p.available, max(p.existing, p.wanted))
	switch old := p.existing - p.updated; {
	case old > 0:
		text += fmt.Sprintf(", %d still old", old)
	case p.existing > p.wanted:
		text += fmt.Sprintf(", %d to be removed", p.existing-p.wanted)
	}
	return text
}

func workload(live object.JSON) Verdict {
	if live.Query("status.observedGeneration").Int() < live.Query("metadata.generation").Int() {
		return Verdict{Pending, notObserved}
	}
	if live.Query("spec.paused").Bool() {
		return Verdict{Ready, "paused"}
	}
	pods := countPods(live)
	if live.Query("spec.updateStrategy.type").Str == "OnDelete" {
		return onDelete(pods)
	}
	// kstatus has no rule for a ReplicationController, and overlooks a StatefulSet's minReadySeconds.
	verdict := byKstatus(live.Map())
	if verdict.State == Pending || verdict.State == Ready && (pods.available < pods.wanted || pods.existing > pods.wanted) {
		return Verdict{Pending, pods.String()}
	}
	if verdict.State == Ready {
		verdict.Message = pods.String()
	}
	return verdict
}

// onDelete waits for the pods that the controller makes by itself. Old pods stay until someone deletes them, so no wait
// would change how they are.
func onDelete(pods podCounts) Verdict {
	switch old := pods.existing - pods.updated; {
	case pods.existing != pods.wanted || pods.available < pods.updated:
		return Verdict{Pending, pods.String()}
	case old > 0:
		return Verdict{Ready, fmt.Sprintf("%s; under OnDelete an old pod stays until you delete it", pods)}
	}
	return Verdict{Ready, pods.String()}
}
