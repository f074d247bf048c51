package planner

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/parallel"
)

// checkAdmission holds each new object to the Pod Security labels and the admission policies that come in the same
// run. A dry run cannot do that, since the server does not have them yet.
func (r reviewer) checkAdmission(ctx context.Context) {
	var created []*item
	changing := map[*manifest.Object]bool{}
	for _, it := range r.items {
		if it.Role != plan.RoleObject || it.node == nil || it.node.Object == nil || !it.changing {
			continue
		}
		changing[it.node.Object] = true
		if it.Live == nil && !it.failed() && !it.Repeat {
			created = append(created, it)
		}
	}
	parallel.For(len(created), func(i int) {
		it := created[i]
		judged := it.Checked == plan.CheckedServer || it.refusal != nil && !refusal.Is(it.refusal, refusal.WebhookDown)
		for _, verdict := range r.checker.Admit(ctx, it.node.Object) {
			// The write itself will succeed, and the workload may be meant to have no pods yet.
			if verdict.OnlyOfItsPods {
				verdict.Severity = manifest.Warning
			}
			// Where the server has judged by the same rules, it knows better: it may exempt the object, for one.
			if !judged || slices.ContainsFunc(verdict.Grounds, func(o *manifest.Object) bool { return changing[o] }) {
				it.findings = append(it.findings, verdict.Finding)
			}
		}
	})
}
