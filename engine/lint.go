package engine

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
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// LintOptions describes the cluster that Lint stands in for.
type LintOptions struct {
	// KubeVersion is a version such as "1.34" or "v1.34.3". Empty means the newest that kx has data for.
	KubeVersion string
	// CRDs are files, directories or URLs with the CRDs that the cluster has already. They are neither transformed nor
	// checked, and a CRD in the input wins over them.
	CRDs []string
}

// LintResult is what Lint found.
type LintResult struct {
	// Findings are sorted by file and line.
	Findings Findings
	// KubeVersion is the version that was checked for, such as "1.34".
	KubeVersion string
	// Checked counts the objects that had a schema, and Unchecked those that had none.
	Checked, Unchecked int
	// Suppressed counts the findings that lint.disable or kx/lint-ignore turned off. They are not among Findings.
	Suppressed int
	// Units lists what LintRepository or LintEnvironments linted. The counts above are sums over them.
	Units []LintUnit

	excerpts func() *lint.Excerpts
}

// Excerpt returns the line of source that a finding points at, with Secret values masked. There is none for a Secret,
// for a document that could not be read, which might be one, or for the output of a chart or a kustomization.
func (r *LintResult) Excerpt(f Finding) (string, bool) {
	if r.excerpts == nil || f.Object == (Ref{}) {
		return "", false
	}
	return r.excerpts().Line(f.Object.Kind, f.File, f.Line)
}

// Lint reads and transforms the input, and checks the result as the API server would, with no cluster. Whatever is
// wrong with the input is among the findings, unreadable files too. The error is for unusable options and for a context
// that has ended.
func Lint(ctx context.Context, in Input, options LintOptions) (*LintResult, error) {
	l, err := newLinter(ctx, options)
	if err != nil {
		return nil, err
	}
	bundle, err := l.load(ctx, in)
	if err != nil {
		return nil, err
	}
	bundle.Findings = slices.Concat(bundle.Findings, l.unreadable)
	checked, err := l.check(ctx, bundle, nil)
	if err != nil {
		return nil, err
	}
	return &LintResult{
		Findings: findings(checked.Findings), KubeVersion: l.version(),
		Checked: len(bundle.Objects) - checked.Unchecked, Unchecked: checked.Unchecked, Suppressed: bundle.Suppressed + checked.Suppressed,
		excerpts: sync.OnceValue(func() *lint.Excerpts { return lint.NewExcerpts(bundle.Objects, bundle.Secrets) }),
	}, nil
}

// linter is the cluster that LintOptions describe.
type linter struct {
	minor int
	crds  []*manifest.Object
	// unreadable says which of the options' CRDs could not be read.
	unreadable manifest.Findings
}

func newLinter(ctx context.Context, options LintOptions) (l linter, err error) {
	if l.minor, err = parseKubeMinor(options.KubeVersion); err != nil {
		return l, err
	}
	if slices.Contains(options.CRDs, "-") {
		return l, errors.New("--crds takes a file, a directory or a URL, not standard input")
	}
	l.crds, l.unreadable, err = loadCRDs(ctx, options.CRDs)
	return l, err
}

func (l linter) version() string { return fmt.Sprintf("1.%d", l.minor) }

func (l linter) load(ctx context.Context, in Input) (*pipeline.Bundle, error) {
	return load(ctx, in, l.loadOptions())
}

func (l linter) loadOptions() loadOptions {
	return loadOptions{checks: true, keepGoing: true, capabilities: func(context.Context) (string, []string, error) {
		return fmt.Sprintf("v1.%d.0", l.minor), chart.DefaultAPIs(l.minor), nil
	}}
}

// check lints a bundle. moreCRDs count where neither the bundle nor the options have one for a kind.
func (l linter) check(ctx context.Context, bundle *pipeline.Bundle, moreCRDs []*manifest.Object) (lint.Result, error) {
	return lint.Run(ctx, lint.Input{
		Input: graph.Input{Objects: bundle.Objects, DependsOn: bundle.DependsOn, Charts: bundle.Charts, Namespace: bundle.Namespace},
		CRDs:  slices.Concat(l.crds, moreCRDs), Findings: bundle.Findings,
		KubeMinor: l.minor, Off: bundle.LintOff, Secrets: bundle.Secrets,
	})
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
func loadCRDs(ctx context.Context, sources []string) (crds []*manifest.Object, unreadable manifest.Findings, _ error) {
	harmless := []string{manifest.RuleMissingKind, manifest.RuleNotAnObject, "missing-name"}
	for _, source := range sources {
		bundle, err := load(ctx, Input{Files: []string{source}, NoDefaultTransforms: true}, loadOptions{keepGoing: true})
		if err != nil {
			return nil, nil, err
		}
		found := slices.DeleteFunc(bundle.Objects, func(o *manifest.Object) bool { return !lint.IsCRD(o.Ref()) })
		problems := slices.DeleteFunc(bundle.Findings, func(f manifest.Finding) bool {
			return f.Severity != manifest.Error || slices.Contains(harmless, f.Rule)
		})
		if len(found) == 0 && len(problems) == 0 {
			problems = append(problems, manifest.Position{File: project.WithoutCredentials(source)}.Errorf("source",
				"--crds found no apiextensions.k8s.io/v1 CustomResourceDefinition here; check the path"))
		}
		crds, unreadable = append(crds, found...), append(unreadable, problems...)
	}
	return crds, unreadable, nil
}
