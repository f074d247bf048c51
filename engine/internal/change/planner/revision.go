package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// draftRevision notes what the plan's revision will hold beside the steps' bodies.
func (p *planner) draftRevision() {
	if p.Destroy {
		return
	}
	layout := installation.Layout{DependsOn: p.bundle.DependsOn, Charts: p.bundle.Charts, LintOff: p.bundle.LintOff, Keep: installation.DefaultKeep}
	if layout.Outputs = p.Record().Outputs; p.bundle.History != nil {
		layout.Keep = *p.bundle.History
	}
	p.Draft.Layout = layout
	originOf := p.origins()
	for _, o := range p.reserve {
		if p.selects(o.Source()) {
			hook := installation.Manifest{Ref: o.Ref(), Reserve: true}
			hook.Ref.Namespace = p.whole.Settle(o.ID(), "").Namespace
			hook.Source, hook.File = originOf(o)
			hook.Body = o.JSON()
			p.Draft.Reserve = append(p.Draft.Reserve, hook)
		}
	}
}

// hideEarlierSecrets masks what the fields held before where the last apply put a sensitive value. That value may have
// been changed since, and then nothing else knows it.
func (p *planner) hideEarlierSecrets() {
	for _, it := range p.items {
		previous := p.previous[it.ID()]
		for i, field := range it.Diff {
			if field.Before != nil && (previous.Hides(field.Path) || it.Entry.Hides(field.Path)) {
				it.Diff[i].Before = ssa.Show(secret.Hidden{}, nil)
			}
		}
	}
}

// restored is the bundle that a revision's content comes to.
type restored struct {
	*pipeline.Bundle
	files map[*manifest.Object]string
	// lost has the objects whose bodies could not be read.
	lost []installation.Manifest
}

// restoreBundle makes a bundle of content. label stands for its file in messages, and like gives the installation's name.
func restoreBundle(content installation.Content, label string, like *pipeline.Bundle) (restored, error) {
	layout := content.Layout
	r := restored{files: map[*manifest.Object]string{}, Bundle: &pipeline.Bundle{
		Name: like.Name, Namespace: like.Namespace, Environment: like.Environment, History: cmp.Or(like.History, &layout.Keep),
		DependsOn: layout.DependsOn, Charts: layout.Charts, LintOff: layout.LintOff, Outputs: definitionsOf(layout.Outputs),
		Secrets: like.Secrets,
	}}
	sources := map[string]bool{}
	var objects []*manifest.Object
	for _, m := range content.Manifests {
		if m.Body == nil {
			r.lost = append(r.lost, m)
			continue
		}
		body, err := object.Parse(m.Body)
		var o *manifest.Object
		if err == nil {
			o, err = manifest.Create("", body, manifest.Position{File: label}, m.Source)
		}
		if err != nil {
			return r, fmt.Errorf("%s is damaged: %s: %w", label, m.Ref, err)
		}
		if o.IsSecret() {
			r.Secrets.AddObject(o.Map())
		}
		for _, value := range m.Sensitive {
			r.Secrets.AddSensitive(value)
		}
		objects, r.files[o], sources[m.Source] = append(objects, o), m.File, true
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		r.Sources = append(r.Sources, pipeline.Origin{Name: name})
	}
	// A stored body has its namespace, unless it is a hook in reserve or waits for its kind.
	r.Objects = r.SetHooksAside(objects, func(o *manifest.Object) object.ID {
		id := o.ID()
		id.Namespace = cmp.Or(id.Namespace, like.Namespace)
		return id
	})
	return r, nil
}

// restore makes the planner work from a stored revision.
func (p *planner) restore(ctx context.Context, revision *installation.Revision) error {
	content, err := p.Installation.Load(ctx, p.Server, revision)
	if err != nil {
		return err
	}
	return p.restoreContent(content, fmt.Sprintf("revision %d", revision.Number))
}

func (p *planner) restoreContent(content installation.Content, label string) error {
	like := *p.bundle
	like.Namespace = p.Installation.Namespace
	r, err := restoreBundle(content, label, &like)
	if err != nil {
		return err
	}
	for _, m := range r.lost {
		p.carried[m.Ref.ID()] = true
		finding := manifest.Finding{Rule: ruleIrreversible, Severity: manifest.Warning, Object: &m.Ref}
		finding.Message = fmt.Sprintf("it is left out, since %s keeps it in namespace %s and kx cannot read %v", label, m.Store, content.Lost[m.Store])
		r.Findings = append(r.Findings, finding)
	}
	p.use(r.Bundle)
	p.restoring, p.storedFiles = true, r.files
	return nil
}

// open returns a planner for an installation that exists.
func open(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, options plan.Options) (*planner, error) {
	if bundle.Name == "" {
		return nil, errors.New("only a named installation has a history; pass --name, or set name in kx.yaml")
	}
	p, err := newPlanner(ctx, cluster, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	if p.InventoryVersion == "" {
		return nil, fmt.Errorf("there is no installation %q in namespace %q; if it lives elsewhere, pass -n", p.Installation.Name, p.Installation.Namespace)
	}
	p.restoring = true
	return p, p.checkEnvironment()
}

// History returns an installation's revisions, the oldest first.
func History(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string) ([]installation.Revision, error) {
	p, err := open(ctx, cluster, bundle, namespace, plan.Options{})
	if err != nil {
		return nil, err
	}
	if current := p.stored.Current(); current != nil && current.Status == installation.Running {
		if attended, err := p.Installation.Attended(ctx, p.Server); err == nil && !attended {
			current.Status = installation.Interrupted
		}
	}
	return p.stored.Revisions, nil
}

// Revisions returns the bundles that some revisions of an installation hold.
func Revisions(ctx context.Context, cluster Cluster, bundle *pipeline.Bundle, namespace string, numbers ...int) (bundles []*pipeline.Bundle, _ error) {
	p, err := open(ctx, cluster, bundle, namespace, plan.Options{})
	if err != nil {
		return nil, err
	}
	for _, number := range numbers {
		revision, err := p.stored.Find(number)
		if err != nil {
			return nil, err
		}
		if err := p.restore(ctx, revision); err != nil {
			return nil, err
		}
		bundles = append(bundles, p.bundle)
	}
	// What one side lacks for want of rights must not read as a difference.
	for _, b := range bundles {
		b.Objects = slices.DeleteFunc(b.Objects, func(o *manifest.Object) bool { return p.carried[o.ID()] })
	}
	return bundles, nil
}
