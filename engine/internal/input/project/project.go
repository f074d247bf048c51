// Package project reads kx.yaml, and describes the same things when they come from flags or a program.
package project

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// Rule is the rule of every mistake in a project.
const Rule = "project"

// The rules of remarks on variables.
const (
	RuleVariableType = "variable-type"
	RuleNoValue      = "variable-not-set"
)

// Project says what to read and what to do with it. Its paths are usable as they stand.
type Project struct {
	Name, Namespace    string
	Sources            []Source
	Transforms, Checks []Step
	Outputs            []Output
	// LintOff has the rules that this file or one that it includes turns off, and OwnLintOff those of this file alone.
	LintOff, OwnLintOff []string
	// ReadSecrets has the foreign Secrets that the input may read. An included project cannot add to it.
	ReadSecrets []string
	// Health has the user's rules on when objects are ready.
	Health rule.Set
	// Environment is the name of the environment that was picked, if any.
	Environment string
	// History is how many revisions to keep. It is nil unless the file says.
	History *int
	// Warnings are about the file's YAML.
	Warnings manifest.Findings
	// Secrets knows the sensitive values, and may be nil. Sensitive has the scalar ones by their variables' names.
	Secrets   *secret.Set
	Sensitive map[string]string
	// Variables names those that the project declares.
	Variables []string

	hasSources bool // in any environment
	// declared has the places of the sources.
	declared []declaredSource
	// reread is nil for a project that is in no file.
	reread func(StandInFunc) (*Project, error)
}

// Step is a transform or a check.
type Step struct {
	Name string // "" to name it after Use
	Use  string // as written
	Dir  string // what Use, and files in With, are relative to
	// With is an object, or unset. For a built-in, its own scalars are the strings that were written.
	With             object.JSON
	Select, Exclude  Selectors
	Protocol, SHA256 string
	// Files are the data files that the step may read, as written.
	Files []string
	// Enforce keeps a check's findings from being silenced at all. Ignorable lets any annotation or project silence them.
	// With neither, only the lint.disable of the check's own file can, or that of a file which includes it.
	Enforce, Ignorable bool
	// LintOff has what the included files that lead to this step turn off.
	LintOff []string
	// Allow confines the step. It is nil if the step has none.
	Allow *Allow
	// Declared is the allow that a fetched project gave its own step. Allow is then that of the include.
	Declared *Allow
	// Signer, if set, must have signed the module.
	Signer *Signer
	Provenance
	// Within names the sources whose objects a step of an included project sees. It is empty for all.
	Within []string
	// Func takes the place of Use.
	Func func(ctx context.Context, objects []map[string]any) ([]map[string]any, error)
	// Edit takes the place of Use in a step that kx makes itself. It is given With, and returns a body for each object, or nil
	// to drop it. The same input must give the same result.
	Edit func(with object.JSON, objects []*manifest.Object) ([]object.JSON, manifest.Findings)

	node *node // nil unless it stands in a file
}

// IsBuiltin reports whether use can only be meant as a built-in's name.
func IsBuiltin(use string) bool { return !strings.ContainsAny(use, `./\`) }

// Locate returns where a field of the step stands. It is zero for a step that is in no file.
func (s Step) Locate(path ...any) manifest.Position {
	if s.node == nil {
		return manifest.Position{}
	}
	return s.node.position(path...)
}

// Grantee names the place of the allow that decides for the step.
func (s Step) Grantee() string {
	if s.FetchedWith != "" {
		return "the include of " + s.FetchedWith
	}
	return "the step"
}

// Resolve makes a path that the step names usable.
func (s Step) Resolve(path string) string { return resolve(s.Dir, path) }

func resolve(dir, path string) string {
	if path == "" || dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

// Output is a value to read from a live object.
type Output struct {
	Name     string
	From     object.Ref // APIVersion may be ""
	Group    string
	JSONPath string
	Position manifest.Position
}

// Is reports whether an object is a kx.yaml.
func Is(ref object.Ref) bool { return ref.Kind == "Project" && ref.ID().Group == "kx" }
