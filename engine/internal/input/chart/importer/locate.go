package importer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// located is where a release's chart is.
type located struct {
	settings    project.Chart
	sameVersion bool
	warnings    []string
}

// locate checks the chart that the user named, or else looks for it, since Helm does not record where it came from.
func (im *importer) locate(ctx context.Context, record *chart.HelmRecord, sourceName string, files *newFiles) (located, error) {
	if im.Chart != "" {
		return im.check(ctx, record, project.Chart{Chart: im.Chart, Repo: im.Repo, PlainHTTP: im.PlainHTTP})
	}
	var warnings []string
	if place, found := im.flux.chartOf(im.flux.releaseOf(record)); found {
		l, err := im.check(ctx, record, place)
		if err == nil && l.sameVersion {
			return l, nil
		} else if err != nil {
			warnings = append(warnings, fmt.Sprintf("Flux's source does not give the chart here: %v", err))
		}
	}
	for _, place := range im.candidates(record.Chart.Metadata.Name) {
		// Many repositories have a chart of the same name, so the templates must be the same too.
		if loaded, err := im.obtain(ctx, record, &place); err == nil && record.SameChart(loaded) {
			if l, err := im.check(ctx, record, place); err == nil && l.sameVersion {
				return l, nil
			}
		}
	}
	folder := filepath.Join(filepath.Dir(im.Project), "charts", sourceName)
	if err := writeChart(folder, record, files); err != nil {
		return located{}, fmt.Errorf("the repository of the chart %s was not found, and %w; name the chart with HelmImport.Chart", record.Chart.Metadata.Name, err)
	}
	l, err := im.check(ctx, record, project.Chart{Chart: folder})
	l.warnings = append(warnings, fmt.Sprintf("the repository of the chart %s was not found, so its files were copied from Helm's record to %s; "+
		"to get later versions, give the source its repo", record.Chart.Metadata.Name, folder))
	return l, err
}

// candidates are the places where a chart may be: the given repository, beside the project, and those of "helm repo add".
func (im *importer) candidates(name string) (places []project.Chart) {
	if im.Repo != "" {
		places = append(places, project.Chart{Chart: name, Repo: im.Repo, PlainHTTP: im.PlainHTTP})
	}
	for _, folder := range []string{name, filepath.Join("charts", name)} {
		folder = filepath.Join(filepath.Dir(im.Project), folder)
		if exists(folder) {
			places = append(places, project.Chart{Chart: folder})
		}
	}
	for _, repository := range fetch.HelmRepositories() {
		places = append(places, project.Chart{Chart: name, Repo: "@" + repository.Name})
	}
	return places
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// obtain completes a place with the release's settings, and loads the chart from it.
func (im *importer) obtain(ctx context.Context, record *chart.HelmRecord, place *project.Chart) (*helm.Chart, error) {
	place.Version, place.Release, place.Namespace = record.Chart.Metadata.Version, record.Name, record.Namespace
	place.SkipCRDs = skipsCRDs(im.flux.releaseOf(record))
	if _, inGit := fetch.ChartInGit(place.Chart); inGit || place.Repo == "" && exists(place.Chart) {
		if _, hasSuffix := fetch.WithoutFluxSuffix(place.Version); !hasSuffix {
			place.Version = "" // the folder says which it is
		}
	}
	loaded, _, err := im.load.Obtain(ctx, *place)
	return loaded, err
}

// check loads the chart, and says how it differs from the one that Helm installed. Another chart altogether is an error.
func (im *importer) check(ctx context.Context, record *chart.HelmRecord, place project.Chart) (located, error) {
	loaded, err := im.obtain(ctx, record, &place)
	if err != nil {
		return located{}, fmt.Errorf("cannot read the chart %s: %w", project.WithoutCredentials(place.Chart), err)
	}
	installed := record.Chart.Metadata
	if loaded.Name() != installed.Name {
		return located{}, fmt.Errorf("the release is of the chart %s, and %s is the chart %s", installed.Name, project.WithoutCredentials(place.Chart), loaded.Name())
	}
	l := located{settings: place, sameVersion: loaded.Metadata.Version == installed.Version}
	if !l.sameVersion {
		l.warnings = append(l.warnings, fmt.Sprintf("Helm installed version %s of the chart and this is %s, so the two were not compared, and adopting will also upgrade the release",
			installed.Version, loaded.Metadata.Version))
	}
	if place.Repo != "" || !exists(place.Chart) {
		l.settings = withoutAlias(l.settings)
	}
	return l, refuseCredentials(l.settings)
}

// withoutAlias gives a repository's address in place of the name that it has on this machine alone.
func withoutAlias(c project.Chart) project.Chart {
	alias, name := strings.TrimPrefix(strings.TrimPrefix(c.Repo, "@"), "alias:"), c.Chart
	if c.Repo == "" {
		alias, name, _ = strings.Cut(c.Chart, "/")
	}
	for _, repository := range fetch.HelmRepositories() {
		// An address with credentials in it stays in Helm's settings.
		if repository.Name == alias && repository.URL == project.WithoutCredentials(repository.URL) {
			c.Chart, c.Repo = name, repository.URL
		}
	}
	return c
}

func refuseCredentials(c project.Chart) error {
	address := c.Chart
	if folder, inGit := fetch.ChartInGit(address); inGit && !project.IsURL(folder.Address) {
		return nil // the user of an ssh address is no secret
	} else if inGit {
		address = folder.Address
	}
	for _, address := range []string{address, c.Repo} {
		if project.WithoutCredentials(address) != address {
			return errors.New("the address " + project.WithoutCredentials(address) + " holds credentials, which do not belong in a project; give them to 'helm repo add'")
		}
	}
	return nil
}
