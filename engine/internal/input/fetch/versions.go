package fetch

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"oras.land/oras-go/v2/registry/remote"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Versioned is a chart, a module or a git repository of which a server has several versions.
type Versioned struct {
	// Key is that of its entry in a lock.
	Key Key
	// List asks the server for the versions or tags, in no order.
	List func(ctx context.Context) ([]string, error)
}

// versioned gives a listing the rules of every download.
func (f *Fetcher) versioned(r request, list func(ctx context.Context) ([]string, error)) Versioned {
	return Versioned{f.key(r), func(ctx context.Context) ([]string, error) {
		if _, mirrored := f.mirrorOf(r.address); mirrored {
			return nil, request{address: r.address}.failure(errors.New("kx cannot list versions through a mirror"))
		}
		if f.NoNetwork {
			return nil, request{address: r.address}.failure(ErrOffline)
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		versions, err := list(ctx)
		if err != nil {
			return nil, request{address: r.address}.failure(err)
		}
		return versions, nil
	}}
}

// ChartVersions is for a chart in a repository or a registry. It reports false for any other, such as an archive's address.
func (f *Fetcher) ChartVersions(c Chart) (Versioned, bool) {
	repo, name, address := c.locate()
	bare, _, _ := strings.Cut(address, "#")
	r := request{kind: KindChart, address: bare, ref: c.Version}
	switch {
	case strings.HasPrefix(address, ociScheme):
		return f.versioned(r, func(ctx context.Context) ([]string, error) {
			repository, err := openRepository(bare, f.Transport, helmLogins)
			if err != nil {
				return nil, err
			}
			repository.PlainHTTP = c.PlainHTTP
			tags, err := tagsOf(ctx, repository, "helm registry login")
			for i, tag := range tags {
				tags[i] = strings.ReplaceAll(tag, "_", "+")
			}
			return tags, err
		}), true
	case repo == "":
		return Versioned{}, false
	}
	return f.versioned(r, func(ctx context.Context) (versions []string, _ error) {
		repository, err := findRepository(repo)
		if err == nil && !project.IsURL(repository.URL) {
			err = errors.New("kx cannot list the versions in a repository that needs a Helm plugin")
		}
		if err != nil {
			return nil, err
		}
		index, err := f.index(ctx, repository)
		name, _, _ := strings.Cut(name, "#")
		for _, release := range index.Field(name).Elements() {
			versions = append(versions, release.Query("version").String())
		}
		if versions == nil {
			err = cmp.Or(err, errors.New("the repository has no such chart"))
		}
		return versions, err
	}), true
}

// ModuleVersions is for a module in a registry. It reports false for one at a URL.
func (f *Fetcher) ModuleVersions(ref string) (Versioned, bool) {
	bare, _, _ := strings.Cut(ref, "#")
	return f.versioned(request{kind: KindModule, address: bare}, func(ctx context.Context) ([]string, error) {
		repository, err := openRepository(bare, f.Transport, dockerLogins)
		if err != nil {
			return nil, err
		}
		return tagsOf(ctx, repository, "docker login")
	}), strings.HasPrefix(ref, ociScheme)
}

// GitVersions lists a repository's tags.
func (f *Fetcher) GitVersions(repository Repository) Versioned {
	return f.versioned(request{kind: KindGit, address: repository.Address, ref: repository.Ref}, func(ctx context.Context) ([]string, error) {
		tags, err := git.Tags(ctx, repository.Address)
		if err != nil && ctx.Err() == nil {
			err = errors.New(repository.withoutCredentials(err.Error()))
		}
		return tags, err
	})
}

func tagsOf(ctx context.Context, repository *remote.Repository, login string) (all []string, _ error) {
	err := repository.Tags(ctx, "", func(tags []string) error {
		all = append(all, tags...)
		return nil
	})
	return all, explained(err, repository, login)
}

// SplitTag takes the tag, if any, off an oci:// reference. A digest or a pin after it is dropped.
func SplitTag(ref string) (repository, tag string) {
	ref, _, _ = strings.Cut(ref, "#")
	slash := strings.LastIndexByte(ref, '/')
	name, _, _ := strings.Cut(ref[slash+1:], "@")
	name, tag, _ = strings.Cut(name, ":")
	return ref[:slash+1] + name, tag
}
