package loader

import (
	"context"
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Purpose says how much of a project a run needs.
type Purpose int

const (
	// ToInstall needs every value.
	ToInstall Purpose = iota
	// ToInspect does without the secrets that it cannot have, and says so.
	ToInspect
	// ToIdentify needs only the name and the namespace.
	ToIdentify
)

// ReadProject returns the project file, if there is one, with the rest of the input added. Its errors are masked.
func (in Input) ReadProject(ctx context.Context, why Purpose) (*project.Project, error) {
	switch {
	case in.Project != "":
		return in.ParseProject(ctx, why, func(o project.Options) (*project.Project, error) { return project.Read(in.Project, o) })
	case len(in.Vars)+len(in.VarFiles) > 0:
		return nil, errors.New("Input.Vars sets a variable of kx.yaml, and none is in use; variables never apply to manifests")
	case in.Environment != "":
		return nil, errNoEnvironments
	}
	return in.Extend(&project.Project{Secrets: &secret.Set{}})
}

// ParseProject is ReadProject for a project that is in no file.
func (in Input) ParseProject(ctx context.Context, why Purpose, parse func(project.Options) (*project.Project, error)) (*project.Project, error) {
	secrets := &secret.Set{}
	files := source.Options{Fetcher: &fetch.Fetcher{}, SOPS: in.Opener(secrets, why == ToInspect)}
	// A project may be read several times, and each reading must include the same.
	fetched := &fetch.Memory{}
	options := project.Options{
		Boundary: in.Boundary,
		Fetch: func(remote project.Remote) (project.Checkout, error) {
			fetcher, err := in.Fetcher(secrets)
			if err != nil {
				return project.Checkout{}, err
			}
			if in.Shared == nil {
				fetcher.Memory = fetched
			}
			fetcher.OnFetch, fetcher.AllowUnlocked = in.OnFetch, in.OnFetch != nil
			return fetcher.Project(ctx, remote)
		},
		Environment: in.Environment, Environ: in.Environ, VarFiles: in.VarFiles, Vars: in.Vars,
		Name: in.Name, Namespace: in.Namespace, Secrets: secrets, IdentityOnly: why == ToIdentify, Edited: in.Edited,
		ReadValues: func(path string) ([]byte, error) {
			if project.IsURL(path) {
				return nil, errors.New("a variable file must be on this machine")
			}
			return files.ReadValues(ctx, path)
		},
	}
	if in.Shared != nil {
		options.Memory = &in.Shared.parsed
	}
	if why == ToInspect {
		options.StandIn = sops.StandIn
	}
	p, err := parse(options)
	if err == nil {
		p.Warnings = append(p.Warnings, files.SOPS.Skipped()...)
		p, err = in.Extend(p)
	}
	return p, Masked(err, secrets)
}

// Masked returns an error without the secret values in it. Findings stay findings.
func Masked(err error, secrets *secret.Set) error {
	if mistakes, ok := errors.AsType[manifest.Findings](err); ok {
		for i := range mistakes {
			mistakes[i].Message, mistakes[i].Path = secrets.Text(mistakes[i].Message), secrets.Text(mistakes[i].Path)
		}
		return mistakes
	}
	return secrets.Error(err)
}

// Opener decrypts SOPS files. If optional, a file without its keys gets stand-ins.
func (in Input) Opener(secrets *secret.Set, optional bool) *sops.Opener {
	opener := &sops.Opener{Sensitive: secrets.AddSensitive, Optional: optional, Never: in.Offline || in.NoSOPS}
	if in.Shared != nil {
		opener.Memory = &in.Shared.decrypted
	}
	return opener
}

// Companion returns the path of the project's "lock" file or "vendor" folder. Several projects may share a folder.
func (in Input) Companion(extension string) string {
	return project.Companion(project.File(in.Project), extension)
}

// Fetcher obeys the project's lock file and vendor folder, if it has them.
func (in Input) Fetcher(secrets *secret.Set) (f *fetch.Fetcher, err error) {
	// What the caller adds to a project cannot be in its lock file.
	f = &fetch.Fetcher{Mirrors: in.Mirrors, Extra: slices.Concat(in.Files, in.Kustomizations), Memory: &fetch.Memory{}}
	f.NoNetwork = in.Offline || in.NoNetwork || len(in.Mirrors) > 0 && !in.Fetch
	for _, mirror := range in.Mirrors {
		if err := mirror.Check(); err != nil {
			return nil, err
		}
	}
	for _, step := range slices.Concat(in.Transforms, in.Checks) {
		f.Extra = append(f.Extra, step.Use)
	}
	f.Mask = secrets.Sensitive().Copy().Text // a copy, so that an address does not change as more is decrypted
	if in.Shared != nil {
		f.Memory = &in.Shared.fetched
	}
	if in.Project != "" {
		f.VendorDir, f.Lock = in.Companion("vendor"), in.Lock
	}
	if in.Project != "" && in.Lock == nil {
		f.Lock, err = fetch.ReadLock(in.Companion("lock"))
	}
	return f, err
}
