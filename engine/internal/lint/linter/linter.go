// Package linter loads an input, or each unit of a repository, and has lint check it.
package linter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/engine/internal/lint/schema/crds"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/loader/units"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Options are those of engine.LintOptions.
type Options struct {
	KubeVersion string
	CRDs        []string
	Schemas     []string
}

// Result has the fields of engine.LintResult.
type Result struct {
	Findings                       manifest.Findings
	KubeVersion                    string
	Checked, Unchecked, Suppressed int
	Units                          []*units.Unit
	Excerpts                       func() *lint.Excerpts
}

// Input lints one input.
func Input(ctx context.Context, in loader.Input, options Options) (*Result, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	bundle, err := l.prepare(in).Inspect(ctx, loader.AllChecks)
	if err != nil {
		return nil, err
	}
	bundle.Findings = slices.Concat(bundle.Findings, l.unreadable)
	checked, err := l.check(ctx, bundle, nil)
	if err != nil {
		return nil, err
	}
	return &Result{
		Findings: checked.Findings, KubeVersion: l.version(),
		Checked: len(bundle.Objects) - checked.Unchecked, Unchecked: checked.Unchecked, Suppressed: bundle.Suppressed + checked.Suppressed,
		Excerpts: sync.OnceValue(func() *lint.Excerpts { return lint.NewExcerpts(bundle.Objects, bundle.Secrets) }),
	}, nil
}

// linter is the cluster that the options describe.
type linter struct {
	minor     int
	crds      []*manifest.Object
	catalogue *crds.Catalogue
	// unreadable says which of the options' CRDs could not be read.
	unreadable manifest.Findings
}

func newLinter(ctx context.Context, options Options) (l linter, err error) {
	if l.minor, err = parseKubeMinor(options.KubeVersion); err != nil {
		return l, err
	}
	if slices.Contains(options.CRDs, "-") {
		return l, errors.New("LintOptions.CRDs takes a file, a directory or a URL, not standard input")
	}
	if l.catalogue, err = crds.NewCatalogue(options.Schemas, &fetch.Fetcher{}); err != nil {
		return l, err
	}
	l.crds, l.unreadable, err = loadCRDs(ctx, options.CRDs)
	return l, err
}

func (l linter) version() string { return fmt.Sprintf("1.%d", l.minor) }

// prepare tells the input's charts of the cluster, and lets its run go on after an error.
func (l linter) prepare(in loader.Input) loader.Input {
	in.Pipeline.KeepGoing, in.Pipeline.UnusedValues = true, origin.Thorough
	in.Pipeline.Capabilities = func(context.Context) (string, []string, error) {
		return fmt.Sprintf("v1.%d.0", l.minor), chart.DefaultAPIs(l.minor), nil
	}
	return in
}

// check lints a bundle. moreCRDs count where neither the bundle nor the options have one for a kind.
func (l linter) check(ctx context.Context, bundle *pipeline.Bundle, moreCRDs []*manifest.Object) (lint.Result, error) {
	known := slices.Concat(l.crds, moreCRDs)
	fallbacks, err := l.fallbacksFor(ctx, bundle.Objects, known)
	if err != nil {
		return lint.Result{}, err
	}
	result, err := lint.Run(ctx, lint.Input{
		Input: graph.Input{Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: bundle.Namespace},
		CRDs:  slices.Concat(known, fallbacks.crds), Findings: bundle.Findings,
		KubeMinor: l.minor, Off: bundle.LintOff, Secrets: bundle.Secrets, Relocate: bundle.Relocate,
	})
	fallbacks.soften(&result)
	return result, err
}

func parseKubeMinor(version string) (int, error) {
	if version == "" {
		return schema.Newest, nil
	}
	rest, ok := strings.CutPrefix(strings.TrimPrefix(version, "v"), "1.")
	rest, _, _ = strings.Cut(rest, ".")
	minor, err := strconv.Atoi(strings.TrimSuffix(rest, "+"))
	if !ok || err != nil || minor < schema.Oldest || minor > schema.Newest {
		return 0, fmt.Errorf("kx has no data for Kubernetes %q; give a version from 1.%d to 1.%d", version, schema.Oldest, schema.Newest)
	}
	return minor, nil
}

// loadCRDs takes the CRDs out of each source. A folder of CRDs often holds other YAML too, so only what hides a CRD is
// reported.
func loadCRDs(ctx context.Context, sources []string) (all []*manifest.Object, unreadable manifest.Findings, _ error) {
	harmless := []string{manifest.RuleMissingKind, manifest.RuleNotAnObject, "missing-name"}
	for _, source := range sources {
		in := loader.Input{Files: []string{source}, Pipeline: pipeline.Options{NoDefaults: true}}
		bundle, err := in.Quiet().Inspect(ctx, loader.NoChecks)
		if err != nil {
			return nil, nil, err
		}
		found := slices.DeleteFunc(bundle.Objects, func(o *manifest.Object) bool { return !lint.IsCRD(o.Ref()) })
		problems := slices.DeleteFunc(bundle.Findings, func(f manifest.Finding) bool {
			return f.Severity != manifest.Error || slices.Contains(harmless, f.Rule)
		})
		if len(found) == 0 && len(problems) == 0 {
			problems = append(problems, manifest.Position{File: project.WithoutCredentials(source)}.Errorf("source",
				"LintOptions.CRDs found no apiextensions.k8s.io/v1 CustomResourceDefinition here; check the path"))
		}
		all, unreadable = append(all, found...), append(unreadable, problems...)
	}
	return all, unreadable, nil
}
