package controlplane

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// podStatus gives no pod an address, so that nothing is ever routed to one.
func (s *standIn) podStatus(ctx context.Context, pod *object) (fields, error) {
	if reconcile.String(pod, "status", "phase") != "Pending" {
		return nil, nil
	}
	runsOnce := reconcile.String(pod, "spec", "restartPolicy") != "Always"
	switch state := s.state(pod); {
	case state == StatePending && len(reconcile.List(pod, "status", "containerStatuses")) > 0:
		return nil, nil
	case state == StatePending:
		return s.backOff(ctx, pod, "Pending", "ImagePullBackOff", "Back-off pulling image")
	case state == StateFailed && runsOnce:
		return podIn(pod, "Failed", "terminated", fields{"exitCode": 1, "reason": "Error", "finishedAt": reconcile.Now()}), nil
	case state == StateFailed:
		return s.backOff(ctx, pod, "Running", "CrashLoopBackOff", "Back-off restarting failed container")
	case runsOnce:
		return podIn(pod, "Succeeded", "terminated", fields{"exitCode": 0, "reason": "Completed", "finishedAt": reconcile.Now()}), nil
	default:
		return podIn(pod, "Running", "running", fields{"startedAt": reconcile.Now()}), nil
	}
}

// backOff records the warning that a kubelet would, and returns the status that goes with it.
func (s *standIn) backOff(ctx context.Context, pod *object, phase, reason, message string) (fields, error) {
	event := &object{Object: fields{
		"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "BackOff", "message": message,
		"metadata": fields{"generateName": pod.GetName() + "."},
		"count":    int64(1), "firstTimestamp": reconcile.Now(), "lastTimestamp": reconcile.Now(),
		"involvedObject": fields{
			"apiVersion": "v1", "kind": "Pod", "namespace": pod.GetNamespace(), "name": pod.GetName(), "uid": string(pod.GetUID()),
		},
	}}
	if _, err := s.client.Resource(core("events")).Namespace(pod.GetNamespace()).Create(ctx, event, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return podIn(pod, phase, "waiting", fields{"reason": reason, "message": message}), nil
}

// podIn is the status of a pod whose containers are all in one state.
func podIn(pod *object, phase, state string, detail fields) fields {
	ready := "False"
	if state == "running" {
		ready = "True"
	}
	var containers []fields
	for _, container := range reconcile.List(pod, "spec", "containers") {
		containers = append(containers, fields{
			"name": container["name"], "image": container["image"], "ready": state == "running", "state": fields{state: detail},
		})
	}
	return fields{"phase": phase, "containerStatuses": containers, "conditions": []fields{
		reconcile.Condition("PodScheduled", "True"),
		reconcile.Condition("ContainersReady", ready),
		reconcile.Condition("Ready", ready),
	}}
}
