package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/phrase"
)

// The media types of a chart's archive in a registry, today's and that of Helm's first releases.
const chartLayerType, olderChartLayerType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"

// Chart names a Helm chart that is not on this machine.
type Chart struct {
	// Repo is the address of a repository or a registry, or one of the user's repositories as "@name" or "alias:name".
	// Without it, Name is an oci:// reference, the address of an archive, or "repository/name".
	Repo, Name string
	// Version is a version, a range, or "" for the newest.
	Version string
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool
}

// locate returns the chart's repository, if it has one, its name there, and the address that a lock knows it by.
func (c Chart) locate() (repo, name, address string) {
	repo, name = c.Repo, c.Name
	if alias, ok := strings.CutPrefix(repo, "alias:"); ok {
		repo = "@" + alias
	} else if alias, rest, ok := strings.Cut(name, "/"); ok && repo == "" && !strings.Contains(name, "://") {
		repo, name = "@"+alias, rest
	}
	address = name
	if repo != "" {
		base, query, hasQuery := strings.Cut(repo, "?")
		address = strings.TrimSuffix(strings.TrimPrefix(base, "@"), "/") + "/" + name
		if hasQuery && !project.IsURL(repo) && !strings.HasPrefix(repo, ociScheme) {
			address += "?" + query // a plugin takes settings there, such as a git reference
		}
	}
	return repo, name, address
}

// Chart returns a chart's archive. It uses the repositories and registry logins that the user gave to Helm.
func (f *Fetcher) Chart(ctx context.Context, c Chart) (Content, error) {
	repo, name, address := c.locate()
	bare, pin, err := splitPin(address, "")
	r := request{kind: KindChart, address: cmp.Or(bare, address), ref: c.Version, pin: pin}
	switch {
	case err != nil:
	case strings.HasPrefix(address, ociScheme):
		r.immutable = strings.Contains(bare, "@sha256:")
		r.download = func(ctx context.Context, locked string) (Content, error) {
			return f.pullChart(ctx, bare, cmp.Or(locked, c.Version), c.PlainHTTP)
		}
	case repo == "" && project.IsURL(address):
		r.download = func(ctx context.Context, _ string) (Content, error) {
			repository, err := findRepository(bare)
			if err != nil {
				return Content{}, err
			}
			data, err := repository.download(ctx, f.Transport, bare, acceptArchive)
			return Content{Data: data}, err
		}
	case repo == "" && !strings.Contains(address, "://"):
		err = errors.New("there is no such folder or archive; for a chart from a repository, give repo")
	case repo == "":
		r.download = func(ctx context.Context, _ string) (Content, error) { return pullWithHelm(ctx, "", bare, c.Version) }
	default:
		// A repository that the user has not added matters only if the chart is neither vendored nor cached.
		r.download = func(ctx context.Context, locked string) (Content, error) {
			name, _, _ := strings.Cut(name, "#")
			repository, err := findRepository(repo)
			switch {
			case err != nil:
				return Content{}, err
			case !project.IsURL(repository.URL):
				return pullWithHelm(ctx, repo, name, cmp.Or(locked, c.Version))
			}
			return f.downloadChart(ctx, repository, name, cmp.Or(locked, c.Version))
		}
	}
	if err != nil {
		return Content{}, r.failure(err)
	}
	return f.get(ctx, r)
}

func (f *Fetcher) pullChart(ctx context.Context, ref, version string, plainHTTP bool) (Content, error) {
	repository, err := openRepository(ref, f.Transport, helmLogins)
	if err != nil {
		return Content{}, err
	}
	repository.PlainHTTP = plainHTTP
	if name := ref[strings.LastIndexByte(ref, '/')+1:]; strings.ContainsAny(name, ":@") {
		tag := repository.Reference.Reference
		if !strings.Contains(name, "@") && version != "" && tagOf(version) != tag {
			return Content{}, fmt.Errorf("its tag and its version %s differ; keep one", version)
		}
		version = tag
	} else if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err != nil {
		if version, err = resolveTag(ctx, repository, version); err != nil {
			return Content{}, explained(err, repository, "helm registry login")
		}
	}
	repository.Reference.Reference = tagOf(version)
	content, err := pull(ctx, repository, f.cache(KindChart), chartLayerType, olderChartLayerType)
	if plain, hasSuffix := WithoutFluxSuffix(version); hasSuffix && errors.Is(err, errdef.ErrNotFound) {
		version, repository.Reference.Reference = plain, plain
		content, err = pull(ctx, repository, f.cache(KindChart), chartLayerType, olderChartLayerType)
	}
	if errors.Is(err, errNoLayer) {
		err = errors.New("it is not a Helm chart")
	}
	return Content{content.Data, version}, explained(err, repository, "helm registry login")
}

// fluxSuffix matches what Flux adds to a chart's version: the start of a digest or a commit, or a counter.
var fluxSuffix = regexp.MustCompile(`^([^+]+)\+(?:[0-9a-f]{12}(?:\.\d+)?|\d+)$`)

// WithoutFluxSuffix returns the version under which a chart is published, if Flux may have added to it.
func WithoutFluxSuffix(version string) (plain string, hasSuffix bool) {
	return fluxSuffix.ReplaceAllString(version, "$1"), fluxSuffix.MatchString(version)
}

// tagOf spells a version as Helm does in a registry, whose tags cannot hold a "+".
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func resolveTag(ctx context.Context, repository *remote.Repository, wanted string) (string, error) {
	var versions []string
	err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			// A tag such as "20240101" would otherwise pass for a very high version.
			version := strings.ReplaceAll(tag, "_", "+")
			if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil || version == wanted {
				versions = append(versions, version)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return pickVersion(versions, wanted)
}

// pickVersion returns the version that is spelt as wanted, or else the highest one in that range.
func pickVersion(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range such as ^1.2", wanted)
	}
	var parsed []*semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	var newest []string
	for _, version := range parsed {
		if constraint.Check(version) {
			return version.Original(), nil
		}
		newest = append(newest, version.Original())
	}
	return "", fmt.Errorf("version %q not found; the versions are %s", cmp.Or(wanted, "*"), cmp.Or(phrase.Some(newest), "none"))
}
