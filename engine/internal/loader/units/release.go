package units

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
)

// renderChart renders a release. A failure is an error only if nothing that the cluster alone knows could be its cause.
func (p *part) renderChart(ctx context.Context) *result {
	sources, apis, chart := slices.Clone(p.Sources), p.apis, *p.Chart()
	sources[0].Helm = &chart
	for {
		bundle := p.load(ctx, sources, apis)
		failure, failed := failureOf(bundle)
		if !failed {
			return &result{bundle: bundle}
		}
		// A chart that insists on a CRD has it in a cluster that works, though the repository may not install it.
		demanded := slices.DeleteFunc(slices.Clone(p.chart.asks), func(api string) bool {
			return slices.Contains(apis, api) || !strings.Contains(failure, groupOf(api))
		})
		bySchema := strings.Contains(failure, "do not fit the schema")
		switch {
		case bySchema && !chart.SkipSchemaValidation && p.schemaJudgesUnknown(failure):
			chart.SkipSchemaValidation = true
		case bySchema:
			return &result{bundle: bundle}
		case len(demanded) > 0:
			apis = slices.Concat(apis, demanded)
		case strings.Contains(failure, "it needs Kubernetes"):
			return p.failed(gitops.Unknown(failure))
		case p.Incomplete || wholePlaceholder.Match(chart.Values) || gitops.HasPlaceholder(failure):
			return p.failed(gitops.Unknownf("it fails, perhaps for want of values that only the cluster has: %s", failure))
		case p.chart.usesLookup(failure):
			return p.failed(gitops.Unknownf("it fails, perhaps for want of objects that it looks up in the cluster: %s", failure))
		default:
			return &result{bundle: bundle}
		}
	}
}

// failureOf returns the messages of a chart that could not be rendered.
func failureOf(bundle *pipeline.Bundle) (messages string, failed bool) {
	for _, f := range bundle.Findings {
		if f.Severity == manifest.Error && len(bundle.Objects) == 0 {
			messages += "\n" + f.Message
		}
	}
	return strings.TrimSpace(messages), messages != ""
}

var (
	// wholePlaceholder matches an unknown value, which may be of any type. One inside other text is a string for sure.
	wholePlaceholder = regexp.MustCompile(`[:,\[]"(\$\{\w+\}|` + sops.StandIn + `)"`)
	schemaPointer    = regexp.MustCompile(`at '(/[^']*)'`)
)

// schemaJudgesUnknown reports whether a chart's schema objects to a value that only the cluster knows, or misses one.
func (p *part) schemaJudgesUnknown(failure string) bool {
	if p.Incomplete && (strings.Contains(failure, "missing propert") || strings.Contains(failure, "minLength") || strings.Contains(failure, "got null")) {
		return true
	}
	return slices.ContainsFunc(schemaPointer.FindAllStringSubmatch(failure, -1), func(match []string) bool {
		steps := strings.Split(match[1], "/")[1:]
		for i, step := range steps {
			steps[i] = strings.NewReplacer("~1", "/", "~0", "~", ".", `\.`).Replace(step)
		}
		value := object.JSON(p.Chart().Values.Query(strings.Join(steps, ".")).Raw)
		return value.Type() == object.String && gitops.HasPlaceholder(value)
	})
}
