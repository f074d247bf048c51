// Package load reads or fetches a chart with its dependencies and the user's values.
package load

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// Options say how to reach charts and values.
type Options struct {
	Fetcher *fetch.Fetcher
	// ReadValues returns the text of a values file, given its path or address.
	ReadValues func(ctx context.Context, location string) ([]byte, error)
	Stdin      io.Reader
	Log        func(message string)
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
	Digest        string
	UnknownValues []string
}

// Chart loads the chart of a source.
func Chart(ctx context.Context, s project.Source, o Options) (l *Loaded, err error) {
	defer func() {
		// Helm takes the types of some fields for granted.
		if cause := recover(); cause != nil {
			l, err = nil, fmt.Errorf("Helm's loader crashed on it (%v); check Chart.yaml and the values", cause) //nolint:staticcheck // a name
		}
	}()
	chart, dir, err := o.Obtain(ctx, *s.Helm)
	if err != nil {
		return nil, err
	}
	if chart.Metadata.Type == "library" {
		return nil, errors.New("it is a library chart, which only other charts can use")
	}
	if err := (dependencies{o, s.Helm.PlainHTTP, projectRoot(dir)}).add(ctx, chart, dir, nil); err != nil {
		return nil, err
	}
	l = &Loaded{Chart: &render.Chart{Helm: chart, Source: s.Name, Dir: dir}}
	if l.Given, l.Files, err = o.givenValues(ctx, *s.Helm); err != nil {
		return nil, err
	}
	l.Digest, l.UnknownValues = digestOf(chart, l.Given), unknownValues(chart, l.Given)
	if l.Configured, err = l.Chart.Configure(l.Given); err != nil {
		return nil, err
	}
	return l, o.validate(s.Name, l.Configured)
}

// Obtain reads or fetches a chart. dir is its folder, if it is one on this machine.
func (o Options) Obtain(ctx context.Context, c project.Chart) (chart *helm.Chart, dir string, err error) {
	if c.Repo == "" {
		info, err := os.Stat(c.Chart)
		switch {
		case err == nil && info.IsDir():
			if _, err := os.Stat(filepath.Join(c.Chart, chartutil.ChartfileName)); err != nil {
				return nil, "", errors.New("the folder has no Chart.yaml; for plain manifests, use path in place of helm")
			}
			chart, err = loadDir(c.Chart, projectRoot(c.Chart))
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
	chart, err = o.download(ctx, fetch.Chart{Repo: c.Repo, Name: c.Chart, Version: c.Version, PlainHTTP: c.PlainHTTP})
	return chart, "", err
}

func (o Options) download(ctx context.Context, wanted fetch.Chart) (*helm.Chart, error) {
	content, err := o.Fetcher.Chart(ctx, wanted)
	if errors.Is(err, fetch.ErrScheme) && !o.Fetcher.Offline() {
		content.Data, err = pullWithHelm(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(content.Data))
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
