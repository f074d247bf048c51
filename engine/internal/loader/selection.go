package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/phrase"
)

// runSelected is Run for an input that may leave some sources out. Those are still read, since a shared step may need
// their objects and an object may have moved there. But one that cannot be read must not hold up the others.
func (in Input) runSelected(ctx context.Context, p *project.Project) (*pipeline.Bundle, error) {
	bundle, failure := in.Run(ctx, p)
	readsStdin := slices.ContainsFunc(p.Sources, func(s project.Source) bool { return s.Path == "-" })
	if _, isSlip := errors.AsType[manifest.Findings](failure); !isSlip || !in.Selection.Partial() || readsStdin {
		return bundle, failure
	}
	leftOut := func(s project.Source) bool { return !in.Selection.Selects(s.Name) }
	broken := func(s project.Source) bool {
		alone := *p
		alone.Sources, alone.Transforms, alone.Checks = []project.Source{s}, nil, nil
		_, err := in.Quiet().Run(ctx, &alone)
		return err != nil
	}
	// A source may also be fine by itself, and fail in a shared step or beside another.
	for _, dropped := range []func(project.Source) bool{func(s project.Source) bool { return leftOut(s) && broken(s) }, leftOut} {
		rest := *p
		rest.Sources = slices.DeleteFunc(slices.Clone(p.Sources), dropped)
		if len(rest.Sources) == len(p.Sources) || len(rest.Sources) == 0 {
			continue
		}
		bundle, err := in.Run(ctx, &rest)
		if err == nil {
			noteUnread(bundle, p, failure)
			return bundle, nil
		} else if !slices.ContainsFunc(rest.Sources, leftOut) {
			return nil, err
		}
	}
	return nil, failure
}

// noteUnread adds to a bundle the sources of the project that it was made without.
func noteUnread(bundle *pipeline.Bundle, p *project.Project, cause error) {
	for _, origin := range pipeline.Describe(p).Sources {
		if !slices.ContainsFunc(bundle.Sources, func(read pipeline.Origin) bool { return read.Name == origin.Name }) {
			bundle.Sources, bundle.Unread = append(bundle.Sources, origin), append(bundle.Unread, origin.Name)
		}
	}
	first, _, _ := strings.Cut(cause.Error(), "\n")
	bundle.Findings = append(bundle.Findings, manifest.Finding{Rule: "unread-source", Severity: manifest.Warning, Message: fmt.Sprintf(
		"kx goes on without reading %s, and so prunes nothing, since an object may have moved there: %s", phrase.Some(bundle.Unread), first)})
}

// LoadSelected is Load, with only the objects of the selected sources.
func (in Input) LoadSelected(ctx context.Context, checks Checks) (*pipeline.Bundle, error) {
	bundle, err := in.Load(ctx, checks)
	if err != nil || !in.Selection.Partial() {
		return bundle, err
	}
	bundle.Objects = slices.DeleteFunc(bundle.Objects, func(o *manifest.Object) bool { return !in.Selection.Selects(o.Source()) })
	return bundle, in.Selection.Check(bundle.SourceNames())
}
