package units

import (
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/flux"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// aboutKx are the rules on how kx itself would order and apply objects.
var aboutKx = []string{"dependency-cycle"}

// readingFindings returns those from the reading of the cluster's parts, in their places.
func (s *selection) readingFindings(ctx context.Context) manifest.Findings {
	return withoutRepeats(slices.Concat(s.findings, s.ofEachPart(ctx, func(p *part) manifest.Findings {
		own := map[object.Ref]*manifest.Object{}
		for _, o := range slices.Concat(p.result.bundle.Reserve, p.objects()) {
			own[o.Ref()], own[o.Original().Ref()] = o, o
		}
		findings := p.adjust(p.result.bundle.Findings, own)
		if p.Delivery != nil {
			findings = append(findings, p.adjust(p.Findings, nil)...)
		}
		return findings
	})))
}

// adjust places findings on the cluster's objects. byRef has the objects as they were checked.
func (s *selection) adjust(ctx context.Context, findings manifest.Findings, byRef map[object.Ref]*manifest.Object) (adjusted manifest.Findings) {
	partOf := make(map[*manifest.Object]*part, len(s.members))
	for _, m := range s.members {
		partOf[m.object.Original()] = m.part
	}
	byPart := map[*part]manifest.Findings{}
	for _, f := range findings {
		switch o := objectOf(f, byRef); {
		case slices.Contains(aboutKx, f.Rule):
		case o == nil || partOf[o.Original()] == nil:
			adjusted = append(adjusted, f)
		default:
			byPart[partOf[o.Original()]] = append(byPart[partOf[o.Original()]], f)
		}
	}
	return withoutRepeats(append(adjusted, s.ofEachPart(ctx, func(p *part) manifest.Findings {
		// That a kind has no schema is said once, and is not worth a rendering for each of its objects.
		traced := slices.DeleteFunc(slices.Clone(byPart[p]), isNotChecked)
		rest := slices.DeleteFunc(byPart[p], func(f manifest.Finding) bool { return !isNotChecked(f) })
		return p.adjust(append(p.result.bundle.Relocate(ctx, traced), rest...), byRef)
	})...))
}

func isNotChecked(f manifest.Finding) bool { return f.Rule == repository.RuleNotChecked }

// ofEachPart works side by side, since placing a finding in a release renders its chart again.
func (s *selection) ofEachPart(ctx context.Context, find func(*part) manifest.Findings) manifest.Findings {
	found := make([]manifest.Findings, len(s.parts))
	parallel.For(len(found), func(i int) {
		if ctx.Err() == nil { // the caller sees that too
			found[i] = find(s.parts[i])
		}
	})
	return slices.Concat(found...)
}

// withoutRepeats is for the files that several parts read, such as a component or the entry point itself.
func withoutRepeats(findings manifest.Findings) manifest.Findings {
	type key struct {
		position      manifest.Position
		rule, message string
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		k := key{f.Position, f.Rule, f.Message}
		if f.Object != nil && f.Position.Line == 0 {
			return false
		}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

// adjust places findings on the part's objects, or on its owner.
func (p *part) adjust(findings manifest.Findings, byRef map[object.Ref]*manifest.Object) (adjusted manifest.Findings) {
	for _, f := range findings {
		o := objectOf(f, byRef)
		unit := p.unit
		if o != nil && p.Delivery != nil {
			unit.Kind = repository.Manifests // the part places it
		}
		f, holds := unit.Adjust(f, o, p.survey.placer)
		if holds && p.Delivery != nil {
			f = p.soften(p.placeFinding(f, o))
		}
		if holds {
			p.survey.placer.Read(f.Position.File)
			adjusted = append(adjusted, f)
		}
	}
	return adjusted
}

func (p *part) placeFinding(f manifest.Finding, o *manifest.Object) manifest.Finding {
	if p.Checkout.Downloaded {
		f.Message = strings.ReplaceAll(f.Message, p.Checkout.Root, p.Checkout.Name+"/")
	}
	switch {
	case o == nil && f.Object != nil && *f.Object == p.Owner.Ref():
		f.Position = p.Owner.Place(repository.PathOf(f.Path, p.Owner.Object))
	case o != nil && f.Step == flux.PostRendererStep:
		path := repository.PathOf(f.Path, o)
		position, found := p.survey.placer.InPatches([]string{p.Owner.Place(postRenderers).File}, path, o.Body().Get(path...), o.Original().Body().Get(path...) == nil)
		if f.Position = position; !found {
			f.Position = p.Owner.Place(postRenderers)
		}
	case o != nil && p.chart == nil && (f.Position.Line == 0 || p.Generated != nil):
		f.Position = p.place(o, repository.PathOf(f.Path, o))
	}
	if !p.isOwnFile(f.Position.File) {
		f.Position = p.position()
	}
	return f
}

var postRenderers = []any{"spec", "postRenderers"}

// sureRules are those whose findings no further value can mend.
var sureRules = []string{"unknown-field", "wrong-type", "syntax", "removed-api", "unknown-kind", source.Rule}

// soften makes a warning of what the controller lets pass, or what the cluster's own values may mend.
func (p *part) soften(f manifest.Finding) manifest.Finding {
	switch {
	case f.Severity != manifest.Error:
	case f.Rule == "duplicate-object" && p.ToleratesDuplicates, p.ClientSide && strings.Contains(f.Message, rules.OnlyServerSide):
		f.Severity = manifest.Warning
	case p.Incomplete && !slices.Contains(sureRules, f.Rule):
		f.Severity, f.Message = manifest.Warning, f.Message+" (unless values that only the cluster has change this)"
	}
	return f
}
