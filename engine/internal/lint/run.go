package lint

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/lintrule"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

const ruleUnknownRule = "unknown-rule"

// Input is a whole installation.
type Input struct {
	graph.Input
	// CRDs supply schemas, and are not themselves checked.
	CRDs []*manifest.Object
	// Findings are those of earlier stages, to be sorted in with the rest.
	Findings  manifest.Findings
	KubeMinor int
	Off       []string
	// Secrets are masked in lint's own messages. It may be nil.
	Secrets *secret.Set
	// Relocate, if set, moves lint's own findings to the lines that the user can edit.
	Relocate func(context.Context, manifest.Findings) manifest.Findings
}

// Result holds the findings in the order of their files and lines.
type Result struct {
	Findings manifest.Findings
	// Unchecked counts the objects that had no schema.
	Unchecked int
	// Suppressed counts lint's own findings that were turned off.
	Suppressed int
}

// outcome is what is kept of one object, whose tree is used for the next one as soon as it has been checked.
type outcome struct {
	checked    bool
	findings   manifest.Findings
	suppressed int
	podLabels  []rules.LabelSet
	selector   rules.LabelSet
}

// Run checks each object, and then how they fit together.
func Run(ctx context.Context, in Input) (Result, error) {
	checker := NewChecker(slices.Concat(in.Objects, in.CRDs), CheckerOptions{KubeMinor: in.KubeMinor, Off: in.Off, Namespace: in.Namespace})
	neighbours, hasServices := rules.NewNeighbours(in.Objects, in.Namespace), slices.ContainsFunc(in.Objects, isService)
	outcomes := make([]outcome, len(in.Objects))

	var wg sync.WaitGroup
	var g *graph.Graph
	var graphFindings manifest.Findings
	wg.Go(func() { g, graphFindings = graph.Build(in.Input) })
	parallel.For(len(outcomes), func(i int) {
		if ctx.Err() == nil {
			outcomes[i] = checker.examine(ctx, in.Objects[i], neighbours, hasServices)
		}
	})
	wg.Wait()
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}

	checker.warnOfIdleServices(in.Objects, outcomes)
	result := checker.gather(in.Objects, outcomes, g)
	wanted := checker.unignored(graphFindings, g)
	result.Suppressed += len(graphFindings) - len(wanted)
	result.Findings = slices.Concat(result.Findings, wanted, checker.misspeltRulesOff())
	for i, f := range result.Findings {
		result.Findings[i].Message = in.Secrets.Text(f.Message)
	}
	if in.Relocate != nil {
		result.Findings = in.Relocate(ctx, result.Findings)
	}
	result.Findings = merge(in.Findings, result.Findings)
	return result, nil
}

var scratches = sync.Pool{New: func() any { return new(object.Scratch) }}

func (c *Checker) examine(ctx context.Context, o *manifest.Object, neighbours *rules.Neighbours, hasServices bool) outcome {
	scratch := scratches.Get().(*object.Scratch)
	defer scratches.Put(scratch)
	body := scratch.Map(o.Body())
	report := c.NewReport(o, body)
	defer report.Close()
	report.SkipPlaceholders()
	ssa.NormalizeFrom(o.Body(), body, c.SchemaOf(o.Ref()))
	result := outcome{checked: report.Check(), selector: maps.Clone(report.ServiceSelector())}
	valid := !report.Failed()
	report.CheckReferences(neighbours)
	if hasServices {
		for _, labels := range report.PodLabels() {
			result.podLabels = append(result.podLabels, maps.Clone(labels))
		}
	}
	result.findings, result.suppressed = report.Findings(c.turnedOff(o))
	// The server, too, puts only a valid object to its admission policies.
	if valid {
		for _, verdict := range c.admission().Review(ctx, o, body) {
			c.note(&result, o, verdict.Finding)
		}
	}
	for _, id := range annotation.IgnoredRules(o) {
		if match, ok := misspeltRule(id); ok {
			c.note(&result, o, o.Warnf(ruleUnknownRule, fieldpath.Path{"metadata", "annotations", annotation.LintIgnoreKey},
				"%q is no rule of kx; did you mean %s?", id, match))
		}
	}
	return result
}

// note adds a finding to an object's outcome, or counts it as suppressed.
func (c *Checker) note(result *outcome, o *manifest.Object, finding manifest.Finding) {
	if c.turnedOff(o)(finding.Rule) {
		result.suppressed++
	} else {
		result.findings = append(result.findings, finding)
	}
}

func (c *Checker) gather(objects []*manifest.Object, outcomes []outcome, g *graph.Graph) (result Result) {
	for i, outcome := range outcomes {
		o := objects[i]
		// An operator or an aggregated server may add a kind where no ordinary CRD could.
		provided := func(f manifest.Finding) bool { return f.Rule == rules.UnknownKind && isProvided(g, o) }
		if at := slices.IndexFunc(outcome.findings, provided); at >= 0 {
			outcome.checked, outcome.findings = false, slices.Delete(outcome.findings, at, at+1)
			c.note(&outcome, o, o.Warnf(rules.NotChecked, fieldpath.Path{"kind"}, "%s",
				rules.NoSchema(o.Ref(), "name its CRD with LintOptions.CRDs, if it has one")))
		}
		if !outcome.checked {
			result.Unchecked++
		}
		result.Suppressed += outcome.suppressed
		result.Findings = append(result.Findings, outcome.findings...)
	}
	return result
}

// merge sorts the findings of earlier stages in with lint's own, less those that both have made.
func merge(earlier, own manifest.Findings) manifest.Findings {
	type subject struct {
		rule string
		obj  object.Ref
	}
	said := map[subject]bool{}
	for _, f := range earlier {
		if f.Object != nil && f.Rule == rules.AnnotationsTooLarge {
			said[subject{f.Rule, *f.Object}] = true
		}
	}
	own = slices.DeleteFunc(own, func(f manifest.Finding) bool { return f.Object != nil && said[subject{f.Rule, *f.Object}] })
	all := slices.Concat(earlier, own)
	slices.SortStableFunc(all, compareFindings)
	return all
}

func (c *Checker) misspeltRulesOff() (findings manifest.Findings) {
	for _, id := range c.off {
		if match, ok := misspeltRule(id); ok && !slices.Contains(c.off, ruleUnknownRule) {
			findings = append(findings, manifest.Finding{Rule: ruleUnknownRule, Severity: manifest.Warning,
				Message: "lint.disable in kx.yaml names " + strconv.Quote(id) + ", which is no rule of kx; did you mean " + match + "?"})
		}
	}
	return findings
}

// misspeltRule finds only near misses, since users' checks have rule ids of their own.
func misspeltRule(id string) (string, bool) {
	match, ok := nearest.Match(id, lintrule.IDs())
	return match, ok && match != id
}

// unignored filters the graph's warnings. Its errors stay, since apply could not go on with them.
func (c *Checker) unignored(findings manifest.Findings, g *graph.Graph) manifest.Findings {
	return slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		if f.Severity == manifest.Error || f.Object == nil {
			return f.Severity != manifest.Error && slices.Contains(c.off, f.Rule)
		}
		node := g.Find(f.Object.ID(), "")
		return node != nil && node.Object != nil && c.turnedOff(node.Object)(f.Rule)
	})
}

func isProvided(g *graph.Graph, o *manifest.Object) bool {
	node := g.Find(o.ID(), "")
	return node != nil && slices.ContainsFunc(node.Providers, func(p graph.Provider) bool { return p.Named })
}
