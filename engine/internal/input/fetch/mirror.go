package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Mirror stands in for the addresses that start with From. To is another address, or a folder.
type Mirror struct{ From, To string }

// ErrNotMirrored means that a mirror's folder lacks what was asked for, or that a mirror points to where this run may not go.
// It is a case of ErrOffline.
var ErrNotMirrored error = notMirrored{}

type notMirrored struct{}

func (notMirrored) Error() string { return "no mirror has it" }
func (notMirrored) Unwrap() error { return ErrOffline }

// Check reports a mirror that cannot be used.
func (m Mirror) Check() error {
	if m.From == "" || m.To == "" {
		return errors.New("a mirror needs the start of an address, and the address or folder that takes its place")
	}
	if info, err := os.Stat(m.To); isFolder(m.To) && (err != nil || !info.IsDir()) {
		return fmt.Errorf("the mirror %s is neither an address nor a folder", project.WithoutCredentials(m.To))
	}
	return nil
}

func isFolder(location string) bool { return !strings.Contains(location, "://") }

// mirrored is an address in a mirror: the mirror's own, and the path that follows it.
type mirrored struct{ base, rest string }

func (m mirrored) String() string {
	if m.rest == "" {
		return m.base
	}
	return strings.TrimSuffix(m.base, "/") + "/" + m.rest
}

// mirrorOf picks the mirror with the longest From. That must end where a part of the address does, and the rest must stay
// below the mirror: otherwise a repository could choose which host or folder is read.
func (f *Fetcher) mirrorOf(address string) (best mirrored, found bool) {
	longest := 0
	for _, m := range f.Mirrors {
		rest, ok := strings.CutPrefix(address, m.From)
		atBoundary := rest == "" || rest == ".git" || rest[0] == '/' || strings.ContainsAny(m.From[len(m.From)-1:], "/:") ||
			strings.HasPrefix(address, ociScheme) && strings.Count(m.From, "/") > 2 && strings.ContainsAny(rest[:1], ":@")
		if ok && atBoundary && len(m.From) > longest && !climbs(rest) {
			if rest == ".git" {
				rest = ""
			}
			best, longest = mirrored{m.To, strings.TrimLeft(rest, "/")}, len(m.From)
		}
	}
	return best, longest > 0
}

func climbs(rest string) bool {
	unescaped, err := url.PathUnescape(rest)
	return err != nil || slices.Contains(strings.FieldsFunc(unescaped, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

// throughMirror returns a request that goes to its mirror, if it has one, and the fetcher for it. The lock file still knows
// the request by its own address.
func (f *Fetcher) throughMirror(r request) (*Fetcher, request) {
	address, withoutSubmodules := strings.CutSuffix(r.address, "?submodules=false")
	to, found := f.mirrorOf(address)
	if !found || r.kind == KindModule || r.kind == KindProject {
		return f, r
	}
	kind, ref := r.kind, r.ref
	r.immutable = false // nothing proves that a mirror's copy has the digest in the address
	r.download = func(ctx context.Context, locked string) (Content, error) {
		switch kind {
		case KindChart:
			return f.mirroredChart(ctx, address, to, cmp.Or(locked, ref))
		case KindGit:
			// A submodule has an address of its own, which no mirror covers.
			repository := Repository{Address: to.String(), NoSubmodules: withoutSubmodules || f.NoNetwork}
			if isFolder(to.base) {
				repository.Address, _ = filepath.Abs(repository.Address) // a folder that cannot be found is reported next
				if _, err := os.Stat(repository.Address); err != nil {
					return Content{}, fmt.Errorf("%w: there is no folder %s", ErrNotMirrored, to)
				}
			}
			return repository.checkOut(ctx, cmp.Or(locked, ref, "HEAD"))
		}
		data, err := f.mirroredFile(ctx, to)
		return Content{Data: data}, err
	}
	allowed := *f
	allowed.NoNetwork = false
	return &allowed, r
}

func (f *Fetcher) mirroredFile(ctx context.Context, to mirrored) ([]byte, error) {
	if !isFolder(to.base) {
		return download(ctx, f.Transport, to.String(), http.Header{})
	}
	for _, name := range []string{to.rest, path.Base(to.rest)} {
		if data, err := os.ReadFile(filepath.Join(to.base, filepath.FromSlash(name))); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%w: %s has no %s", ErrNotMirrored, to.base, path.Base(to.rest))
}

func (f *Fetcher) mirroredChart(ctx context.Context, address string, to mirrored, version string) (Content, error) {
	// In a registry, a tag or a digest may follow the name.
	name, _, _ := strings.Cut(path.Base(address), "@")
	name, tag, _ := strings.Cut(name, ":")
	switch location := to.String(); {
	case strings.HasSuffix(name, ".tgz"):
		data, err := f.mirroredFile(ctx, to)
		return Content{Data: data}, err
	case isFolder(to.base):
		return chartInFolder([]string{filepath.Join(to.base, filepath.FromSlash(path.Dir(to.rest))), to.base}, name, cmp.Or(tag, version))
	case strings.HasPrefix(location, ociScheme):
		return f.pullChart(ctx, strings.NewReplacer("/@", "@", "/:", ":").Replace(location), version, false)
	}
	repository, err := findRepository(mirrored{to.base, strings.TrimSuffix(path.Dir(to.rest), ".")}.String())
	if err != nil {
		return Content{}, err
	}
	return f.downloadChart(ctx, repository, name, cmp.Or(tag, version))
}

// chartInFolder picks among the archives NAME-VERSION.tgz of the first folder that has one that fits.
func chartInFolder(folders []string, name, wanted string) (Content, error) {
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // a folder that is missing has no chart
		var versions []string
		for _, entry := range entries {
			version, named := strings.CutPrefix(entry.Name(), name+"-")
			version, isArchive := strings.CutSuffix(version, ".tgz")
			if _, err := semver.NewVersion(version); named && isArchive && err == nil {
				versions = append(versions, version)
			}
		}
		if version, err := pickVersion(versions, wanted); err == nil {
			data, err := os.ReadFile(filepath.Join(folder, name+"-"+version+".tgz"))
			return Content{data, version}, err
		}
	}
	return Content{}, fmt.Errorf("%w: %s has no archive %s-VERSION.tgz of that version", ErrNotMirrored, folders[len(folders)-1], name)
}

// listedChart fetches the address that a repository's index gives, if a mirror has it. A copy of an index often still
// names the original servers, which a run that is allowed only mirrors must not ask.
func (f *Fetcher) listedChart(ctx context.Context, r chartRepository, address, version string) (_ Content, handled bool, _ error) {
	sameServer := func(other string) bool {
		a, aErr := url.Parse(address)
		b, bErr := url.Parse(other)
		return aErr == nil && bErr == nil && a.Host != "" && a.Scheme == b.Scheme && a.Host == b.Host
	}
	switch to, found := f.mirrorOf(address); {
	case address == "" || sameServer(r.URL):
		return Content{}, false, nil
	case found && (strings.HasPrefix(to.base, ociScheme) || isFolder(to.base) && strings.HasPrefix(address, ociScheme)):
		content, err := f.mirroredChart(ctx, address, to, version)
		return Content{content.Data, version}, true, err
	case found:
		data, err := f.mirroredFile(ctx, to)
		return Content{data, version}, true, err
	case f.NoNetwork && !slices.ContainsFunc(f.Mirrors, func(m Mirror) bool { return sameServer(m.To) }):
		return Content{}, true, fmt.Errorf("%w: the mirror's index points to %s", ErrNotMirrored, project.WithoutCredentials(address))
	}
	return Content{}, false, nil
}
