package update

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/engine/internal/loader"
)

// Dependency has the fields of engine.Dependency.
type Dependency struct {
	Name, Kind, Address             string
	Position                        manifest.Position
	Wanted, Pinned, Allowed, Newest string
	Outdated                        bool
	Err                             error
}

// Outdated asks the servers of all that a project pins for their versions. A server that fails spoils only its own row.
func Outdated(ctx context.Context, in loader.Input, environments []string) ([]Dependency, error) {
	variants, err := variantsOf(ctx, in, environments)
	if err != nil {
		return nil, err
	}
	var rows []Dependency
	var lists []func(*Dependency)
	add := func(row Dependency, list func(*Dependency)) {
		same := func(other Dependency) bool {
			return other.Name == row.Name && other.Address == row.Address && other.Wanted == row.Wanted
		}
		if !slices.ContainsFunc(rows, same) {
			rows, lists = append(rows, row), append(lists, list)
		}
	}
	for _, v := range variants {
		nested, failures := v.nestedBases(ctx)
		for _, p := range slices.Concat(v.pins, nested) {
			add(Dependency{Name: p.name, Kind: p.kind, Address: p.address, Position: p.place.Editable(), Wanted: p.wanted}, func(row *Dependency) {
				available, err := p.List(ctx)
				s := p.standingAmong(available)
				row.Pinned, row.Allowed, row.Newest, row.Err = s.pinned, s.allowed, s.newest, loader.Masked(err, v.project.Secrets)
				row.Outdated = isNewer(s.newest, s.pinned)
			})
		}
		for _, failure := range failures {
			add(failure, func(*Dependency) {})
		}
	}
	var asking errgroup.Group
	asking.SetLimit(8)
	for i := range rows {
		asking.Go(func() error {
			lists[i](&rows[i])
			return ctx.Err()
		})
	}
	err = asking.Wait()
	return rows, err
}

// nestedBases builds the project's own kustomizations, since only that shows which remote bases they lead to.
func (v variant) nestedBases(ctx context.Context) (pins []pin, failures []Dependency) {
	for _, s := range v.project.Sources {
		if s.Kustomize == "" || !isLocal(s.Kustomize) {
			continue
		}
		var mu sync.Mutex
		fetcher := *v.fetcher
		fetcher.AllowUnlocked = true
		fetcher.OnFetch = func(entry fetch.Entry, _ []byte) {
			mu.Lock()
			defer mu.Unlock()
			if address, _, _ := strings.Cut(entry.Address, "?"); entry.Kind == fetch.KindGit {
				repository := v.fetcher.GitVersions(fetch.Repository{Address: address, Ref: entry.Ref})
				pins = append(pins, pin{Versioned: repository, name: s.Name, kind: KindBase, address: address, wanted: entry.Ref})
			}
		}
		_, findings := source.New(s, source.Options{Log: func(string) {}, Fetcher: &fetcher, SOPS: v.in.Opener(v.project.Secrets, true)}).Read(ctx)
		if err := findings.Err(); err != nil {
			failures = append(failures, Dependency{Name: s.Name, Kind: KindBase, Address: s.Kustomize, Position: s.Position, Err: loader.Masked(err, v.project.Secrets)})
		}
	}
	return pins, failures
}
