package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/risk"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

// reviewer looks at the steps as a whole.
type reviewer struct {
	*ordering
	// result is the plan that it finishes.
	result *plan.Plan
}

// review adds what a reviewer needs to know, and returns the finished plan, or all the errors that the passes found.
func review(ctx context.Context, ordered *ordering) (*plan.Plan, error) {
	r := reviewer{ordered, ordered.draft()}
	p := r.result
	p.Findings = slices.Clone(r.findings)
	p.Health = r.healthRules()
	p.HealthChanged = p.Named() && !r.offline() && !slices.Equal(p.Health, r.stored.Health)
	r.describeSources()
	r.checkAdmission(ctx)
	r.foreseeOutputs()
	r.refuseAccidents()
	r.checkHome(ctx)
	r.mentionStrays(ctx)
	r.checkDefinitionUpgrades(ctx)
	r.listMissingRights(ctx)
	for _, it := range slices.Concat(r.items, r.departures) {
		p.Findings = append(p.Findings, it.findings...)
	}
	if err := p.Findings.Err(); err != nil {
		return nil, err
	}
	if err := r.draftRevision(ctx); err != nil {
		return nil, err
	}
	if p.Named() && !r.offline() {
		ends := p.EndsInstallation() && p.InventoryVersion != "" && (len(p.Record().Kept) == 0 || r.stored.Current() != nil)
		record := p.Record()
		if !slices.ContainsFunc(r.stored.Uninstalling, r.Options.Selects) {
			record.Uninstalling = r.stored.Uninstalling
		}
		p.Bookkeeping = p.Bookkeeping || ends || !installation.SameMembers(r.stored, record)
	}
	p.Risks, p.Made = risk.Assess(p), time.Now()
	return p, nil
}

// healthRules returns the user's rules that hold from this run on. A run that takes nothing from kx.yaml, and does not go
// back to a whole revision, leaves them as they are.
func (r *request) healthRules() rule.Set {
	if r.Mode == plan.ModeApply || r.Draft.RollbackTo > 0 && !r.Options.Partial() {
		return r.bundle.Health
	}
	return r.stored.Health
}

// checkHome reports an inventory that would have no namespace to live in.
func (r reviewer) checkHome(ctx context.Context) {
	if !r.Named() || r.Mode == plan.ModeDelete || r.InventoryVersion != "" || r.result.Home() != nil || r.namespaceExists(ctx, r.Installation.Namespace) {
		return
	}
	r.result.Findings = append(r.result.Findings, manifest.Finding{Rule: "missing-namespace", Severity: manifest.Error, Message: fmt.Sprintf(
		"namespace %q, where the inventory would live, is neither in the cluster nor in the input; add it, or choose another with Input.Namespace",
		r.Installation.Namespace)})
}
