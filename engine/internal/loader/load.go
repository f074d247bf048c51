// Package loader turns an input into a bundle of transformed objects: it reads the project, adds what the caller gave,
// and runs the pipeline with the project's lock and keys.
package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Input says what to read and how to transform it. The fields are those of engine.Input.
type Input struct {
	Project               string
	Files, Kustomizations []string
	EnableHelm, Offline   bool
	Fetch                 bool
	Mirrors               []fetch.Mirror
	// NoNetwork and NoSOPS are the two halves of Offline.
	NoNetwork, NoSOPS bool

	Name, Namespace, Environment string
	Vars                         map[string]string
	VarFiles, Environ            []string

	Selection installation.Selection

	Transforms, Checks []project.Step
	// BadSteps is the error of steps that the caller could not convert. Reading the project reports it.
	BadSteps error
	// Pipeline has the options of the run, less the Fetcher and SOPS, which come from the project.
	Pipeline pipeline.Options
	// Edited and Lock, if set, stand in for some of the project's files and for kx.lock, to try a change before it is written.
	Edited map[string][]byte
	Lock   *fetch.Lock
	// Boundary, if set, holds the project and the files, for input that is not trusted.
	Boundary *project.Boundary
	// OnFetch is set while a new lock is worked out. It hears of each included project that is fetched.
	OnFetch func(fetch.Entry, []byte)
	// OnDescribed, if set, hears what the project says of itself, before any source is read.
	OnDescribed func(*pipeline.Bundle)
	// Shared is set by Environments.
	Shared *Shared
}

// Quiet returns the input without its reports of progress.
func (in Input) Quiet() Input {
	in.Pipeline.Progress, in.Pipeline.Log = func(string) {}, func(string) {}
	return in
}

// Checks says which checks a load runs.
type Checks int

const (
	NoChecks Checks = iota
	// GivenChecks are those of Input.Checks, without the project's.
	GivenChecks
	AllChecks
)

// Load reads and transforms the input. Secret values in its error are masked.
func (in Input) Load(ctx context.Context, checks Checks) (*pipeline.Bundle, error) {
	return in.load(ctx, checks, ToInstall)
}

// Inspect is Load for a run that installs nothing. It puts what is wrong with the input among the bundle's findings, and
// uses stand-ins for the secrets that it cannot have.
func (in Input) Inspect(ctx context.Context, checks Checks) (*pipeline.Bundle, error) {
	in.Pipeline.KeepGoing = true
	return in.load(ctx, checks, ToInspect)
}

func (in Input) load(ctx context.Context, checks Checks, why Purpose) (*pipeline.Bundle, error) {
	p, err := in.ReadProject(ctx, why)
	if mistakes, ok := errors.AsType[manifest.Findings](err); ok && why == ToInspect {
		bundle := pipeline.Describe(&project.Project{})
		bundle.Findings = mistakes
		return bundle, nil
	}
	if err != nil {
		return nil, err
	}
	if in.OnDescribed != nil {
		in.OnDescribed(pipeline.Describe(p))
	}
	switch checks {
	case NoChecks:
		p.Checks = nil
	case GivenChecks:
		p.Checks = in.Checks
	case AllChecks:
		in.Pipeline.CheckSecretReads = true
	}
	return in.runSelected(ctx, p)
}

// Run runs the pipeline on a project that has been read.
func (in Input) Run(ctx context.Context, p *project.Project) (*pipeline.Bundle, error) {
	o := in.Pipeline
	switch {
	case len(p.Sources) > 0 || o.Filter:
	case in.Environment != "":
		return nil, fmt.Errorf("%s has no sources for the environment %q", in.Project, in.Environment)
	case in.Project != "":
		return nil, fmt.Errorf("%s has no sources; list them there, or give Input.Files or Input.Kustomizations", in.Project)
	default:
		return nil, errors.New("there is nothing to read; give Input.Files, Input.Kustomizations or Input.Project, or add a kx.yaml to this directory")
	}
	fetcher, err := in.Fetcher(p.Secrets)
	if err != nil {
		return nil, err
	}
	o.Fetcher, o.SOPS = fetcher, in.Opener(p.Secrets, o.KeepGoing)
	if in.Shared != nil && in.Shared.stdin != nil && o.Stdin != nil {
		o.Stdin = &replay{read: in.Shared.stdin}
	}
	return pipeline.Run(ctx, p, o)
}

// Describe returns a bundle with the input's name, namespace and outputs, and reads no source.
func (in Input) Describe(ctx context.Context) (*pipeline.Bundle, error) {
	p, err := in.ReadProject(ctx, ToIdentify)
	if err != nil {
		return nil, err
	}
	bundle := pipeline.Describe(p)
	bundle.Secrets = p.Secrets
	return bundle, nil
}

// Extend adds the input's own sources and steps to a project.
func (in Input) Extend(p *project.Project) (*project.Project, error) {
	p.Name, p.Namespace = cmp.Or(in.Name, p.Name), cmp.Or(in.Namespace, p.Namespace)
	if p.Namespace != "" && len(validation.IsDNS1123Label(p.Namespace)) > 0 {
		return nil, fmt.Errorf(`%q is no namespace: use at most 63 lower-case letters, digits and "-"`, p.Namespace)
	}
	if slices.Contains(in.Files, "") || slices.Contains(in.Kustomizations, "") {
		return nil, errors.New("an input has an empty name; is a shell variable unset?")
	}
	// A source's name is stored in the cluster, so it must not depend on the system that kx ran on.
	for _, file := range in.Files {
		source := project.Source{Name: filepath.ToSlash(file), Path: file}
		if project.IsURL(file) {
			source = project.Source{Name: project.WithoutCredentials(file), URL: file}
		}
		if file == "-" && slices.ContainsFunc(p.Sources, func(s project.Source) bool { return s.Path == "-" }) {
			return nil, errors.New("standard input can be read only once")
		}
		p.Sources = append(p.Sources, source)
	}
	for _, dir := range in.Kustomizations {
		p.Sources = append(p.Sources, project.Source{Name: filepath.ToSlash(project.WithoutCredentials(dir)), Kustomize: dir})
	}
	for i := range p.Sources {
		p.Sources[i].EnableHelm = p.Sources[i].EnableHelm || in.EnableHelm
		p.Sources[i].Boundary = cmp.Or(p.Sources[i].Boundary, in.Boundary)
	}
	p.Transforms, p.Checks = append(p.Transforms, in.Transforms...), append(p.Checks, in.Checks...)
	return p, in.BadSteps
}
