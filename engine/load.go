package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/filter"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/wasm"
)

type loadOptions struct {
	checks bool // run users' checks too
	// namespace is the kubeconfig's, for objects and charts that get none from the input.
	namespace string
	// onDescribed is as in loader.Input.
	onDescribed func(*pipeline.Bundle)
}

// load reads and transforms the input.
func load(ctx context.Context, in Input, o loadOptions) (*pipeline.Bundle, error) {
	in.Charts.Namespace = cmp.Or(o.namespace, in.Charts.Namespace)
	checks := loader.NoChecks
	if o.checks {
		checks = loader.AllChecks
	}
	internal := in.internal()
	internal.OnDescribed = o.onDescribed
	bundle, err := internal.Load(ctx, checks)
	return bundle, publicError(err, nil)
}

// describe returns a bundle with the input's name, namespace and outputs, and reads no source.
func (in Input) describe(ctx context.Context) (*pipeline.Bundle, error) {
	bundle, err := in.internal().Describe(ctx)
	return bundle, publicError(err, nil)
}

func (in Input) selection() installation.Selection {
	return installation.Selection{Only: in.Only, Skip: in.Skip}
}

func (in Input) internal() loader.Input {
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
	transforms, transformsErr := internalSteps(in.Transforms)
	checks, checksErr := internalSteps(in.Checks)
	var mirrors []fetch.Mirror
	for _, mirror := range in.Mirrors {
		mirrors = append(mirrors, fetch.Mirror(mirror))
	}
	return loader.Input{
		Fetch: in.Fetch, Mirrors: mirrors,
		Project: in.Project, Files: in.Files, Kustomizations: in.Kustomizations, EnableHelm: in.EnableHelm, Offline: in.Offline,
		Name: in.Name, Namespace: in.Namespace, Environment: in.Environment, Vars: in.Vars, VarFiles: in.VarFiles, Environ: in.Environ,
		Transforms: transforms, Checks: checks, BadSteps: errors.Join(transformsErr, checksErr), Shared: in.shared, Selection: in.selection(),
		Pipeline: pipeline.Options{
			Stdin: in.Stdin, NoDefaults: in.NoDefaultTransforms, ChartTests: in.chartTests, Runtime: in.Sandbox.Runtime, FixedRandomValues: in.Sandbox.FixedRandomValues,
			Limits:   wasm.Limits{Timeout: in.Sandbox.Timeout, Memory: in.Sandbox.Memory, Output: in.Sandbox.Output},
			Progress: emit(EventProgress), Log: emit(EventLog), Charts: in.Charts.internal(), Namespace: in.Charts.Namespace,
		},
	}
}

func internalSteps(given []Step) (steps []project.Step, _ error) {
	for _, s := range given {
		if s.Filter != nil && (s.Func != nil || s.Use != "") {
			return nil, errors.New("a step has only one of Use, Func and Filter")
		} else if s.Filter != nil {
			s.Name, s.Func = cmp.Or(s.Name, "filter"), filter.StepFunc(s.Filter)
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
			Dir: s.Dir, Files: s.Files, Enforce: s.Enforce, Ignorable: s.Ignorable, Allow: (*project.Allow)(s.Allow),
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
