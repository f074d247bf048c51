package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// ruleIrreversible marks what a rollback cannot undo.
const ruleIrreversible = "irreversible"

// MakeRollback plans going back to a revision, or with 0 to the last good one before the current. Of the bundle it takes
// only the installation's name.
func MakeRollback(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, number int, options plan.Options) (*plan.Plan, error) {
	p, err := open(ctx, cluster, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	target := p.stored.LastGood(p.stored.Next() - 1)
	if number != 0 {
		target, err = p.stored.Find(number)
	} else if target == nil {
		err = fmt.Errorf("installation %q has no earlier revision that succeeded; kx history lists what it has", p.Installation.Name)
	}
	if err != nil {
		return nil, err
	}
	return p.rollBack(ctx, target)
}

func (p *planner) rollBack(ctx context.Context, target *installation.Revision) (*plan.Plan, error) {
	if err := p.restore(ctx, target); err != nil {
		return nil, err
	}
	if target.Status != installation.Succeeded {
		p.bundle.Findings = append(p.bundle.Findings, manifest.Finding{
			Rule: "failed-revision", Severity: manifest.Warning, Message: fmt.Sprintf("revision %d did not succeed when it was applied", target.Number),
		})
		p.Findings = slices.Clone(p.bundle.Findings)
	}
	p.Draft.RollbackTo, p.Draft.Commit = target.Number, target.Commit
	p.operateOnAllCharts(annotation.Rollback)
	return p.make(ctx)
}

// MakeUndo plans the way back from a run that failed. failed is that run's plan, with the objects as the run found them,
// and revision the number that it stored, or 0.
//
// The way leads to the last revision that succeeded. Without one, it leads to the members as the run found them, and if
// there were none, to no installation at all. An object that the run took over is let go, never deleted.
func MakeUndo(ctx context.Context, cluster Cluster, failed *plan.Plan, revision int) (*plan.Plan, error) {
	options := failed.Options
	options.NoPrune = false
	bundle := &pipeline.Bundle{Name: failed.Installation.Name, Namespace: failed.Installation.Namespace, Secrets: failed.Secrets}
	if failed.Draft != nil {
		bundle.History = &failed.Draft.Layout.Keep
	}
	p, err := open(ctx, cluster, bundle, "", options)
	if err != nil {
		return nil, err
	}
	if revision != 0 && p.stored.Next() != revision+1 {
		return nil, errors.New("another run has changed the installation since")
	}
	var before installation.Content
	p.takenOver = map[object.ID]bool{}
	for _, step := range failed.Steps {
		switch {
		case step.Live == nil || step.Role == plan.RoleExternal:
		case !failed.IsMember(step.Live):
			p.takenOver[step.ID()] = true
		case step.IsHook:
			p.carried[step.ID()] = true
		default:
			before.Manifests = append(before.Manifests, step.AsApplied(step.Live))
		}
	}
	if good := p.stored.LastGood(p.stored.Next()); good != nil {
		clear(p.carried)
		return p.rollBack(ctx, good)
	}
	for _, entry := range failed.Retained {
		p.carried[entry.Ref().ID()] = true
	}
	if p.Options.NoHooks = true; len(before.Manifests)+len(p.carried) == 0 {
		return p.destroy(ctx)
	}
	before.Layout.Outputs = p.stored.Outputs
	if err := p.restoreContent(before, "the state before the run"); err != nil {
		return nil, err
	}
	return p.make(ctx)
}

// isIrreversible warns of what going back cannot bring back, and reports whether the object has to stay as it is.
func (p *planner) isIrreversible(it *item, d desire) bool {
	const size, storedVersion = "spec.resources.requests.storage", "spec.versions.#(storage==true).name"
	switch {
	case it.Live == nil && (it.IsClaim() || it.IsContainer()):
		it.warn(ruleIrreversible, "it was deleted, and comes back empty: a rollback does not restore what it held")
	case it.IsClaim():
		now, errNow := resource.ParseQuantity(it.Live.Query(size).String())
		then, errThen := resource.ParseQuantity(d.encoded.Query(size).String())
		if errNow == nil && errThen == nil && now.Cmp(then) > 0 {
			it.warn(ruleIrreversible, "it stays as it is: it has grown to %s, and a claim cannot shrink to %s", &now, &then)
			return true
		}
	case it.IsDefinition() && it.Live != nil:
		for _, stored := range it.Live.Query("status.storedVersions").Array() {
			if !d.encoded.Query(fmt.Sprintf("spec.versions.#(name==%q)", stored.Str)).Exists() {
				it.warn(ruleIrreversible, "it stays as it is: objects may be stored in version %s, which the earlier CRD lacks", stored.Str)
				return true
			}
		}
		if now := it.Live.Query(storedVersion).Str; now != d.encoded.Query(storedVersion).Str {
			it.warn(ruleIrreversible, "objects that were written since stay stored in version %s", now)
		}
	}
	return false
}
