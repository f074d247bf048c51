// Package load reads or fetches a chart with its dependencies and the user's values.
package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/internal/object"
)

// Options say how to reach charts and values.
type Options struct {
	Fetcher *fetch.Fetcher
	// ReadValues returns the text of a values file, given its path or address, or "-".
	ReadValues func(ctx context.Context, location string) ([]byte, error)
	Log        func(message string)
	// Cache may be nil.
	Cache *Cache
}

// Loaded is a chart with its values, ready to be rendered any number of times.
type Loaded struct {
	// Chart is the chart as it was read, and Configured the same with the given values.
	Chart      *render.Chart
	Configured *render.Configured
	// Given are the user's values, merged from Files and then from the source's own values.
	Given map[string]any
	Files []ValuesFile
	// Digest covers the chart, its subcharts and the given values.
	Digest string
}

// Chart loads the chart of a source.
func Chart(ctx context.Context, s project.Source, o Options) (l *Loaded, err error) {
	defer recoverFromHelm(&err)
	o.Cache = cmp.Or(o.Cache, &Cache{})
	chart, dir, err := o.Read(ctx, *s.Helm)
	if err != nil {
		return nil, err
	}
	if chart.Metadata.Type == "library" {
		return nil, errors.New("it is a library chart, which only other charts can use")
	}
	l = &Loaded{Chart: &render.Chart{Helm: chart, Source: s.Name, Dir: dir, SkipCRDs: s.Helm.SkipCRDs, Templates: &o.Cache.templates}}
	if l.Given, l.Files, err = o.givenValues(ctx, *s.Helm); err != nil {
		return nil, err
	}
	l.Digest = digestOf(chart, l.Given)
	if l.Configured, err = l.Chart.Configure(l.Given); err != nil {
		return nil, err
	}
	if err := sops.CheckValues(object.Encode(l.Configured.Values)); err != nil {
		return nil, err
	}
	if s.Helm.SkipSchemaValidation {
		return l, nil
	}
	if err := o.validate(ctx, s.Name, l.Configured.Helm, l.Configured.Values, dir); err != nil {
		return nil, &SchemaError{l, err}
	}
	return l, nil
}

// digestOf covers what can change a chart's output. It leaves out a README and its kin, though a template could read
// one: a change in the output is noticed in any case.
func digestOf(chart *helm.Chart, given map[string]any) string {
	var parts []string
	render.Walk(chart, func(c *helm.Chart) {
		hash := sha256.New()
		hash.Write(object.Encode([]any{c.Metadata, c.Values}))
		for _, template := range c.Templates {
			fmt.Fprintf(hash, "%q %x", template.Name, sha256.Sum256(template.Data))
		}
		parts = append(parts, hex.EncodeToString(hash.Sum(nil)))
	})
	// The loader gives subcharts in no fixed order.
	slices.Sort(parts)
	sum := sha256.Sum256(object.Encode([]any{slices.Compact(parts), given}))
	return hex.EncodeToString(sum[:])
}
