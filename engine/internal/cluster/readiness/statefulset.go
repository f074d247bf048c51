package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kx-engine/kx/internal/object"
)

// recoveryPatience is how long a StatefulSet's old pod may be unready, with no sign of trouble, before it counts as stuck.
const recoveryPatience = 2 * time.Minute

// Blocker is a StatefulSet's pod that is of a superseded revision and is not ready. The controller replaces no pod while
// one is not ready, so putting a good template in place heals nothing until this pod is deleted.
type Blocker struct {
	Pod object.JSON
	// Broken is true if the pod reports a trouble, and false if it has only been unready.
	Broken bool
}

func (b *Blocker) String() string {
	return fmt.Sprintf("pod %s is of a superseded revision and is not ready, and a StatefulSet does not replace such a pod", b.Pod.Name())
}

// Cure says how a person gets the pod out of the way.
func (b *Blocker) Cure() string {
	return fmt.Sprintf("kubectl delete pod %s --namespace %s", b.Pod.Name(), b.Pod.Namespace())
}

// blockerOf returns the first pod that holds up a StatefulSet's rolling update, if deleting it is what the rollout would
// do next anyway. While a pod of the new revision is not ready, there is none: the new revision may be what has made the
// old pods unready, and those are then all that can still recover.
func blockerOf(set object.JSON, pods []object.JSON, now time.Time) *Blocker {
	wanted := set.Query("status.updateRevision").Str
	if group, kind := groupAndKind(set); group != "apps" || kind != "StatefulSet" || wanted == "" || set.Terminating() ||
		statusIsOutdated(set) || set.Query("spec.updateStrategy.type").Str == "OnDelete" {
		return nil
	}
	revisionOf := func(pod object.JSON) string { return pod.Label("controller-revision-hash") }
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod object.JSON) bool {
		return pod.Query("metadata.ownerReferences.#(controller==true).uid").Str != set.UID()
	})
	if slices.ContainsFunc(pods, func(pod object.JSON) bool { return pod.Terminating() || revisionOf(pod) == wanted && !podIsReady(pod) }) {
		return nil
	}
	slices.SortFunc(pods, func(a, b object.JSON) int { return cmp.Compare(ordinalOf(a), ordinalOf(b)) })
	first, partition := set.Query("spec.ordinals.start").Int(), set.Query("spec.updateStrategy.rollingUpdate.partition").Int()
	for i, pod := range pods {
		switch position := int64(i); {
		case ordinalOf(pod) != first+position:
			return nil // the controller has yet to create the pod that is missing
		case podIsReady(pod):
		case position >= countPods(set).wanted:
			return nil // it is due to go for good, and its claims may go with it
		case position < partition:
			return nil // it would come back as it is
		default:
			found := troubleOf(pod)
			blocker := &Blocker{Pod: pod, Broken: found.reason != "" && !found.routine}
			// A revision that was never rolled out in full is one that somebody has given up on.
			abandoned := revisionOf(pod) != set.Query("status.currentRevision").Str
			if blocker.Broken || abandoned || now.Sub(unreadySince(pod)) > recoveryPatience {
				return blocker
			}
			return nil
		}
	}
	return nil
}

func ordinalOf(pod object.JSON) int64 {
	name := pod.Name()
	ordinal, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
	if err != nil {
		return -1
	}
	return ordinal
}

func unreadySince(pod object.JSON) time.Time {
	if changed := pod.Query(`status.conditions.#(type=="Ready").lastTransitionTime`); changed.Str != "" {
		return changed.Time()
	}
	return pod.Query("metadata.creationTimestamp").Time()
}
