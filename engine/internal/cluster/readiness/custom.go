package readiness

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// custom judges a custom resource: by the table of known kinds, and where that is silent by the general rules.
func custom(live object.JSON, schema func() statusSchema) Verdict {
	known := knownKindOf(groupAndKind(live))
	if !live.Field("status").Filled() {
		if known.StatusOptional || schema().impossible {
			return Verdict{State: Inert}
		}
		return Verdict{Unknown, "it has no status"}
	}
	verdict := Verdict{Pending, notObserved}
	if !statusIsOutdated(live) {
		verdict = known.judge(live, byGeneralRules(live, schema))
	}
	if verdict.State == Pending {
		// As with a paused Deployment, no wait would end. But nothing says that the object works, so it is not ready.
		for _, field := range []string{"spec.suspend", "spec.paused"} {
			if live.Query(field).Bool() {
				return Verdict{Unknown, fmt.Sprintf("its controller leaves it alone until you set %s to false: %s", field, verdict.Message)}
			}
		}
	}
	return verdict
}

func statusIsOutdated(live object.JSON) bool {
	r := newStatusReader(live)
	return r.outdated(r.status)
}

// ExpectsReport reports whether a kind is one whose controller says how its objects are.
func (d *Diagnoser) ExpectsReport(ctx context.Context, resource *kube.Resource) bool {
	if resource == nil || !resource.HasStatus {
		return false
	}
	schema := d.schemas.get(ctx, d.Client, resource)
	return schema.declaresHealth || schema.declaresGeneration
}
