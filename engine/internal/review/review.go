// Package review loads an input twice, as it is and as it was at a git revision, so that the two can be compared.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/glob"
)

// Sides returns the input's objects at the revision and now.
func Sides(ctx context.Context, in loader.Input, revision string) (before, after *pipeline.Bundle, _ error) {
	if slices.Contains(in.Files, "-") {
		return nil, nil, errors.New("standard input has no earlier revision to compare with; give files that git knows")
	}
	root, err := repositoryRoot(ctx, in)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot compare the input with %s: %w", revision, err)
	}
	copyOfRoot, err := os.MkdirTemp("", "kx-against-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(copyOfRoot)
	if err := git.Export(ctx, root, revision, copyOfRoot); err != nil {
		return nil, nil, err
	}
	after, afterGenerated, err := loadToCompare(ctx, in, loader.AllChecks)
	if err != nil {
		return nil, nil, err
	}
	before, beforeGenerated := pipeline.Describe(&project.Project{}), generatedFields{}
	earlier, exists := (checkout{root, copyOfRoot}).input(in)
	after.Findings = append(after.Findings, goneEnvironments(earlier, in)...)
	if exists {
		if before, beforeGenerated, err = loadToCompare(ctx, earlier, loader.NoChecks); err != nil {
			// The copy is about to go, so its files get the names that git show takes.
			cause := strings.ReplaceAll(err.Error(), copyOfRoot+string(filepath.Separator), revision+":")
			return nil, nil, errors.Join(fmt.Errorf("the input cannot be read as it was at %s:\n%s", revision, cause), ctx.Err())
		}
	}
	equalizeGenerated(before, after, beforeGenerated, afterGenerated)
	return before, after, nil
}

// goneEnvironments warns of each environment that the project no longer has, since no plan would show it.
func goneEnvironments(earlier, current loader.Input) (warnings manifest.Findings) {
	had, _ := earlier.Environments() // a project that was not there yet had none
	has, _ := current.Environments()
	for _, old := range had {
		if !slices.ContainsFunc(has, func(e loader.Environment) bool { return e.Name == old.Name }) {
			warnings = append(warnings, manifest.Finding{
				Rule: project.Rule, Severity: manifest.Warning, Position: manifest.Position{File: project.File(current.Project)},
				Message: fmt.Sprintf("the environment %q is gone, but what it installed stays in its cluster; delete that first", old.Name),
			})
		}
	}
	return warnings
}

// loadToCompare loads an input as lint does, with stand-ins for the secrets that it cannot have.
func loadToCompare(ctx context.Context, in loader.Input, checks loader.Checks) (*pipeline.Bundle, generatedFields, error) {
	bundle, err := in.Inspect(ctx, checks)
	if err != nil {
		return nil, nil, err
	}
	if err := bundle.Findings.Err(); err != nil {
		return nil, nil, loader.Masked(err, bundle.Secrets)
	}
	for i, f := range bundle.Findings {
		if f.Rule == sops.Rule || f.Rule == project.RuleNoValue {
			bundle.Findings[i].Severity = manifest.Warning
			bundle.Findings[i].Message += "; the plan does not show whether that changes"
		}
	}
	if len(bundle.Charts) == 0 && !bundle.HasRandomValues {
		return bundle, nil, nil
	}
	again, err := in.Quiet().Inspect(ctx, loader.NoChecks)
	if err != nil {
		return nil, nil, err
	}
	return bundle, generatedIn(bundle, again), nil
}

// repositoryRoot returns the top of the working tree that holds the first of the input's files.
func repositoryRoot(ctx context.Context, in loader.Input) (string, error) {
	for _, path := range slices.Concat([]string{in.Project}, in.Files, in.Kustomizations) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return git.Root(ctx, path)
		} else if err == nil {
			return git.Root(ctx, filepath.Dir(path))
		}
	}
	return git.Root(ctx, ".")
}

// checkout is a copy of a repository at some revision.
type checkout struct{ root, copy string }

// input returns an input with its paths in the copy. What does not exist there yet is left out, so that its objects count
// as new.
func (c checkout) input(in loader.Input) (_ loader.Input, exists bool) {
	in.Files, in.Kustomizations, in.VarFiles = c.paths(in.Files), c.paths(in.Kustomizations), c.paths(in.VarFiles)
	if in.Project == "" {
		exists = len(in.Files)+len(in.Kustomizations) > 0
	} else if in.Project, exists = c.path(in.Project); exists && in.Environment != "" {
		environments, err := in.Environments()
		exists = err != nil || slices.ContainsFunc(environments, func(e loader.Environment) bool { return e.Name == in.Environment })
	}
	var steps []project.Step
	for _, step := range in.Transforms {
		if !project.IsBuiltin(step.Use) && step.Use != "" && !filepath.IsAbs(step.Use) {
			file, _, _ := strings.Cut(step.Use, ":") // a script may name a function
			if _, existed := c.path(filepath.Join(step.Dir, file)); !existed {
				continue
			}
			step.Dir, _ = c.path(cmp.Or(step.Dir, "."))
		}
		steps = append(steps, step)
	}
	in.Transforms = steps
	return in, exists
}

func (c checkout) paths(paths []string) (existing []string) {
	for _, path := range paths {
		if path, exists := c.path(path); exists {
			existing = append(existing, path)
		}
	}
	return existing
}

// path returns where a file, a directory or a glob is in the copy. What lies outside the repository stays as it is.
func (c checkout) path(path string) (_ string, exists bool) {
	if len(glob.Files(path)) == 0 {
		return path, true // an address
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path, true
	}
	// Links that lead to the repository are followed. Those inside it are not, since the revision has its own.
	for dir := absolute; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == c.root {
			copied := filepath.Join(c.copy, strings.TrimPrefix(absolute, dir))
			return copied, len(glob.Files(copied)) > 0
		}
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil && resolved != absolute {
		return c.path(resolved)
	}
	return path, true
}
