package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/git"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/project"
)

// PlanAgainst compares the input with itself as it was at a git revision, such as "origin/main". It needs no cluster and
// leaves the working tree as it is. The plan shows what the input changes, not what a cluster would make of that, and it
// can be neither applied nor saved.
func PlanAgainst(ctx context.Context, in Input, revision string) (*Plan, error) {
	if slices.Contains(in.Files, "-") {
		return nil, errors.New("standard input has no earlier revision to compare with; give files that git knows")
	}
	root, err := in.repositoryRoot(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot compare the input with %s: %w", revision, err)
	}
	copyOfRoot, err := os.MkdirTemp("", "kx-against-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(copyOfRoot)
	if err := git.Export(ctx, root, revision, copyOfRoot); err != nil {
		return nil, err
	}
	after, err := load(ctx, in, loadOptions{checks: true})
	if err != nil {
		return nil, err
	}
	before, err := checkout{root, copyOfRoot}.load(ctx, in)
	if err != nil {
		// The copy is about to go, so its files get the names that git show takes.
		cause := strings.ReplaceAll(err.Error(), copyOfRoot+string(filepath.Separator), revision+":")
		return nil, errors.Join(fmt.Errorf("the input cannot be read as it was at %s:\n%s", revision, cause), ctx.Err())
	}
	return compareBundles(before, after)
}

// repositoryRoot returns the top of the working tree that holds the first of the input's files.
func (in Input) repositoryRoot(ctx context.Context) (string, error) {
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

// load reads an input from the copy. What does not exist there yet is left out, so that its objects count as new.
func (c checkout) load(ctx context.Context, in Input) (*pipeline.Bundle, error) {
	nothing := pipeline.Describe(&project.Project{})
	in.Files, in.Kustomizations = c.paths(in.Files), c.paths(in.Kustomizations)
	if in.Project != "" {
		var exists bool
		if in.Project, exists = c.path(in.Project); !exists {
			return nothing, nil
		}
	} else if len(in.Files)+len(in.Kustomizations) == 0 {
		return nothing, nil
	}
	var steps []Step
	for _, step := range in.Transforms {
		exists := true
		if !project.IsBuiltin(step.Use) {
			step.Use, exists = c.path(step.Use)
		}
		if exists {
			steps = append(steps, step)
		}
	}
	in.Transforms = steps
	return load(ctx, in, loadOptions{})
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
	if matches, _ := filepath.Glob(path); len(matches) == 0 && !isPresent(path) {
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
			matches, _ := filepath.Glob(copied)
			return copied, len(matches) > 0 || isPresent(copied)
		}
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil && resolved != absolute {
		return c.path(resolved)
	}
	return path, true
}

func isPresent(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
