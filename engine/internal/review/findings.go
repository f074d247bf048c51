package review

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/engine/internal/lint/schema/crds"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// Review returns the Difference, and the findings that are new: the refused updates, and what lint has to say.
func (p Pair) Review(ctx context.Context) (*plan.Plan, manifest.Findings, error) {
	p.CRDs = slices.Concat(p.CRDs, crds.For(p.After.Objects))
	made, err := p.Difference()
	if err != nil || !made.Changes() {
		return made, nil, err
	}
	found, err := p.newFindings(ctx)
	found = slices.DeleteFunc(found, func(f manifest.Finding) bool { // the graph's warnings are among the plan's
		return slices.ContainsFunc(made.Findings, func(said manifest.Finding) bool { return said.Rule == f.Rule && said.String() == f.String() })
	})
	for _, f := range made.Findings {
		if f.Rule == ruleRefusedUpdate {
			found = append(found, f)
		}
	}
	found = p.After.Relocate(ctx, found)
	if p.Adjust != nil {
		found = slices.DeleteFunc(p.Adjust(ctx, found), func(f manifest.Finding) bool { return f.Severity == manifest.Info })
	}
	slices.SortStableFunc(found, func(a, b manifest.Finding) int { return cmp.Compare(a.Severity, b.Severity) }) // errors first
	return made, found, err
}

// newFindings returns the errors and warnings that lint has for the later objects and not for the earlier ones.
func (p Pair) newFindings(ctx context.Context) (manifest.Findings, error) {
	after, err := p.lint(ctx, p.After)
	if err != nil || len(after) == 0 {
		return nil, err
	}
	before, err := p.lint(ctx, p.Before)
	if err != nil {
		return nil, err
	}
	known := map[findingKey]int{}
	for _, f := range before {
		known[keyOf(f)]++
	}
	return slices.DeleteFunc(after, func(f manifest.Finding) bool {
		known[keyOf(f)]--
		return known[keyOf(f)] >= 0
	}), nil
}

func (p Pair) lint(ctx context.Context, b *pipeline.Bundle) (manifest.Findings, error) {
	result, err := lint.Run(ctx, lint.Input{
		Input: graph.Input{Objects: b.Objects, DependsOn: b.DependsOn, Charts: b.Charts, Namespace: b.Namespace},
		CRDs:  p.CRDs, Off: b.LintOff, Secrets: b.Secrets,
	})
	// That a kind has no schema is no news about the change.
	return slices.DeleteFunc(result.Findings, func(f manifest.Finding) bool {
		return f.Severity == manifest.Info || f.Rule == rules.NotChecked
	}), err
}

// findingKey leaves out what shifts when something is added above a finding: its line, and the indexes in its path.
type findingKey struct {
	object              object.ID
	rule, path, message string
}

var index = regexp.MustCompile(`\[\d+\]`)

func keyOf(f manifest.Finding) findingKey {
	key := findingKey{rule: f.Rule, path: index.ReplaceAllString(f.Path, "[]"), message: index.ReplaceAllString(f.Message, "[]")}
	if f.Object != nil {
		key.object = f.Object.ID()
	}
	return key
}
