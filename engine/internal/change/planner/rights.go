package planner

import (
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/rights"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// listMissingRights replaces the dry runs that failed for lack of a right with one finding that lists all that is missing.
// The server names only the first right that each object lacks.
func (r reviewer) listMissingRights(ctx context.Context) {
	forbidden := slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool {
		return !it.failed() || !refusal.Is(it.refusal, refusal.MissingRight, refusal.Escalation)
	})
	if len(forbidden) == 0 {
		return
	}
	missing := rights.Check(ctx, r.Server, r.result)
	if missing == nil {
		return
	}
	for _, it := range forbidden {
		it.findings = slices.DeleteFunc(it.findings, func(f manifest.Finding) bool { return f.Rule == "rejected" })
	}
	r.result.Findings = append(r.result.Findings, manifest.Finding{Rule: "missing-rights", Severity: manifest.Error, Message: missing.Error()})
}
