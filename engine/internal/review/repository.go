package review

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/loader/units"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// UnitPair is one unit of a repository, as it is and as it was.
type UnitPair struct {
	Name string
	Pair
}

// EachUnit loads the units under some paths now and at a git revision, and visits each pair while the earlier files are at
// hand. It fails if something can no longer be read, since its objects would seem to go.
func EachUnit(ctx context.Context, paths []string, in loader.Input, revision string, visit func(UnitPair) error) error {
	scratch, err := os.MkdirTemp("", "kx-against-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var copied checkout
	pairs, crds, err := units.Compare(ctx, paths, in, func(top string, in loader.Input) (_ string, files []string, _ loader.Input, err error) {
		if copied.copy, err = filepath.EvalSymlinks(scratch); err != nil {
			return "", nil, in, err
		}
		if copied.root, err = git.Root(ctx, top); err != nil {
			return "", nil, in, err
		}
		if files, err = git.FilesAt(ctx, copied.root, revision); err != nil {
			return "", nil, in, err
		}
		in, _ = copied.input(in)
		return copied.copy, files, in, cmp.Or(git.Export(ctx, copied.root, revision, copied.copy), units.MarkAsRepository(copied.copy))
	})
	if err != nil {
		return err
	}
	sides := make([]unitSides, len(pairs))
	var broken repository.Merger
	for i, pair := range pairs {
		sides[i] = newUnitSides(ctx, pair, copied, revision)
		broken.Add(sides[i].newErrors, "")
	}
	if err := broken.Sorted().Err(); err != nil {
		return err
	}
	definitions := repository.NewDefinitions(crds)
	for _, s := range sides {
		pair, err := s.pair(ctx, definitions)
		if err == nil {
			err = visit(pair)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unitSides is a unit at two revisions, with what loading it has found.
type unitSides struct {
	units.Pair
	name      string
	newErrors manifest.Findings
	warnings  manifest.Findings
	// isComparable is false if one side lacks objects only because they could not be read.
	isComparable bool
}

func newUnitSides(ctx context.Context, pair units.Pair, copied checkout, revision string) unitSides {
	// The copy is about to go, so its files get the names that they have in the working tree.
	here, _ := filepath.EvalSymlinks(".")
	here, _ = filepath.Abs(here) // without a working directory, the names stay absolute
	top, err := filepath.Rel(here, copied.root)
	if err != nil {
		top = copied.root
	}
	rename := strings.NewReplacer(copied.copy+string(filepath.Separator), strings.TrimPrefix(top+string(filepath.Separator), "."+string(filepath.Separator)), copied.copy, top).Replace

	s := unitSides{Pair: pair, name: rename(cmp.Or(pair.After, pair.Before).Name()), isComparable: true}
	var before, after manifest.Findings
	if pair.Before != nil {
		before = pair.Before.Findings(ctx)
	}
	if pair.After != nil {
		after = pair.After.Findings(ctx)
	}
	// A path may be spelt from the top in one message, and in full in the other.
	key := func(f manifest.Finding) findingKey {
		f.Message = strings.NewReplacer(copied.copy+string(filepath.Separator), "", copied.root+string(filepath.Separator), "", "../", "", "./", "").Replace(f.Message)
		return keyOf(f)
	}
	had := func(findings manifest.Findings, f manifest.Finding) bool {
		return slices.ContainsFunc(findings, func(other manifest.Finding) bool { return key(other) == key(f) })
	}
	for _, f := range after {
		switch old := had(before, f); {
		case f.Severity == manifest.Error && !old:
			s.newErrors = append(s.newErrors, f)
		case f.Severity == manifest.Error:
			s.warn(f, "as at "+revision+", "+f.Message)
		case f.Rule == repository.RuleNotChecked:
			s.warn(f, strings.Replace(f.Message, "not checked", "not compared", 1))
		case units.IsAboutStandIn(f):
			if !old || hasChanged(f.Position.File, copied) {
				s.warn(f, f.Message+"; the plan does not show whether that changes")
			}
		case f.Severity == manifest.Warning && !old:
			s.warn(f, f.Message)
		}
	}
	for _, f := range before {
		if (f.Severity == manifest.Error || f.Rule == repository.RuleNotChecked) && !had(after, f) {
			f.Position.File = revision + ":" + rename(f.Position.File)
			s.warn(f, "not compared, since it cannot be read as it was: "+rename(strings.TrimPrefix(f.Message, "not checked: ")))
		}
	}
	for _, u := range []*units.Unit{pair.Before, pair.After} {
		if u != nil && (u.Obstacle != "" || units.LosesObjects(u.Bundle.Findings)) {
			s.isComparable = false
		}
	}
	return s
}

func (s *unitSides) warn(f manifest.Finding, message string) {
	f.Severity, f.Message = manifest.Warning, message
	s.warnings = append(s.warnings, f)
}

// hasChanged reports whether a file of the working tree differs from its copy.
func hasChanged(file string, copied checkout) bool {
	earlier, _ := copied.path(file)
	now, nowErr := os.ReadFile(file)
	then, thenErr := os.ReadFile(earlier)
	return nowErr != nil || thenErr != nil || !slices.Equal(now, then)
}

func (s unitSides) pair(ctx context.Context, definitions repository.Definitions) (UnitPair, error) {
	var bundles [2]*pipeline.Bundle
	var generated [2]generatedFields
	for i, u := range []*units.Unit{s.Before, s.After} {
		if bundles[i] = pipeline.Describe(&project.Project{}); u == nil || !s.isComparable {
			continue
		}
		bundles[i] = u.Bundle
		if len(u.Bundle.Charts) > 0 || u.Bundle.HasRandomValues {
			again, err := u.Again(ctx)
			if err != nil {
				return UnitPair{}, err
			}
			generated[i] = generatedIn(u.Bundle, again)
		}
	}
	before, after := bundles[0], bundles[1]
	after.Findings = s.warnings
	equalizeGenerated(before, after, generated[0], generated[1])
	pair := Pair{Before: before, After: after, InstalledByOthers: cmp.Or(s.After, s.Before).Kind != repository.Project}
	if s.After != nil && s.isComparable {
		pair.CRDs, pair.Adjust = s.After.Definitions(definitions), s.After.Adjust
	}
	return UnitPair{s.name, pair}, nil
}

// NoObjects returns a pair in which nothing changes.
func NoObjects() Pair {
	return Pair{Before: pipeline.Describe(&project.Project{}), After: pipeline.Describe(&project.Project{})}
}
