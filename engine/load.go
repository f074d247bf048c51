package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/wasm"
)

type loadOptions struct {
	checks    bool // run users' checks too
	keepGoing bool // put errors in Bundle.Findings instead of failing
	// namespace is the kubeconfig's, for objects and charts that get none from the input.
	namespace    string
	capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error) // for charts; may be nil
}

// load reads and transforms the input.
func load(ctx context.Context, in Input, o loadOptions) (*pipeline.Bundle, error) {
	why := toInstall
	if o.keepGoing {
		why = toInspect
	}
	p, err := in.readProject(ctx, why)
	if mistakes, ok := errors.AsType[manifest.Findings](err); ok && o.keepGoing {
		bundle := pipeline.Describe(&project.Project{})
		bundle.Findings = mistakes
		return bundle, nil
	}
	if err != nil {
		return nil, publicError(err, nil)
	}
	if !o.checks {
		p.Checks = nil
	}
	options := in.options()
	options.KeepGoing, options.Namespace, options.Capabilities = o.keepGoing, cmp.Or(o.namespace, options.Namespace), o.capabilities
	return in.run(ctx, p, options)
}

func (in Input) run(ctx context.Context, p *project.Project, o pipeline.Options) (*pipeline.Bundle, error) {
	switch {
	case len(p.Sources) > 0 || o.Filter:
	case in.Environment != "":
		return nil, fmt.Errorf("%s has no sources for the environment %q", in.Project, in.Environment)
	case in.Project != "":
		return nil, fmt.Errorf("%s has no sources; list them there, or give -f or -k", in.Project)
	default:
		return nil, errors.New("there is nothing to read; give -f, -k or -c, or add a kx.yaml to this directory")
	}
	fetcher, err := in.fetcher(p.Secrets)
	if err != nil {
		return nil, err
	}
	o.Fetcher, o.SOPS = fetcher, in.opener(p.Secrets, o.KeepGoing)
	bundle, err := pipeline.Run(ctx, p, o)
	return bundle, publicError(err, nil)
}

// describe returns a bundle with the input's name, namespace and outputs, and reads no source.
func (in Input) describe(ctx context.Context) (*pipeline.Bundle, error) {
	p, err := in.readProject(ctx, toIdentify)
	if err != nil {
		return nil, publicError(err, nil)
	}
	bundle := pipeline.Describe(p)
	bundle.Secrets = p.Secrets
	return bundle, nil
}

func (in Input) options() pipeline.Options {
	var oneAtATime sync.Mutex
	emit := func(kind EventType) func(string) {
		return func(message string) {
			if in.OnEvent != nil {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				in.OnEvent(Event{Type: kind, Time: time.Now(), Message: message})
			}
		}
	}
	if in.shared != nil && in.shared.stdin != nil {
		in.Stdin = &replay{read: in.shared.stdin}
	}
	return pipeline.Options{
		Stdin: in.Stdin, NoDefaults: in.NoDefaultTransforms, Runtime: in.Sandbox.Runtime,
		Limits:   wasm.Limits{Timeout: in.Sandbox.Timeout, Memory: in.Sandbox.Memory, Output: in.Sandbox.Output},
		Progress: emit(EventProgress), Log: emit(EventLog), Charts: in.Charts.internal(), Namespace: in.Charts.Namespace,
	}
}

func (in Input) extend(p *project.Project) (*project.Project, error) {
	p.Name, p.Namespace = cmp.Or(in.Name, p.Name), cmp.Or(in.Namespace, p.Namespace)
	if p.Namespace != "" && len(validation.IsDNS1123Label(p.Namespace)) > 0 {
		return nil, fmt.Errorf(`%q is no namespace: use at most 63 lower-case letters, digits and "-"`, p.Namespace)
	}
	if slices.Contains(in.Files, "") || slices.Contains(in.Kustomizations, "") {
		return nil, errors.New("an input has an empty name; is a shell variable unset?")
	}
	for _, file := range in.Files {
		source := project.Source{Name: file, Path: file}
		if project.IsURL(file) {
			source = project.Source{Name: project.WithoutCredentials(file), URL: file}
		}
		if file == "-" && slices.ContainsFunc(p.Sources, func(s project.Source) bool { return s.Path == "-" }) {
			return nil, errors.New("standard input can be read only once")
		}
		p.Sources = append(p.Sources, source)
	}
	for _, dir := range in.Kustomizations {
		p.Sources = append(p.Sources, project.Source{Name: project.WithoutCredentials(dir), Kustomize: dir})
	}
	for i := range p.Sources {
		p.Sources[i].EnableHelm = p.Sources[i].EnableHelm || in.EnableHelm
	}
	var transformsErr, checksErr error
	p.Transforms, transformsErr = appendSteps(p.Transforms, in.Transforms)
	p.Checks, checksErr = appendSteps(p.Checks, in.Checks)
	return p, errors.Join(transformsErr, checksErr)
}

func appendSteps(steps []project.Step, more []Step) ([]project.Step, error) {
	for _, s := range more {
		if s.Filter != nil && (s.Func != nil || s.Use != "") {
			return nil, errors.New("a step has only one of Use, Func and Filter")
		} else if s.Filter != nil {
			s.Name, s.Func = cmp.Or(s.Name, "filter"), filterFunc(s.Filter)
		}
		with, err := object.Marshal(s.With)
		if err != nil {
			return nil, fmt.Errorf("the settings of step %s are not JSON: %w", cmp.Or(s.Name, s.Use), err)
		}
		settings := with.Entries()
		for i, m := range settings {
			if kind := m.Value.Type(); project.IsBuiltin(s.Use) && (kind == object.Bool || kind == object.Number) {
				settings[i].Value = object.Quote(string(m.Value))
			}
		}
		steps = append(steps, project.Step{
			Name: s.Name, Use: s.Use, Func: s.Func, With: object.NewObject(settings),
			Select: s.Select.internal(), Exclude: s.Exclude.internal(), Protocol: s.Protocol, SHA256: s.SHA256,
			Dir: s.Dir, Files: s.Files, Enforce: s.Enforce,
		})
	}
	return steps, nil
}

// internal is nil for a selector with nothing set, which would otherwise let "drop" take everything.
func (s *Selector) internal() project.Selectors {
	if s == nil || s.Group+s.Kind+s.Name+s.Namespace == "" && len(s.Labels) == 0 {
		return nil
	}
	globs := func(list string) []string {
		if list == "" {
			return nil
		}
		return strings.Split(list, ",")
	}
	return project.Selectors{{Group: globs(s.Group), Kind: globs(s.Kind), Name: globs(s.Name), Namespace: globs(s.Namespace), Labels: s.Labels}}
}
