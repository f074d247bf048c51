package units

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/phrase"
)

// Skipped is a delivery that was left out of its cluster.
type Skipped struct {
	// Object names the HelmRelease, Kustomization, Application or ApplicationSet.
	Object, Reason string
	Position       manifest.Position
	// Release says that it is a Helm release, and NeedsNetwork that a download would have let kx read it.
	Release, NeedsNetwork bool
}

// selection is the objects of one cluster that a unit holds, and the parts that they come from.
type selection struct {
	members []member
	parts   []*part
	// findings are about the walk as a whole. They have their places already.
	findings manifest.Findings
}

// obstacleError is the error of a reason that the repository package gives.
func obstacleError(obstacle string) error {
	if strings.Contains(obstacle, repository.NeedsNetwork) {
		return networkError(obstacle)
	}
	return gitops.Unknown(obstacle)
}

type networkError string

func (e networkError) Error() string { return string(e) }
func (networkError) Unwrap() error   { return fetch.ErrOffline }

// isAskedFor reports whether the paths that were asked for concern a part.
func (w *walk) isAskedFor(p *part) bool {
	_, concerned := w.askedFor(p)
	return concerned
}

// askedFor tells which of a part's objects the paths that were asked for concern: all that an object under those paths
// delivers, and those that are written there. If a part reads another file there, such as a patch, it is all of its objects.
func (w *walk) askedFor(p *part) (includes func(*manifest.Object) bool, concerned bool) {
	all := func(*manifest.Object) bool { return true }
	written := func(o *manifest.Object) bool { return w.survey.isTarget(o.Position().File) }
	if w.survey.isTarget(w.entry.Path) {
		return all, true
	}
	// The loop is bounded since parts may deliver each other's owners.
	for child, steps := p, 0; child.Delivery != nil && steps < len(w.parts); child, steps = child.parent, steps+1 {
		if written(child.Owner.Object) || w.readsTarget(child.parent) && !slices.ContainsFunc(child.parent.objects(), written) {
			return all, true
		}
		if child.parent == child {
			break
		}
	}
	if p.chart == nil && slices.ContainsFunc(p.objects(), written) {
		return written, true
	}
	return all, w.readsTarget(p)
}

func (w *walk) readsTarget(p *part) bool {
	return slices.ContainsFunc(p.unit.Files, func(file string) bool {
		return w.survey.isTarget(file) || slices.ContainsFunc(w.survey.targets, func(target string) bool { return repository.Within(target, file) })
	})
}

func (s *survey) isTarget(path string) bool {
	return slices.ContainsFunc(s.targets, func(target string) bool { return repository.Within(path, target) })
}

// units makes a unit of each destination, with the objects that pick includes.
func (w *walk) units(pick func(*part) (includes func(*manifest.Object) bool, concerned bool)) (units []*Unit) {
	for _, destination := range slices.Sorted(maps.Keys(w.clusters)) {
		u := *w.entry
		u.Kind, u.Environment, u.cluster = repository.Kind(readerOf(w.owners[0].id).Name()), destination, &selection{findings: w.failure}
		filters := map[*part]func(*manifest.Object) bool{}
		for _, p := range w.parts {
			if includes, concerned := pick(p); concerned && p.done && p.destination == destination {
				filters[p], u.cluster.parts = includes, append(u.cluster.parts, p)
				u.count(p)
			}
		}
		for _, m := range w.clusters[destination].members {
			if includes := filters[m.part]; includes != nil && includes(m.object) {
				u.cluster.members = append(u.cluster.members, m)
			} else {
				u.CRDs = append(u.CRDs, m.object)
			}
		}
		rivalries := w.clusters[destination].rivalries(func(p *part) bool { return filters[p] != nil })
		u.CRDs, u.cluster.findings = onlyCRDs(u.CRDs), slices.Concat(u.cluster.findings, u.skipWarnings(), rivalries)
		if u.cluster.parts != nil {
			units = append(units, &u)
		}
	}
	return units
}

// rivalries warns, once for each part, of the objects that another has delivered already in a different form.
func (c *cluster) rivalries(concerns func(*part) bool) (warnings manifest.Findings) {
	warned := map[*part]bool{}
	for _, pair := range c.rivals {
		if first, second := pair[0], pair[1]; concerns(second.part) && !warned[second.part] {
			warned[second.part] = true
			warnings = append(warnings, manifest.Finding{
				Rule: "duplicate-object", Severity: manifest.Warning, Position: second.part.position(),
				Message: fmt.Sprintf("%s and %s deliver different forms of %s, and only the first is checked; leave it to one of them",
					first.part.Owner.Ref(), second.part.Owner.Ref(), second.object.Ref()),
			})
		}
	}
	return warnings
}

func (u *Unit) count(p *part) {
	switch err := p.result.skipped; {
	case err != nil:
		u.Skipped = append(u.Skipped, Skipped{
			Object: p.Owner.Ref().String(), Reason: err.Error(), Position: p.position(),
			Release:      p.chart != nil || p.Owner.ID().Kind == "HelmRelease" || p.Field[len(p.Field)-1] == "chart",
			NeedsNetwork: errors.Is(err, fetch.ErrOffline),
		})
	case p.chart != nil && len(p.objects()) > 0:
		u.Releases++
	}
}

// skipWarnings says once what needs the network, since by default that is every release from a chart repository.
func (u *Unit) skipWarnings() (warnings manifest.Findings) {
	warn := func(position manifest.Position, message string) {
		warnings = append(warnings, manifest.Finding{Rule: repository.RuleNotChecked, Severity: manifest.Warning, Position: position, Message: "not checked: " + message})
	}
	var remote []Skipped
	var names []string
	for _, s := range u.Skipped {
		if s.NeedsNetwork {
			remote, names = append(remote, s), append(names, s.Object)
		} else {
			warn(s.Position, s.Object+": "+s.Reason)
		}
	}
	const remedy = "; use Input.Fetch or Input.Mirrors"
	if len(remote) == 1 {
		warn(remote[0].Position, names[0]+": "+remote[0].Reason+remedy)
	} else if remote != nil {
		warn(manifest.Position{File: u.Path}, fmt.Sprintf("%s need the network%s", phrase.Some(slices.Compact(names)), remedy))
	}
	return warnings
}

// bundle puts the objects together, and runs the caller's steps on all of them.
func (s *selection) bundle(ctx context.Context, in loader.Input) (*pipeline.Bundle, error) {
	b := pipeline.Describe(&project.Project{Namespace: in.Namespace})
	for _, m := range s.members {
		b.Objects = append(b.Objects, m.object)
	}
	for _, p := range s.parts {
		b.Secrets.Include(p.result.bundle.Secrets)
	}
	if len(in.Transforms)+len(in.Checks) > 0 {
		in.Pipeline.Given, in.Pipeline.Filter, in.Pipeline.NoDefaults = b.Objects, true, true
		p, err := in.Extend(&project.Project{Secrets: b.Secrets})
		if err != nil {
			return nil, err
		}
		if b, err = in.Run(ctx, p); err != nil {
			return nil, err
		}
	}
	for _, o := range b.Objects {
		if o.IsSecret() {
			b.Secrets.AddObject(o.Map())
		}
	}
	for _, p := range s.parts {
		maps.Copy(b.Charts, p.result.bundle.Charts)
		b.Reserve, b.Suppressed = append(b.Reserve, p.result.bundle.Reserve...), b.Suppressed+p.result.bundle.Suppressed
	}
	return b, nil
}

// renderedAgain returns the selection with each chart's objects from a second rendering.
func (s *selection) renderedAgain(ctx context.Context) *selection {
	again := &selection{parts: s.parts, members: slices.DeleteFunc(slices.Clone(s.members), func(m member) bool { return m.part.chart != nil })}
	results := make(map[*part]*result, len(s.parts))
	charts := slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return p.chart == nil })
	for _, p := range charts {
		results[p] = &result{}
	}
	if sideBySide(ctx, charts, func(p *part) error { *results[p] = *p.read(ctx); return nil }) != nil {
		return again // the caller sees the ended context
	}
	for _, p := range charts {
		for _, o := range results[p].bundle.Objects {
			again.members = append(again.members, member{o, p})
		}
	}
	return again
}
