package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// noStatus is the verdict on a custom resource that no controller has reported on.
var noStatus = Verdict{Unknown, "it has no status"}

// readyConditions are the conditions that say whether an object works. The first that an object has decides.
var readyConditions = []string{"Ready", "Available", "Programmed"}

// goodPhases are the words that mean the same in every kind's phase or state.
var goodPhases = []string{"ready", "running", "healthy", "active", "available", "bound", "deployed", "succeeded", "completed"}

func custom(live object.JSON) Verdict {
	obj := live.Map()
	status, _ := obj["status"].(map[string]any)
	if len(status) == 0 {
		return noStatus
	}
	if annotation.Outdated(obj, status) {
		return Verdict{Pending, notObserved}
	}
	for _, conditionType := range []string{"Ready", "Stalled"} {
		condition := annotation.StatusCondition(obj, conditionType)
		if annotation.Outdated(obj, condition) && (conditionType == "Ready" || condition["status"] == "True") {
			return outdated(conditionType)
		}
	}
	// kstatus takes only a number here, and some controllers write a string.
	_, observed := status["observedGeneration"]
	delete(status, "observedGeneration")
	if verdict := byKstatus(obj); verdict.State != Ready {
		return verdict
	}

	// kstatus also calls ready whatever it does not understand.
	for _, conditionType := range readyConditions {
		state, detail := find(live, conditionType)
		switch {
		case state == "":
			continue
		case annotation.Outdated(obj, annotation.StatusCondition(obj, conditionType)):
			return outdated(conditionType)
		case state == "Unknown":
			// A CRD may give its objects this by default, with no controller installed.
			return Verdict{Unknown, strings.TrimSuffix(fmt.Sprintf("its %s condition is Unknown: %s", conditionType, detail), ": ")}
		}
		return condition(live, conditionType)
	}
	switch phase := cmp.Or(live.Query("status.phase").Str, live.Query("status.state").Str); {
	case slices.Contains(goodPhases, strings.ToLower(phase)):
		return Verdict{Ready, phase}
	case phase != "":
		return Verdict{Unknown, fmt.Sprintf("its status says %q; kx/wait-for tells kx what to wait for", phase)}
	case observed && !live.Query(`status.conditions.#(status=="False")`).Exists():
		return Verdict{Ready, "its controller has seen this generation"}
	}
	return Verdict{Unknown, "its status has no Ready condition; kx/wait-for tells kx what to wait for"}
}

func outdated(conditionType string) Verdict {
	return Verdict{Pending, fmt.Sprintf("its %s condition describes an earlier generation", conditionType)}
}

// statusSchema is what a CRD says about its objects' status.
type statusSchema struct {
	// possible is false if the API server would drop any status.
	possible bool
	// reportsHealth is true if it declares conditions, a phase or the like. Many kinds have a status that nobody writes.
	reportsHealth bool
}

func (d *Diagnoser) statusSchema(ctx context.Context, resource *kube.Resource) statusSchema {
	read, _ := d.schemas.LoadOrStore(resource.APIVersion()+"/"+resource.Plural, sync.OnceValue(func() statusSchema {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		crd, _ := d.Client.Get(ctx, resource.Definition()) // without one, anything is possible
		const anything = "x-kubernetes-preserve-unknown-fields"
		schema := crd.Query(`spec.versions.#(name=="` + resource.Version + `").schema.openAPIV3Schema`)
		status := schema.Get("properties.status")
		if !status.Exists() {
			open := !schema.Exists() || schema.Get(anything).Bool() || crd.Query("spec.preserveUnknownFields").Bool()
			return statusSchema{possible: open}
		}
		declared := func(name string) bool { return status.Get("properties." + name).Exists() }
		return statusSchema{possible: true, reportsHealth: slices.ContainsFunc([]string{"conditions", "phase", "state", "observedGeneration"}, declared)}
	}))
	return read.(func() statusSchema)()
}

// Judge is the function Judge, except that it knows a kind that can have no status from one that has none yet.
func (d *Diagnoser) Judge(ctx context.Context, resource *kube.Resource, live object.JSON, options annotation.Options) Verdict {
	verdict := Judge(ctx, d.Client, live, options)
	if verdict == noStatus && resource != nil && !resource.HasStatus && !d.statusSchema(ctx, resource).possible {
		return Verdict{State: Inert}
	}
	return verdict
}

// ExpectsReport reports whether a kind is one whose controller says how its objects are.
func (d *Diagnoser) ExpectsReport(ctx context.Context, resource *kube.Resource) bool {
	return resource != nil && resource.HasStatus && d.statusSchema(ctx, resource).reportsHealth
}
