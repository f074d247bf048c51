package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/linter"
	"github.com/kx-engine/kx/engine/internal/loader"
)

// LintOptions describes the cluster that Lint stands in for.
type LintOptions struct {
	// KubeVersion is a version such as "1.34" or "v1.34.3". Empty means the newest that kx has data for.
	KubeVersion string
	// CRDs are files, directories or URLs with the CRDs that the cluster has already. They are neither transformed nor
	// checked, and a CRD in the input wins over them.
	CRDs []string
	// Schemas are folders or URLs of JSON schemas, in the layout of datreeio/CRDs-catalog. They serve for the kinds that have
	// no CRD. Since they may be out of date, a field that one does not know is only a warning.
	Schemas []string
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
	return publishLint(linter.Input(ctx, in.internal(), linter.Options(options)))
}

// LintUnit is a set of objects that was linted on its own.
type LintUnit struct {
	// Kind is "flux", "argocd", "project", "kustomization", "chart" or "manifests".
	Kind string `json:"kind"`
	// Path is the file that defines the unit, or the file or directory of loose manifests.
	Path string `json:"path"`
	// Environment is set for a project that has environments, each of which is a unit. For Flux and Argo CD, it
	// names the destination where that is another cluster.
	Environment string `json:"environment,omitempty"`
	// NotChecked is the reason why the unit was not checked, and empty if it was.
	NotChecked string `json:"notChecked,omitempty"`
	// Releases counts the Helm releases of a Flux or Argo CD cluster that were rendered. Skipped lists what of it was left out.
	Releases int               `json:"releases,omitempty"`
	Skipped  []SkippedDelivery `json:"skipped,omitempty"`
}

// SkippedDelivery is a HelmRelease, Kustomization, Application or ApplicationSet whose objects were not checked.
type SkippedDelivery struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
	// Release says that it is a Helm release, and NeedsNetwork that Input.Fetch or Input.Mirrors could have it checked.
	Release      bool `json:"release,omitempty"`
	NeedsNetwork bool `json:"needsNetwork,omitempty"`
}

// LintRepository finds the Flux and Argo CD clusters, kx projects, kustomizations, charts and loose manifests under some paths,
// and lints each as a unit of its own, with the CRDs of the whole repository. Nothing is downloaded unless Input.Fetch or
// Input.Mirrors allows it. A finding that several units share is reported once.
//
// The steps, the namespace and the sandbox of in apply to every unit, and its variables to every project. It must name no
// project, file or kustomization.
func LintRepository(ctx context.Context, paths []string, in Input, options LintOptions) (*LintResult, error) {
	return publishLint(linter.Repository(ctx, paths, in.internal(), linter.Options(options)))
}

// LintEnvironments lints each of a project's environments as a unit of its own, and reports a finding that several of them
// share once.
func LintEnvironments(ctx context.Context, environments []Environment, options LintOptions) (*LintResult, error) {
	inputs := make([]loader.Input, len(environments))
	for i, e := range environments {
		inputs[i] = e.Input.internal()
	}
	return publishLint(linter.Environments(ctx, inputs, linter.Options(options)))
}

// RepositoryRoot returns the absolute path of the git working tree that holds a directory. Code hosts want the files of
// findings named from there.
func RepositoryRoot(ctx context.Context, dir string) (string, error) { return git.Root(ctx, dir) }

func publishLint(r *linter.Result, err error) (*LintResult, error) {
	if err != nil {
		return nil, publicError(err, nil)
	}
	result := &LintResult{
		Findings: findings(r.Findings), KubeVersion: r.KubeVersion, Checked: r.Checked, Unchecked: r.Unchecked, Suppressed: r.Suppressed,
		excerpts: r.Excerpts,
	}
	for _, u := range r.Units {
		unit := LintUnit{Kind: string(u.Kind), Path: u.Path, Environment: u.Environment, NotChecked: u.Obstacle, Releases: u.Releases}
		for _, s := range u.Skipped {
			unit.Skipped = append(unit.Skipped, SkippedDelivery{s.Object, s.Reason, s.Release, s.NeedsNetwork})
		}
		result.Units = append(result.Units, unit)
	}
	return result, nil
}
