package linter

import (
	"context"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/loader/units"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Repository lints each unit under some paths.
func Repository(ctx context.Context, paths []string, in loader.Input, options Options) (*Result, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	set, err := units.Load(ctx, paths, l.prepare(in), loader.AllChecks)
	if err != nil {
		return nil, err
	}
	return l.checkUnits(ctx, set)
}

// Environments lints each of a project's environments as a unit.
func Environments(ctx context.Context, environments []loader.Input, options Options) (*Result, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	environments = slices.Clone(environments)
	for i, in := range environments {
		environments[i] = l.prepare(in)
	}
	set, err := units.Environments(ctx, environments, loader.AllChecks)
	if err != nil {
		return nil, err
	}
	return l.checkUnits(ctx, set)
}

func (l linter) checkUnits(ctx context.Context, set *units.Set) (*Result, error) {
	definitions := repository.NewDefinitions(set.CRDs)
	checked := make(map[*units.Unit]*lint.Result, len(set.Units))
	for _, u := range set.Units {
		checked[u] = &lint.Result{}
	}
	err := units.Each(ctx, set.Units, func(u *units.Unit) (err error) {
		result := checked[u]
		*result, err = l.check(ctx, u.Bundle, u.Definitions(definitions))
		result.Findings = append(u.PartFindings(ctx), u.Adjust(ctx, result.Findings)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	result := &Result{KubeVersion: l.version(), Units: set.Units}
	var merged repository.Merger
	merged.Add(l.unreadable, "")
	var bundles []*pipeline.Bundle
	for _, u := range set.Units {
		if u.Obstacle != "" {
			merged.Add(manifest.Findings{u.NotChecked()}, u.Environment)
			continue
		}
		merged.Add(checked[u].Findings, u.Environment)
		result.Checked += len(u.Bundle.Objects) - checked[u].Unchecked
		result.Unchecked += checked[u].Unchecked
		result.Suppressed += u.Bundle.Suppressed + checked[u].Suppressed
		bundles = append(bundles, u.Bundle)
	}
	result.Findings = merged.Sorted()
	result.Excerpts = sync.OnceValue(func() *lint.Excerpts { return excerptsOf(bundles, set.Placer) })
	return result, nil
}

// excerptsOf masks the Secret values of every unit in the lines of all, since units share files.
func excerptsOf(bundles []*pipeline.Bundle, placer *repository.Placer) *lint.Excerpts {
	objects, secrets := placer.Placed(), &secret.Set{}
	for _, bundle := range bundles {
		for _, value := range bundle.Secrets.SensitiveValues() {
			secrets.AddSensitive(value)
		}
		objects = append(objects, bundle.Objects...)
	}
	for _, o := range objects {
		for version := o; version != nil; version = version.Previous() {
			if version.IsSecret() {
				secrets.AddObject(version.Map())
			}
		}
	}
	return lint.NewExcerpts(objects, secrets)
}
