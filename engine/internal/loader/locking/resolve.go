package locking

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/glob"
)

// resolution collects what a project fetches.
type resolution struct {
	mu       sync.Mutex
	lock     *fetch.Lock
	contents map[fetch.Entry][]byte
	conflict error
	modules  []moduleUse
}

func newResolution(path string) *resolution {
	return &resolution{lock: &fetch.Lock{Path: path, Entries: map[fetch.Key]fetch.Entry{}}, contents: map[fetch.Entry][]byte{}}
}

func (r *resolution) add(entry fetch.Entry, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if other, known := r.lock.Find(entry.Key); known && other.SHA256 != entry.SHA256 {
		r.conflict = fmt.Errorf("%s is used twice and gave two different contents, so it cannot be locked; give each use an address of its own", entry.Address)
	}
	// Only some of its uses may ask for a signature.
	if other, known := r.lock.Find(entry.Key); known && other.Signer != "" {
		if entry.Signer != "" && entry.Signer != other.Signer {
			r.conflict = fmt.Errorf("%s is used twice, with different signers; give each use the same verify", entry.Address)
		}
		entry.Signer, entry.Digest = other.Signer, other.Digest
	}
	r.lock.Entries[entry.Key], r.contents[entry] = entry, data
}

// keep adds the entries that were not asked for, with the copies that the project has of them.
func (r *resolution) keep(entries map[fetch.Key]fetch.Entry, vendorDir string) {
	for key, entry := range entries {
		if _, found := r.lock.Find(key); !found {
			r.lock.Entries[key] = entry
			if data, ok := fetch.ReadVendored(vendorDir, entry); ok {
				r.contents[entry] = data
			}
		}
	}
}

// projectVariant is a project as one environment has it.
type projectVariant struct {
	in      loader.Input
	project *project.Project
	// optional marks the project with no environment picked, whose defaults need not be usable.
	optional bool
}

func projectVariants(ctx context.Context, in loader.Input, patterns []string) (all []projectVariant, _ error) {
	in.Environment, in.Files, in.Kustomizations, in.Transforms, in.Checks = "", nil, nil, nil, nil
	environments, err := in.Environments(patterns...)
	if err != nil {
		return nil, err
	}
	for _, e := range environments {
		p, err := e.Input.ReadProject(ctx, loader.ToInspect)
		if err != nil {
			return nil, inEnvironment(e.Name, err)
		}
		all, in.Shared = append(all, projectVariant{in: e.Input, project: p}), e.Input.Shared
	}
	if len(patterns) > 0 {
		return all, nil
	}
	if p, err := in.ReadProject(ctx, loader.ToInspect); err == nil {
		all = append(all, projectVariant{in, p, len(all) > 0})
	} else if len(all) == 0 {
		return nil, err
	}
	return all, nil
}

// EnvironmentError is a failure in one of the project's environments.
type EnvironmentError struct {
	Name string
	Err  error
}

func (e *EnvironmentError) Error() string {
	return fmt.Sprintf("in the environment %s: %v", e.Name, e.Err)
}
func (e *EnvironmentError) Unwrap() error { return e.Err }

func inEnvironment(name string, err error) error {
	if name == "" {
		return err
	}
	return &EnvironmentError{name, err}
}

// resolveLock fetches all that the project needs. It obeys the lock, from which it first drops what is to be updated.
func resolveLock(ctx context.Context, in loader.Input, lock *fetch.Lock, options Options) (*resolution, error) {
	// The included projects come first, since they say what else there is to fetch.
	includes := newResolution(lock.Path)
	in.Lock, in.OnFetch = &fetch.Lock{Path: lock.Path, Entries: maps.Clone(lock.Entries)}, includes.add
	maps.DeleteFunc(in.Lock.Entries, func(key fetch.Key, _ fetch.Entry) bool {
		return slices.ContainsFunc(options.Update, func(pattern string) bool {
			return slices.ContainsFunc(namesOf(key), func(name string) bool { return name == pattern || glob.Match(pattern, name) })
		})
	})
	all, err := projectVariants(ctx, in, options.Environments)
	if err != nil {
		return nil, err
	}
	for _, pattern := range options.Update {
		if err := unlock(ctx, all, lock, pattern); err != nil {
			return nil, err
		}
	}
	found, err := fetchAll(ctx, all, lock, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, entry := range includes.lock.Entries {
		found.add(entry, includes.contents[entry])
	}
	return found, cmp.Or(includes.conflict, found.conflict)
}

// namesOf returns what an entry can be called by, beside the names of the sources and steps that fetch it.
func namesOf(key fetch.Key) []string {
	return []string{key.Address, strings.TrimSuffix(path.Base(key.Address), ".git"), project.ShortName(key.Address)}
}

// unlock drops the entries that a pattern names, by their address or by the source or step that fetches them.
func unlock(ctx context.Context, all []projectVariant, lock *fetch.Lock, pattern string) error {
	var names []string
	matched := false
	matches := func(name string) bool {
		names = append(names, name)
		match := name == pattern || glob.Match(pattern, name)
		matched = matched || match
		return match
	}
	named, err := fetchAll(ctx, all, &fetch.Lock{Path: lock.Path}, matches)
	if err != nil {
		return err
	}
	maps.DeleteFunc(lock.Entries, func(key fetch.Key, _ fetch.Entry) bool {
		_, found := named.lock.Find(key)
		return found || slices.ContainsFunc(namesOf(key), matches)
	})
	if !matched && pattern != "*" {
		slices.Sort(names)
		return fmt.Errorf("LockOptions.Update: nothing that is fetched has the name or address %q%s", pattern, project.Suggest(pattern, slices.Compact(names)))
	}
	return nil
}

// fetchAll fetches for the sources and steps whose names are wanted.
func fetchAll(ctx context.Context, all []projectVariant, lock *fetch.Lock, wanted func(name string) bool) (*resolution, error) {
	found := newResolution(lock.Path)
	for _, v := range all {
		fetcher, err := v.in.Fetcher(v.project.Secrets)
		if err != nil {
			return nil, err
		}
		fetcher.Lock, fetcher.AllowUnlocked, fetcher.OnFetch = lock, true, found.add
		if err := v.fetch(ctx, fetcher, found, wanted); err != nil && (!v.optional || ctx.Err() != nil) {
			return nil, inEnvironment(v.in.Environment, loader.Masked(err, v.project.Secrets))
		}
	}
	return found, found.conflict
}

// fetch reads the sources, since only that shows what a chart or a kustomization leads to. It runs no step.
func (v projectVariant) fetch(ctx context.Context, fetcher *fetch.Fetcher, found *resolution, wanted func(name string) bool) error {
	bare := *v.project
	bare.Sources, bare.Transforms, bare.Checks = nil, nil, nil
	steps := slices.Concat(v.project.Transforms, v.project.Checks)
	for _, s := range v.project.Sources {
		steps, s.Transforms = append(steps, s.Transforms...), nil
		if s.Path == "" && wanted(s.Name) {
			bare.Sources = append(bare.Sources, s)
		}
	}
	options := v.in.Pipeline
	fetcher.OnWarning = func(message string) { options.Log(bare.Secrets.Text(message)) }
	for _, step := range steps {
		if fetch.Remote(step.Use) && wanted(cmp.Or(step.Name, project.WithoutCredentials(step.Use))) {
			if err := found.fetchModule(ctx, fetcher, step); err != nil {
				return fmt.Errorf("%s: %w", step.Locate("use"), err)
			}
		}
	}
	options.Fetcher, options.SOPS, options.Filter, options.NoDefaults = fetcher, v.in.Opener(bare.Secrets, true), true, true
	_, err := pipeline.Run(ctx, &bare, options)
	return err
}
