// Package render runs a Helm chart's templates, as a pure function: all that a template can learn of the world comes
// in through Input. Templates are parsed once, so rendering again is cheap, also with other values.
//
// Helm's engine parses on every call and has no limits, so this package executes the templates itself. It takes their
// data and Helm's own functions from that engine.
package render

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// Chart is a chart with all of its subcharts. It is safe for concurrent use, and must not be changed once it is used.
type Chart struct {
	Helm *helm.Chart
	// Source names the chart's source, and Dir is its folder if it has one. Both go into the objects' positions.
	Source, Dir string
	// SkipCRDs leaves out the objects in crds/.
	SkipCRDs bool
	// Templates may be shared with other charts, so that the same template is parsed once for all. It may be nil.
	Templates *Templates

	ownTemplates Templates
	crds         parallel.Memo[file, documents]
	// outputs has, for each template, its first output with the objects in it. Most outputs are the same the next time.
	outputs sync.Map
}

// Templates holds parsed templates. The zero value is ready, and safe for concurrent use.
type Templates struct{ parsed parallel.Memo[file, parsed] }

// file is one of a chart's files. Its name starts with the chart's.
type file struct{ name, text string }

// Configured is a chart with values.
type Configured struct {
	// Helm has only the subcharts that the values enable, and Values has the charts' defaults too.
	Helm   *helm.Chart
	Values map[string]any

	chart *Chart
	// templates are in the order in which Helm reads them, in which a later definition replaces an earlier one.
	templates []chartTemplate
	crds      documents
	// knowsFloats is true if a template asks whether something is a float64.
	knowsFloats bool
}

type chartTemplate struct {
	file
	parsed
	// basePath is the templates folder of the chart or subchart that the template belongs to.
	basePath string
}

// Configure returns the chart with the user's values. It does not check them against the chart's schema.
func (c *Chart) Configure(given map[string]any) (configured *Configured, err error) {
	defer func() {
		// Helm takes the types of some fields for granted, such as those of import-values.
		if cause := recover(); cause != nil {
			configured, err = nil, fmt.Errorf("its dependencies and values do not fit together (%v); check Chart.yaml and the values", cause)
		}
	}()
	configured, given = &Configured{Helm: copyChart(c.Helm), chart: c}, fieldpath.Clone(given)
	if err := chartutil.ProcessDependencies(configured.Helm, given); err != nil {
		return nil, fmt.Errorf("its dependencies: %w", err)
	}
	if configured.Values, err = util.CoalesceValues(configured.Helm, given); err != nil {
		return nil, err
	}
	templates := listTemplates(configured.Helm)
	parallel.For(len(templates), func(i int) {
		f := templates[i].file
		templates[i].parsed = cmp.Or(c.Templates, &c.ownTemplates).parsed.Get(f, func() parsed { return parseTemplate(f) })
	})
	for _, t := range templates {
		if t.err != nil {
			return nil, t.err
		}
		configured.knowsFloats = configured.knowsFloats || strings.Contains(t.text, `"float64"`)
	}
	configured.templates = templates
	if !c.SkipCRDs {
		for _, crd := range configured.Helm.CRDObjects() {
			f := file{filepath.ToSlash(crd.Filename), string(crd.File.Data)}
			configured.crds.add(c.crds.Get(f, func() documents { return c.readCRDs(f) }))
		}
	}
	return configured, nil
}

// CRDs returns the objects in the crds folders of the chart and its enabled subcharts.
func (c *Configured) CRDs() []*manifest.Object { return c.crds.objects }

// Walk visits a chart and all its subcharts.
func Walk(chart *helm.Chart, visit func(*helm.Chart)) {
	visit(chart)
	for _, subchart := range chart.Dependencies() {
		Walk(subchart, visit)
	}
}

// copyChart copies the parts of a chart that Helm changes when it processes the dependencies.
func copyChart(chart *helm.Chart) *helm.Chart {
	copied := *chart
	copied.Metadata, copied.Values = new(*chart.Metadata), fieldpath.Clone(chart.Values)
	copied.Metadata.Dependencies = slices.Clone(chart.Metadata.Dependencies)
	for i, dependency := range copied.Metadata.Dependencies {
		copied.Metadata.Dependencies[i] = new(*dependency)
	}
	var subcharts []*helm.Chart
	for _, subchart := range chart.Dependencies() {
		subcharts = append(subcharts, copyChart(subchart))
	}
	copied.SetDependencies(subcharts...)
	return &copied
}

func listTemplates(chart *helm.Chart) (templates []chartTemplate) {
	Walk(chart, func(c *helm.Chart) {
		for _, t := range c.Templates {
			if isPartial(t.Name) || !strings.EqualFold(c.Metadata.Type, "library") {
				f := file{path.Join(c.ChartFullPath(), t.Name), string(t.Data)}
				templates = append(templates, chartTemplate{file: f, basePath: path.Join(c.ChartFullPath(), "templates")})
			}
		}
	})
	slices.SortStableFunc(templates, func(a, b chartTemplate) int {
		if deeper := strings.Count(b.name, "/") - strings.Count(a.name, "/"); deeper != 0 {
			return deeper
		}
		return strings.Compare(b.name, a.name)
	})
	return templates
}

// isPartial reports a file that only defines templates for others.
func isPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }
