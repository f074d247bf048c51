package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/graph"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Survey is what planning needs to know of a cluster before it knows the input.
type Survey struct {
	Client   *cluster.Client
	API      *cluster.API
	Version  string
	Identity Identity
}

// NewSurvey asks a cluster about itself, in one round trip.
func NewSurvey(ctx context.Context, client *cluster.Client) (*Survey, error) {
	survey := &Survey{Client: client}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { survey.API, err = client.Discover(ctx); return err })
	group.Go(func() (err error) { survey.Identity, err = identify(ctx, client); return err })
	group.Go(func() error {
		survey.Version, _ = client.ServerVersion(ctx) // only refines local checks
		return nil
	})
	return survey, group.Wait()
}

func (s *Survey) minor() int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(s.Version, "v1."), ".")
	minor, _ := strconv.Atoi(digits) // 0 stands for the newest
	return minor
}

func (s *Survey) scope(group, kind string) (namespaced, known bool) {
	resource := s.API.Preferred(group, kind)
	return resource != nil && resource.Namespaced, resource != nil
}

// planner holds what one planning run learns.
type planner struct {
	*Plan
	*Survey
	bundle   *pipeline.Bundle
	graph    *graph.Graph
	items    []*item
	stored   inventory.Record
	previous map[manifest.ID]inventory.Entry
	// others has the installations that own some of the objects, by ID.
	others map[string]inventory.Installation
	// upgrades has the charts whose hooks stand as in an upgrade.
	upgrades map[string]bool
	bodies   *Bodies

	checker                 *lint.Checker
	namespaces, liveSchemas memo[string, bool]
	// slowWebhooks has the collections whose dry runs hang on a webhook.
	slowWebhooks sync.Map
}

// item is a step while it is being decided.
type item struct {
	*Step
	node     *graph.Node
	findings manifest.Findings
	// observed is the live object before any step was decided. Unlike Live, any other step may read it.
	observed cluster.Object
	// decided is closed once the fields below, and the step's, are final.
	decided chan struct{}
	// changing is true if the step, or for a gate any step behind it, writes.
	changing bool
	// upgrading is true if the step, or for a gate any step behind it, writes a workload that exists.
	upgrading bool
	// unreadable is why the live object could not be read.
	unreadable error
	// read is true if a mutation or an output reads the object, and outlook is then what they can know of it.
	read    bool
	outlook outlook
}

// Make plans applying a bundle. namespace is the default where the bundle sets none. With a nil survey it plans for an
// empty cluster, and contacts nothing.
func Make(ctx context.Context, survey *Survey, bundle *pipeline.Bundle, namespace string, options Options) (*Plan, error) {
	if len(bundle.Objects) == 0 {
		return nil, errors.New("the input has no objects; to remove an installation, use kx delete")
	}
	if survey == nil {
		survey = &Survey{API: builtinAPI()}
	}
	p, err := newPlanner(ctx, survey, bundle, namespace, options)
	if err != nil {
		return nil, err
	}
	leaving, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	// Only the live objects tell an upgrade from an install, so a chart whose order depends on that is prepared twice.
	if install, upgrades := p, p.reorderedCharts(); len(upgrades) > 0 {
		if p, err = newPlanner(ctx, survey, bundle, namespace, options); err != nil {
			return nil, err
		}
		p.upgrades = upgrades
		if leaving, err = p.prepare(ctx); err != nil {
			return nil, err
		}
		p.keepWaves(install)
	}
	if err := p.decideAll(ctx); err != nil {
		return nil, err
	}
	p.planRemovals(leaving)
	p.refuseEmptySources()
	p.foreseeOutputs()
	return p.finish(ctx)
}

func newPlanner(ctx context.Context, survey *Survey, bundle *pipeline.Bundle, namespace string, options Options) (*planner, error) {
	p := &planner{
		Plan: &Plan{
			Cluster:      survey.Identity,
			Installation: inventory.Installation{Name: bundle.Name, Namespace: cmp.Or(bundle.Namespace, namespace, "default")},
			Options:      options,
			Findings:     slices.Clone(bundle.Findings),
			Secrets:      bundle.Secrets,
		},
		Survey:   survey,
		bundle:   bundle,
		others:   map[string]inventory.Installation{},
		previous: map[manifest.ID]inventory.Entry{},
		checker:  lint.NewChecker(bundle.Objects, lint.CheckerOptions{KubeMinor: survey.minor(), Live: survey.Client != nil, Off: bundle.LintOff}),
	}
	p.bodies = &Bodies{Plan: p.Plan, Client: survey.Client}
	if !p.Named() {
		return p, nil
	}
	if err := p.Installation.Validate(); err != nil || p.offline() {
		return p, err
	}
	stored, err := inventory.Read(ctx, p.Client, p.Installation)
	if err != nil {
		return nil, err
	}
	p.stored, p.InventoryVersion = stored.Record, stored.Version
	return p, nil
}

// prepare makes the steps and reads their objects. It returns the steps of the members that have left the input.
func (p *planner) prepare(ctx context.Context) (leaving []*item, err error) {
	if err := p.buildSteps(); err != nil {
		return nil, err
	}
	p.resolveKinds()
	p.addOutputs(p.bundle.Outputs)
	leaving = p.leaving()
	return leaving, p.observe(ctx, leaving)
}

func (p *planner) offline() bool { return p.Client == nil }

func (p *planner) buildGraph() (*graph.Graph, manifest.Findings) {
	return graph.Build(graph.Input{
		Objects: p.bundle.Objects, DependsOn: p.bundle.DependsOn, Charts: p.bundle.Charts, Upgrades: p.upgrades,
		Namespace: p.Installation.Namespace, Scope: p.scope,
	})
}

// buildSteps makes a step of each node of the graph.
func (p *planner) buildSteps() error {
	var findings manifest.Findings
	p.graph, findings = p.buildGraph()
	// The cluster will say whether a dependency outside the input is there.
	p.Findings = append(p.Findings, slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return f.Rule == graph.RuleDangling && !p.offline()
	})...)
	if err := p.Findings.Err(); err != nil {
		return err
	}
	waves := p.graph.Waves()
	for i, node := range p.graph.Nodes {
		it := p.addItem(node)
		if node.Object != nil {
			it.Role, it.Ref.APIVersion, it.Source = RoleObject, node.Object.Ref().APIVersion, node.Object.Position().String()
			it.Options, it.IsHook = node.Options, node.Options.Hook != nil
			it.Entry = entryFor(it.Ref, waves[i])
		}
		for _, edge := range node.After {
			it.After = append(it.After, Edge{Step: edge.To.Index, Ready: edge.Ready || edge.To == node.Definition})
		}
		for _, mutation := range node.Options.Mutations {
			feed := p.graph.Find(mutation.Source, node.ID.Namespace).Index
			it.Feeds, p.items[feed].read = append(it.Feeds, feed), true
		}
	}
	return nil
}

func (p *planner) addItem(node *graph.Node) *item {
	id := node.ID
	step := &Step{Role: RoleExternal, Group: id.Group, Ref: manifest.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}}
	if node.Gate != "" {
		step.Role, step.Ref.Name = RoleGate, node.Gate
	}
	it := &item{Step: step, node: node, decided: make(chan struct{})}
	p.Steps, p.items = append(p.Steps, step), append(p.items, it)
	return it
}

func entryFor(ref manifest.Ref, wave int) inventory.Entry {
	return inventory.Entry{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Wave: wave}
}

// decideAll decides the steps side by side, each after those that it waits for. Hooks come last, since whether they are
// due depends on the rest of their chart.
func (p *planner) decideAll(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(p.workers())
	for _, it := range p.items {
		group.Go(func() error {
			defer close(it.decided)
			for _, edge := range it.After {
				<-p.items[edge.Step].decided
			}
			if it.IsHook || groupCtx.Err() != nil {
				it.changing = it.Live == nil
				return groupCtx.Err()
			}
			return p.decide(groupCtx, it)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return p.decideHooks(ctx)
}

func (p *planner) workers() int {
	if p.offline() {
		return cluster.DefaultConcurrency
	}
	return p.Client.Concurrency()
}

func (p *planner) finish(ctx context.Context) (*Plan, error) {
	if err := p.guardAll(ctx); err != nil {
		return nil, err
	}
	p.checkHome(ctx)
	for _, it := range p.items {
		p.Findings = append(p.Findings, it.findings...)
	}
	if err := p.Findings.Err(); err != nil {
		return nil, err
	}
	if p.Named() && !p.offline() {
		p.Bookkeeping = p.Bookkeeping || !SameRecord(p.stored, p.Record())
	}
	p.Made = time.Now()
	return p.Plan, nil
}

// checkHome reports an inventory that would have no namespace to live in.
func (p *planner) checkHome(ctx context.Context) {
	if !p.Named() || p.Destroy || p.InventoryVersion != "" || p.Home() != nil || p.namespaceExists(ctx, p.Installation.Namespace) {
		return
	}
	p.Findings = append(p.Findings, manifest.Finding{Rule: "missing-namespace", Severity: manifest.Error, Message: fmt.Sprintf(
		"namespace %q, where the inventory would live, is neither in the cluster nor in the input; add it, or choose another with -n",
		p.Installation.Namespace)})
}

// namespaceExists is false only where the cluster says so.
func (p *planner) namespaceExists(ctx context.Context, name string) bool {
	return p.offline() || p.namespaces.get(name, func() bool {
		live, err := p.Client.Get(ctx, cluster.Target{Resource: cluster.Namespaces, Name: name})
		return live != nil || err != nil
	})
}

func (it *item) report(severity manifest.Severity, rule string, path manifest.Path, format string, args ...any) {
	ref := it.Ref
	finding := manifest.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)}
	if it.node != nil && it.node.Object != nil {
		finding = it.node.Object.Errorf(rule, path, format, args...)
	}
	finding.Severity, finding.Object = severity, &ref
	it.findings = append(it.findings, finding)
}

func (it *item) fail(rule string, path manifest.Path, format string, args ...any) {
	it.report(manifest.Error, rule, path, format, args...)
}

func (it *item) warn(rule, format string, args ...any) {
	it.report(manifest.Warning, rule, nil, format, args...)
}

func (it *item) failed() bool { return it.findings.Err() != nil }

// because adds to the step's reason.
func (s *Step) because(format string, args ...any) {
	s.Reason = strings.TrimPrefix(s.Reason+"; "+fmt.Sprintf(format, args...), "; ")
}

// memo computes each key's value once, however many goroutines ask.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return value.(func() V)()
}

// some lists the first few of many things.
func some(things []string) string {
	const shown = 5
	if len(things) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(things[:shown], ", "), len(things)-shown)
	}
	return strings.Join(things, ", ")
}
