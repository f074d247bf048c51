package chart

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// loaded is a chart with its values, ready to be rendered any number of times.
type loaded struct {
	// chart has only the subcharts that the values enable. instrumented is the same with the limits built in.
	chart, instrumented *helm.Chart
	// dir is the chart's folder, if it is one on this machine.
	dir string
	// given are the user's values, and values are those with the chart's defaults.
	given, values map[string]any
	// digest covers the chart, its subcharts and the given values.
	digest        string
	crds          []*manifest.Object
	crdFindings   manifest.Findings
	unknownValues []string
}

func (r *Release) load(ctx context.Context) (l *loaded, err error) {
	defer func() {
		// Helm takes the types of some fields for granted, such as those of import-values.
		if cause := recover(); cause != nil {
			l, err = nil, fmt.Errorf("Helm's loader crashed on it (%v); check Chart.yaml and the values", cause) //nolint:staticcheck // a name
		}
	}()
	l = &loaded{}
	if l.chart, l.dir, err = r.obtain(ctx, *r.source.Helm); err != nil {
		return nil, err
	}
	if l.chart.Metadata.Type == "library" {
		return nil, errors.New("it is a library chart, which only other charts can use")
	}
	if err := r.addDependencies(ctx, l.chart, l.dir, nil); err != nil {
		return nil, err
	}
	if l.given, err = r.givenValues(ctx); err != nil {
		return nil, err
	}
	l.digest, l.unknownValues = digestOf(l.chart, l.given), unknownValues(l.chart, l.given)
	given := fieldpath.Clone(l.given)
	if err := chartutil.ProcessDependencies(l.chart, given); err != nil {
		return nil, fmt.Errorf("its dependencies: %w", err)
	}
	if l.values, err = r.withDefaults(l.chart, given); err != nil {
		return nil, err
	}
	l.instrumented = instrumentChart(l.chart)
	l.crds, l.crdFindings = r.readCRDs(l)
	return l, nil
}

// obtain reads or fetches a chart. dir is its folder, if it is one on this machine.
func (s Surroundings) obtain(ctx context.Context, c project.Chart) (chart *helm.Chart, dir string, err error) {
	if c.Repo == "" {
		info, err := os.Stat(c.Chart)
		switch {
		case err == nil && info.IsDir():
			if _, err := os.Stat(filepath.Join(c.Chart, chartutil.ChartfileName)); err != nil {
				return nil, "", errors.New("the folder has no Chart.yaml; for plain manifests, use path in place of helm")
			}
			chart, err = loader.LoadDir(c.Chart)
			return chart, c.Chart, err
		case err == nil:
			chart, err = loader.LoadFile(c.Chart)
			return chart, "", err
		case errors.Is(err, fs.ErrPermission):
			return nil, "", err
		case filepath.IsAbs(c.Chart) || strings.HasPrefix(c.Chart, "."):
			return nil, "", errors.New("there is no such folder or archive")
		}
	}
	chart, err = s.download(ctx, fetch.Chart{Repo: c.Repo, Name: c.Chart, Version: c.Version, PlainHTTP: c.PlainHTTP})
	return chart, "", err
}

func (s Surroundings) download(ctx context.Context, wanted fetch.Chart) (*helm.Chart, error) {
	content, err := s.Fetcher.Chart(ctx, wanted)
	if errors.Is(err, fetch.ErrScheme) && !s.Fetcher.Offline() {
		content.Data, err = pullWithHelm(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(content.Data))
}

// walkCharts visits a chart and all its subcharts.
func walkCharts(chart *helm.Chart, visit func(*helm.Chart)) {
	visit(chart)
	for _, subchart := range chart.Dependencies() {
		walkCharts(subchart, visit)
	}
}

// digestOf covers what can change a chart's output. It leaves out a README and its kin, though a template could read
// one: a change in the output is noticed in any case.
func digestOf(chart *helm.Chart, given map[string]any) string {
	var parts []string
	walkCharts(chart, func(c *helm.Chart) {
		hash := sha256.New()
		hash.Write(object.Encode([]any{c.Metadata, c.Values}))
		for _, template := range c.Templates {
			fmt.Fprintf(hash, "%q %x", template.Name, sha256.Sum256(template.Data))
		}
		parts = append(parts, hex.EncodeToString(hash.Sum(nil)))
	})
	// The loader gives subcharts in no fixed order.
	sum := sha256.Sum256(object.Encode([]any{union(parts), given}))
	return hex.EncodeToString(sum[:])
}

// instrumentChart returns a copy of a chart whose templates check the limits.
func instrumentChart(chart *helm.Chart) *helm.Chart {
	copied := *chart
	copied.Templates = make([]*common.File, len(chart.Templates))
	parallel.For(len(chart.Templates), func(i int) {
		template := *chart.Templates[i]
		template.Data = []byte(instrument(string(template.Data)))
		copied.Templates[i] = &template
	})
	var subcharts []*helm.Chart
	for _, subchart := range chart.Dependencies() {
		subcharts = append(subcharts, instrumentChart(subchart))
	}
	copied.SetDependencies(subcharts...)
	return &copied
}

// readCRDs returns the objects in the crds folders of a chart and its enabled subcharts.
func (r *Release) readCRDs(l *loaded) (objects []*manifest.Object, findings manifest.Findings) {
	for _, crd := range l.chart.CRDObjects() {
		parsed, problems := r.file(l, filepath.ToSlash(crd.Filename)).Parse(crd.File.Data)
		for _, o := range parsed {
			// Helm 2 wanted "helm.sh/hook: crd-install" here. Later ones install all of crds/ and run none of it as a hook.
			if isHook(o) {
				o = edited(o, o.Body().Delete("metadata", "annotations", hookAnnotation))
			}
			objects = append(objects, o)
		}
		findings = append(findings, problems...)
	}
	return objects, findings
}

// file describes one of a chart's files for messages. name starts with the chart's name.
func (r *Release) file(l *loaded, name string) manifest.File {
	if _, inside, ok := strings.Cut(name, "/"); ok && l.dir != "" {
		name = filepath.Join(l.dir, inside)
	}
	return manifest.File{Name: name, Source: r.source.Name, Generated: true}
}
