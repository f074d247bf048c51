// Package pipeline takes a project from its sources, through transforms and checks, to the objects to install.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/engine/internal/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/wasm"
)

// Bundle is what a project comes to.
type Bundle struct {
	Name, Namespace string             // Namespace is "" unless the project set it
	Objects         []*manifest.Object // in input order, named, and each only once
	DependsOn       map[string][]string
	Charts          map[string]bool // the sources that are Helm charts
	Outputs         []project.Output
	Findings        manifest.Findings // errors only with Options.KeepGoing
	LintOff         []string
	Secrets         *secret.Set

	edits []edit
}

// Describe returns what a project says of itself, with no source read.
func Describe(p *project.Project) *Bundle {
	b := &Bundle{
		Name: p.Name, Namespace: p.Namespace, Outputs: p.Outputs, LintOff: p.LintOff,
		DependsOn: map[string][]string{}, Charts: map[string]bool{}, Secrets: &secret.Set{},
	}
	for _, s := range p.Sources {
		if len(s.DependsOn) > 0 {
			b.DependsOn[s.Name] = s.DependsOn
		}
		if s.Helm != nil {
			b.Charts[s.Name] = true
		}
	}
	return b
}

// Options adjusts a run.
type Options struct {
	Stdin io.Reader
	// Given are objects from another tool, which come before those of the sources.
	Given []*manifest.Object
	// Filter leaves names, repeats and local configuration to that tool.
	Filter     bool
	NoDefaults bool
	// KeepGoing puts errors among the bundle's findings instead of failing.
	KeepGoing bool
	// Namespace is where objects go if neither they nor the project name one. Empty means "default".
	Namespace    string
	Capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error)

	Runtime string
	Limits  wasm.Limits
	// Progress hears of slow work, and Log gets what guests and tools wrote. Both are called concurrently.
	Progress, Log func(message string)
}

// run is the state of one call of Run.
type run struct {
	Options
	bundle  *Bundle
	modules modules
	// failures are the errors that no setting can turn off. The other findings are in the bundle.
	failures manifest.Findings

	mu   sync.Mutex
	logs []string
}

// Run returns the project's bundle. Unless ctx ends, its error is a manifest.Findings.
func Run(ctx context.Context, p *project.Project, o Options) (*Bundle, error) {
	o.Namespace = cmp.Or(p.Namespace, o.Namespace, "default")
	r := &run{Options: o, bundle: Describe(p)}
	r.bundle.Findings = slices.Clone(p.Warnings)
	loading, stopLoading := context.WithCancel(ctx)
	r.modules = modules{ctx: loading, runtime: o.Runtime, progress: o.Progress, log: r.log}
	r.execute(ctx, p)
	stopLoading()
	r.modules.close()

	// Only now is every Secret known, those that the last step added included.
	for _, message := range r.logs {
		o.Log(r.bundle.Secrets.Text(message))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.bundle.Findings = r.masked(append(r.failures, r.wanted(r.bundle.Findings)...))
	if err := r.bundle.Findings.Err(); err != nil && !o.KeepGoing {
		return nil, err
	}
	return r.bundle, nil
}

func (r *run) execute(ctx context.Context, p *project.Project) {
	// Preparing a step starts to load its module, which goes on while the sources are read.
	perSource := make([][]*step, len(p.Sources))
	for i, s := range p.Sources {
		perSource[i] = r.prepare(s.Transforms, false)
		for _, step := range perSource[i] {
			step.source = s.Name
		}
	}
	shared, checks := r.prepare(p.Transforms, false), r.prepare(p.Checks, true)
	if r.stopped(ctx) {
		return
	}
	sources := r.read(ctx, p.Sources)
	objects := r.Given
	r.learnSecrets(objects)
	for i, s := range p.Sources {
		if s.Helm != nil && s.Helm.Namespace != "" {
			sources[i] = r.inReleaseNamespace(sources[i], s.Helm.Namespace)
		}
		objects = append(objects, r.transform(ctx, perSource[i], sources[i])...)
	}
	objects = r.transform(ctx, shared, objects)
	if !r.Filter {
		objects = r.withoutLocalConfig(objects)
	}
	if !r.NoDefaults {
		objects = r.transform(ctx, r.prepare([]project.Step{{Use: "strip-crd-status"}, {Use: "trim-annotations"}}, false), objects)
	}
	if r.stopped(ctx) {
		return
	}
	if !r.Filter {
		objects = r.settle(objects)
	}
	r.bundle.Objects = objects
	for _, check := range checks {
		if ctx.Err() == nil {
			r.apply(ctx, check, objects)
		}
	}
}

func (r *run) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || len(r.failures) > 0 && !r.KeepGoing
}

func (r *run) transform(ctx context.Context, steps []*step, objects []*manifest.Object) []*manifest.Object {
	for _, s := range steps {
		if !r.stopped(ctx) {
			objects = r.apply(ctx, s, objects)
		}
	}
	return objects
}

func (r *run) read(ctx context.Context, sources []project.Source) [][]*manifest.Object {
	objects, findings := make([][]*manifest.Object, len(sources)), make([]manifest.Findings, len(sources))
	options := source.Options{Stdin: r.Stdin, Namespace: r.Namespace, Capabilities: r.Capabilities, Log: r.log}
	// Sources mostly wait for a network or a program, so more of them run at once than there are cores.
	slots := make(chan struct{}, 8)
	var group sync.WaitGroup
	for i, s := range sources {
		slots <- struct{}{}
		group.Go(func() {
			objects[i], findings[i] = source.Read(ctx, s, options)
			<-slots
		})
	}
	group.Wait()

	for i, s := range sources {
		r.record(findings[i])
		r.learnSecrets(objects[i])
		hint := ""
		objects[i] = slices.DeleteFunc(objects[i], func(o *manifest.Object) bool {
			if project.Is(o.Ref()) {
				hint = "; to use a project, give -c " + o.Position().File
			}
			return project.Is(o.Ref())
		})
		// A failed export leaves an empty file, and what it used to hold would then be pruned.
		if len(objects[i]) == 0 && findings[i].Err() == nil {
			r.record(manifest.Findings{{Rule: RuleNoObjects, Severity: manifest.Warning, Position: s.Position, Message: fmt.Sprintf("the source %q holds no objects%s", s.Name, hint)}})
		}
	}
	return objects
}

// record files findings whose errors are beyond turning off.
func (r *run) record(findings manifest.Findings) {
	for _, f := range findings {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(f.Position.File)) &&
			(f.Rule == manifest.RuleMissingKind || f.Rule == ruleMissingName) {
			f.Message = "this is a kustomization; build it with -k " + filepath.Dir(f.Position.File) + ", or as a kustomize source"
		}
		if f.Severity == manifest.Error {
			r.failures = append(r.failures, f)
		} else {
			r.bundle.Findings = append(r.bundle.Findings, f)
		}
	}
}

func (r *run) log(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logs = append(r.logs, message)
}

func (r *run) learnSecrets(objects []*manifest.Object) {
	for _, o := range objects {
		if o.IsSecret() {
			r.bundle.Secrets.AddObject(o.Map())
		}
	}
}

// valueFree are the rules whose messages hold no values, so that masking could only garble them.
var valueFree = []string{
	manifest.RuleSyntax, manifest.RuleEncoding, manifest.RuleLimit, manifest.RuleNotAnObject, manifest.RuleMissingKind,
	manifest.RuleDuplicateKey, manifest.RuleAmbiguousBoolean, manifest.RuleMergeOverride,
	ruleMissingName, ruleRepeated, ruleDuplicate, ruleTooLarge, ruleUnused, RuleNoObjects,
}

func (r *run) masked(findings manifest.Findings) manifest.Findings {
	for i, f := range findings {
		if !slices.Contains(valueFree, f.Rule) {
			findings[i].Message = r.bundle.Secrets.Text(f.Message)
		}
	}
	return findings
}

// wanted drops the findings that the project or their object turns off.
func (r *run) wanted(findings manifest.Findings) manifest.Findings {
	if len(findings) == 0 {
		return nil
	}
	ignored := map[object.ID][]string{}
	for _, o := range r.bundle.Objects {
		if rules := annotation.IgnoredRules(o); len(rules) > 0 {
			ignored[o.ID()], ignored[o.Original().ID()] = rules, rules
		}
	}
	return slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		return slices.Contains(r.bundle.LintOff, f.Rule) || f.Object != nil && slices.Contains(ignored[f.Object.ID()], f.Rule)
	})
}
