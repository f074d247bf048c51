package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/loader/units"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/review"
)

// Mirror stands in for the addresses that start with From. To is another address, or a folder of chart archives.
type Mirror struct{ From, To string }

// RenderedUnit is the objects of one unit of a repository.
type RenderedUnit struct {
	// Name is the unit's path, and its environment if it has one.
	Name string
	*Rendered
}

// RenderRepository returns the objects of the units under some paths, which it finds as LintRepository does. A value that only
// a cluster or a SOPS key would give is a placeholder. The findings warn of those, and of all that was left out. If a
// unit has an error, what could be read is returned beside it.
func RenderRepository(ctx context.Context, paths []string, in Input) ([]RenderedUnit, Findings, error) {
	set, warnings, err := loadRepository(ctx, paths, in, loader.GivenChecks)
	var all []RenderedUnit
	for _, u := range set {
		rendered, _ := publishRendered(u.Bundle, nil)
		rendered.Findings = nil
		all = append(all, RenderedUnit{u.Name(), rendered})
	}
	return all, warnings, err
}

// RepositoryImages is Images for the units under some paths, which it finds as LintRepository does.
func RepositoryImages(ctx context.Context, paths []string, in Input) ([]Image, Findings, error) {
	set, warnings, err := loadRepository(ctx, paths, in, loader.NoChecks)
	if err != nil {
		return nil, nil, err
	}
	list := imageList{warnings: warnings}
	for _, u := range set {
		list.add(u.Bundle, u.Name())
	}
	return list.sorted(), list.warnings, nil
}

// loadRepository returns the units that could be read, and fails if one has an error.
func loadRepository(ctx context.Context, paths []string, in Input, checks loader.Checks) (read []*units.Unit, _ Findings, _ error) {
	internal := in.internal()
	internal.Pipeline.UnusedValues = origin.Skip // that is for lint to find, and takes several renderings of each release
	set, err := units.Load(ctx, paths, internal, checks)
	if err != nil {
		return nil, nil, publicError(err, nil)
	}
	found := set.Findings(ctx)
	for _, u := range set.Units {
		if u.Obstacle == "" {
			read = append(read, u)
		}
	}
	return read, findings(found), publicError(found.Err(), nil)
}

// UnitPlan is what a change does to one unit of a repository.
type UnitPlan struct {
	// Name is the unit's path, and its environment if it has one.
	Name string
	*Plan
}

// PlanRepository is PlanAgainst for the units under some paths, which it finds as LintRepository does. It returns a plan for
// each unit that changes or has a warning, and one empty plan if none does. A release whose chart and values stay the same is
// not rendered, so its objects are in no plan.
func PlanRepository(ctx context.Context, paths []string, in Input, revision string) ([]UnitPlan, error) {
	var plans []UnitPlan
	err := review.EachUnit(ctx, paths, in.internal(), revision, func(pair review.UnitPair) error {
		plan, err := reviewPair(ctx, pair.Pair)
		if err == nil && (plan.HasChanges() || len(plan.Warnings) > 0) {
			plans = append(plans, UnitPlan{pair.Name, plan})
		}
		return err
	})
	if err != nil || plans != nil {
		return plans, publicError(err, nil)
	}
	plan, err := reviewPair(ctx, review.NoObjects())
	return []UnitPlan{{Plan: plan}}, err
}
