package update

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/review"
)

// Review is what an update does in one environment.
type Review struct {
	Environment string
	review.Pair
	// Lost has a finding for each value and step that had an effect, and no longer has.
	Lost     manifest.Findings
	Defaults []Default
}

// Default is a changed default of the chart of a source.
type Default struct {
	Source string
	origin.ChangedDefault
}

// reviewAll compares the project before and after the update, in each environment that the update reaches.
func reviewAll(ctx context.Context, before, after loader.Input, accept func(Review) error) error {
	olds, err := variantsOf(ctx, before, nil)
	if err != nil {
		return err
	}
	news, err := variantsOf(ctx, after, nil)
	if err != nil {
		return err
	}
	for i, old := range olds {
		if slices.EqualFunc(old.pins, news[i].pins, func(a, b pin) bool { return a.wanted == b.wanted && a.locked == b.locked }) {
			continue
		}
		r, err := compare(ctx, old.in, news[i].in)
		if err == nil {
			err = accept(r)
		}
		if err != nil && old.in.Environment != "" {
			err = fmt.Errorf("in the environment %s, %w", old.in.Environment, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func compare(ctx context.Context, before, after loader.Input) (r Review, err error) {
	// A value that never had an effect is no news, and those that lose theirs are found below.
	before.Pipeline.UnusedValues, after.Pipeline.UnusedValues = origin.Skip, origin.Skip
	if r.Pair, err = review.Change(ctx, before.Quiet(), after); err != nil {
		return r, err
	}
	r.Environment = after.Environment
	for _, name := range slices.Sorted(maps.Keys(r.After.Origins.Charts)) {
		old, now := r.Before.Origins.Charts[name], r.After.Origins.Charts[name]
		if old == nil || old.Helm.Metadata.Version == now.Helm.Metadata.Version && old.Source.Helm.Chart == now.Source.Helm.Chart {
			continue
		}
		r.Lost = append(r.Lost, origin.LostValues(ctx, old, now)...)
		for _, changed := range origin.ChangedDefaults(ctx, old, now) {
			r.Defaults = append(r.Defaults, Default{name, changed})
		}
	}
	// The edit may add a line, so a step's findings are compared by their words.
	idleBefore := map[string]int{}
	for _, f := range r.Before.Findings {
		idleBefore[f.Rule+f.Message]++
	}
	r.After.Findings = slices.DeleteFunc(r.After.Findings, func(f manifest.Finding) bool {
		if f.Rule != pipeline.RuleStepUnused && f.Rule != pipeline.RuleStepNoChange {
			return false
		}
		idleBefore[f.Rule+f.Message]--
		isNew := idleBefore[f.Rule+f.Message] < 0
		if isNew {
			f.Severity = manifest.Warning
			r.Lost = append(r.Lost, f)
		}
		return isNew
	})
	return r, ctx.Err()
}
