package lint

import (
	"context"
	"slices"
	"sync"

	"github.com/kx-engine/kx/engine/internal/graph"
	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/engine/internal/ssa"
	"github.com/kx-engine/kx/internal/lintrule"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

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
}

// Result holds the findings in the order of their files and lines, and counts the objects that had no schema.
type Result struct {
	Findings  manifest.Findings
	Unchecked int
}

// outcome is what is kept of one object, whose tree is dropped as soon as it has been checked.
type outcome struct {
	checked   bool
	findings  manifest.Findings
	podLabels []labelSet
	selector  labelSet
}

// Run checks each object, and then how they fit together.
func Run(ctx context.Context, in Input) (Result, error) {
	checker := NewChecker(slices.Concat(in.Objects, in.CRDs), CheckerOptions{KubeMinor: in.KubeMinor, Off: in.Off})
	nb := newNeighbours(in.Objects, in.Namespace)
	outcomes := make([]outcome, len(in.Objects))

	var wg sync.WaitGroup
	var g *graph.Graph
	var graphFindings manifest.Findings
	wg.Go(func() { g, graphFindings = graph.Build(in.Input) })
	parallel.For(len(outcomes), func(i int) {
		if ctx.Err() == nil {
			outcomes[i] = checker.examine(in.Objects[i], nb)
		}
	})
	if wg.Wait(); ctx.Err() != nil {
		return Result{}, ctx.Err()
	}

	result := checker.gather(in.Objects, outcomes, g)
	result.Findings = slices.Concat(result.Findings, checker.unignored(graphFindings, g),
		checker.idleServices(in.Objects, outcomes, nb), checker.misspeltRulesOff())
	for i, f := range result.Findings {
		result.Findings[i].Message = in.Secrets.Text(f.Message)
	}
	result.Findings = merge(in.Findings, result.Findings)
	return result, nil
}

func (c *Checker) gather(objects []*manifest.Object, outcomes []outcome, g *graph.Graph) (result Result) {
	for i, outcome := range outcomes {
		o := objects[i]
		// An operator or an aggregated server may add a kind where no ordinary CRD could.
		provided := func(f manifest.Finding) bool { return f.Rule == ruleUnknownKind && isProvided(g, o) }
		if at := slices.IndexFunc(outcome.findings, provided); at >= 0 {
			outcome.checked, outcome.findings = false, slices.Delete(outcome.findings, at, at+1)
			if !c.ignores(o, ruleNotChecked) {
				outcome.findings = append(outcome.findings,
					o.Warnf(ruleNotChecked, fieldpath.Path{"kind"}, "%s", noSchema(o.Ref(), "name its CRD with --crds, if it has one")))
			}
		}
		if !outcome.checked {
			result.Unchecked++
		}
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
		if f.Object != nil && f.Rule == ruleAnnotationSize {
			said[subject{f.Rule, *f.Object}] = true
		}
	}
	own = slices.DeleteFunc(own, func(f manifest.Finding) bool { return f.Object != nil && said[subject{f.Rule, *f.Object}] })
	all := slices.Concat(earlier, own)
	slices.SortStableFunc(all, compareFindings)
	return all
}

func (c *Checker) misspeltRulesOff() (findings manifest.Findings) {
	for _, id := range c.options.Off {
		if match, ok := misspeltRule(id); ok && !slices.Contains(c.options.Off, ruleUnknownRule) {
			findings = append(findings, manifest.Finding{Rule: ruleUnknownRule, Severity: manifest.Warning,
				Message: "lint.disable in kx.yaml names " + quote(id) + ", which is no rule of kx; did you mean " + match + "?"})
		}
	}
	return findings
}

func (c *Checker) examine(o *manifest.Object, nb *neighbours) outcome {
	body := o.Map()
	root := c.rootOf(o, body)
	placeholders := root.placeholders()
	ssa.Normalize(body, c.SchemaOf(o.Ref()))
	result := outcome{checked: root.check(), selector: serviceSelector(root)}
	nb.checkReferences(root)
	if nb.hasServices {
		result.podLabels = podLabels(root)
	}
	for _, id := range annotation.IgnoredRules(o) {
		if match, ok := misspeltRule(id); ok {
			root.at("metadata", "annotations", annotation.LintIgnoreKey).warnf(ruleUnknownRule, "%s is no rule of kx; did you mean %s?", quote(id), match)
		}
	}
	result.findings = withoutPlaceholders(root.findings(), placeholders)
	return result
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
			return f.Severity != manifest.Error && slices.Contains(c.options.Off, f.Rule)
		}
		node := g.Find(f.Object.ID(), "")
		return node != nil && node.Object != nil && c.ignores(node.Object, f.Rule)
	})
}

func isProvided(g *graph.Graph, o *manifest.Object) bool {
	node := g.Find(o.ID(), "")
	return node != nil && slices.ContainsFunc(node.Providers, func(p graph.Provider) bool { return p.Named })
}

func (c *Checker) idleServices(objects []*manifest.Object, outcomes []outcome, nb *neighbours) (findings manifest.Findings) {
	index := podIndex{}
	for i, outcome := range outcomes {
		index.add(nb.namespaceOf(objects[i]), outcome.podLabels)
	}
	for i, outcome := range outcomes {
		if o := objects[i]; !index.selects(nb.namespaceOf(o), outcome.selector) && !c.ignores(o, ruleSelectsNothing) {
			findings = append(findings, o.Warnf(ruleSelectsNothing, fieldpath.Path{"spec", "selector"},
				"no pod template of the input has these labels in the namespace %s; correct them, or make sure that the cluster has such pods",
				nb.namespaceOf(o)))
		}
	}
	return findings
}
