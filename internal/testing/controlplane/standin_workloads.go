package controlplane

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// manageWorkloads writes the statuses that kube-controller-manager would have derived from pods.
func (s *standIn) manageWorkloads() {
	apps := schema.GroupVersion{Group: "apps", Version: "v1"}
	s.manage(apps.WithResource("deployments"), s.rolledOut(func(n int64) fields {
		progressing := reconcile.Condition("Progressing", "True")
		progressing["reason"] = "NewReplicaSetAvailable"
		return fields{"replicas": n, "updatedReplicas": n, "readyReplicas": n, "availableReplicas": n,
			"conditions": []fields{reconcile.Condition("Available", "True"), progressing}}
	}))
	s.manage(apps.WithResource("statefulsets"), s.rolledOut(func(n int64) fields {
		return fields{"replicas": n, "currentReplicas": n, "updatedReplicas": n, "readyReplicas": n, "availableReplicas": n}
	}))
	s.manage(apps.WithResource("daemonsets"), s.rolledOut(func(int64) fields {
		return fields{"desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1,
			"numberReady": 1, "numberAvailable": 1}
	}))
	s.manage(schema.GroupVersionResource{Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
		s.rolledOut(func(int64) fields { return fields{} }))
	s.manage(schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, s.jobStatus)
}

func (s *standIn) rolledOut(statusFor func(replicas int64) fields) statusFunc {
	return func(_ context.Context, o *object) (fields, error) {
		if reconcile.Int(o, "status", "observedGeneration") == o.GetGeneration() || s.state(o, "spec", "template") != "" {
			return nil, nil
		}
		status := statusFor(reconcile.Int(o, "spec", "replicas"))
		status["observedGeneration"] = o.GetGeneration()
		return status, nil
	}
}

func (s *standIn) jobStatus(_ context.Context, job *object) (fields, error) {
	now := reconcile.Now()
	switch state := s.state(job, "spec", "template"); {
	case state == StatePending || len(reconcile.List(job, "status", "conditions")) > 0:
		return nil, nil
	case state == StateFailed:
		return fields{"startTime": now, "failed": 1, "conditions": []fields{
			reconcile.Condition("FailureTarget", "True"), reconcile.Condition("Failed", "True"),
		}}, nil
	default:
		return fields{"startTime": now, "completionTime": now, "succeeded": 1, "conditions": []fields{
			reconcile.Condition("SuccessCriteriaMet", "True"), reconcile.Condition("Complete", "True"),
		}}, nil
	}
}
