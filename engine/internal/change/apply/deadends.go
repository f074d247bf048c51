package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness"
	"github.com/kx-engine/kx/internal/object"
)

// actOn does what a diagnosis calls for. It returns an error if the wait cannot end well.
func (w *readinessWait) actOn(ctx context.Context, diagnosis readiness.Diagnosis) error {
	blocker := diagnosis.Blocker
	switch {
	case diagnosis.DeadEnd != "":
		return hopelessError(diagnosis.DeadEnd)
	// A StatefulSet that the run only waits for is somebody else's to mend.
	case blocker == nil || w.task.Role != plan.RoleObject:
		return nil
	// The controller may make a pod from the old revision again, and then deleting it has no end.
	case w.deletedPods[blocker.Pod.Name()]:
		return nil
	}
	err := w.remover.deleteSuperseded(ctx, blocker.Pod)
	_, protected := errors.AsType[objection](err)
	switch {
	case err == nil:
		w.deletedPods[blocker.Pod.Name()] = true
		w.emit(Event{Type: Progress, Message: fmt.Sprintf("%s: deleted the pod %s, which was of a superseded revision and not ready; "+
			"a StatefulSet does not replace such a pod by itself", w.task.Ref, blocker.Pod.Name())})
	case blocker.Broken && (protected || apierrors.IsForbidden(err)):
		return hopelessError(fmt.Sprintf("its pod %s holds up the rollout, and kx may not delete it: %v", blocker.Pod.Name(), err))
	}
	// After any other error, the next diagnosis finds the pod again.
	return nil
}

// deleteSuperseded deletes a StatefulSet's pod as its controller would in a rollout. So what the pod owns goes with it.
func (r *remover) deleteSuperseded(ctx context.Context, pod object.JSON) error {
	step := &plan.Step{
		Role: plan.RoleRemoval, Resource: kube.Pods, Live: pod,
		Ref: object.Ref{APIVersion: kube.Pods.APIVersion(), Kind: kube.Pods.Kind, Namespace: pod.Namespace(), Name: pod.Name()},
	}
	if verdict := guard.New(r.found, nil, nil).Screen(guard.Request{Step: step, Cause: guard.Superseded, Live: pod}); verdict.Outcome != guard.Delete {
		return objection(verdict)
	}
	_, err := r.diagnoser.Client.Delete(ctx, step.Target(), pod.UID())
	return err
}
