// Package importer describes Helm releases as sources of a project, and proves that each renders what Helm installed.
package importer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/phrase"
)

// Options say where to write, and where to look for charts first.
type Options struct {
	// Project is the file to create or add to.
	Project string
	// Chart and Repo are as in kx.yaml. Without Chart, the importer looks for it.
	Chart, Repo string
	PlainHTTP   bool
}

// Result is what became of one release.
type Result struct {
	Release, Namespace string
	// Source is the name of the release's source, and Chart its settings.
	Source string
	Chart  project.Chart
	Written
	SecretValues []string
	// Storage and StorageNamespace say where Helm keeps its record.
	Storage, StorageNamespace string
	// FluxRelease is the HelmRelease that manages it, as NAMESPACE/NAME, if there is one.
	FluxRelease string
	// Compared is false if the chart has another version than the release. Differences are masked.
	Compared    bool
	Differences []string
	Warnings    []string
	// Err says why the release was not imported. Nothing was written for it.
	Err error
}

// Failure says what keeps the release from being adopted as it is, if anything does.
func (r Result) Failure() error {
	if len(r.Differences) == 0 {
		return r.Err
	}
	const shown = 20
	lines := r.Differences
	if len(lines) > shown {
		lines = append(slices.Clip(lines[:shown]), fmt.Sprintf("and %d more", len(lines)-shown))
	}
	return fmt.Errorf("the source %q does not render what Helm installed:\n  %s\nIf Helm ran with a post-renderer, add transforms that do the same. "+
		"Otherwise check the chart and the values. An adoption would make these changes", r.Source, strings.Join(lines, "\n  "))
}

// importer is the state of one call.
type importer struct {
	Options
	cluster chart.Cluster
	load    load.Options
	flux    flux
	// projectName and projectNamespace are for a new project.
	projectName, projectNamespace string
}

func newImporter(ctx context.Context, cluster chart.Cluster, o Options) *importer {
	o.Project = filepath.Clean(o.Project)
	files := source.Options{Fetcher: &fetch.Fetcher{Memory: &fetch.Memory{}}, SOPS: &sops.Opener{}}
	return &importer{
		Options: o, cluster: cluster, flux: readFlux(ctx, cluster),
		load: load.Options{Fetcher: files.Fetcher, ReadValues: files.ReadValues, Log: func(string) {}},
	}
}

// One imports the release whose record lies in a namespace.
func One(ctx context.Context, cluster chart.Cluster, namespace, name string, o Options) Result {
	im := newImporter(ctx, cluster, o)
	record, err := chart.ReadHelmRecord(ctx, cluster.Reader, namespace, name)
	if err != nil {
		return Result{Release: name, Namespace: namespace, Err: err}
	}
	im.projectName, im.projectNamespace = strings.ReplaceAll(name, ".", "-"), record.Namespace
	return im.add(ctx, record, name)
}

// All imports every release of the cluster that the project does not have yet. namespace is that of a new project.
func All(ctx context.Context, cluster chart.Cluster, namespace string, o Options) (results []Result, _ error) {
	im := newImporter(ctx, cluster, o)
	im.projectName, im.projectNamespace = "releases", namespace
	releases, err := chart.ListHelmReleases(ctx, cluster.Reader, "")
	if err != nil {
		return nil, err
	}
	var records []*chart.HelmRecord
	uses := map[string]int{}
	for _, release := range releases {
		record, err := release.Read(ctx, cluster.Reader)
		if err != nil {
			results = append(results, Result{Release: release.Name, Namespace: release.Namespace, Err: err})
		} else if record.Latest != "uninstalled" {
			records = append(records, record)
			uses[record.Name]++
		}
	}
	if len(records)+len(results) == 0 {
		return nil, errors.New("the cluster has no Helm release")
	}
	for _, record := range records {
		name := record.Name
		if uses[name] > 1 {
			name = record.Namespace + "-" + name
		}
		if !hasRelease(im.Project, record) {
			results = append(results, im.add(ctx, record, name))
		}
	}
	return results, ctx.Err()
}

func (im *importer) add(ctx context.Context, record *chart.HelmRecord, sourceName string) Result {
	managed := im.flux.releaseOf(record)
	r := Result{
		Release: record.Name, Namespace: record.Namespace, Source: sourceName, Storage: record.Storage, StorageNamespace: record.StorageNamespace,
	}
	if managed != nil {
		r.FluxRelease = managed.Namespace() + "/" + managed.Name()
	}
	files := &newFiles{}
	if err := im.describe(ctx, record, &r, files); err != nil {
		files.remove()
		r.Written, r.Differences, r.Warnings, r.Err = Written{}, nil, nil, err
	}
	return r
}

// describe finds the chart, writes the values, compares, and last of all changes the project file.
func (im *importer) describe(ctx context.Context, record *chart.HelmRecord, r *Result, files *newFiles) error {
	if _, err := readProject(im.Project, r.Source); err != nil {
		return fmt.Errorf("cannot add the release to %s: %w", im.Project, err)
	}
	found, err := im.locate(ctx, record, r.Source, files)
	if err != nil {
		return err
	}
	r.Chart, r.Warnings, r.Compared = found.settings, found.warnings, found.sameVersion
	if record.Latest != "deployed" {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the release's newest revision has the status %q; the values are those of revision %d", record.Latest, record.Revision))
	}
	valuesFiles := &newFiles{}
	defer func() { *files = append(*files, *valuesFiles...) }()
	attempt := func(values map[string]any) (_ proof, err error) {
		valuesFiles.remove()
		plain, secret, secretPaths := splitValues(record, values)
		r.Written, err = writeValues(filepath.Join(filepath.Dir(im.Project), r.Source), plain, secret, valuesFiles)
		r.SecretValues, r.Chart.ValuesFiles = secretPaths, r.valuesFiles()
		if err != nil || !r.Compared {
			return proof{}, err
		}
		return im.compare(ctx, record, project.Source{Name: r.Source, Helm: &r.Chart}, secret)
	}
	given := withNumbers(record.Values)
	outcome, err := attempt(given)
	// The record's defaults count only if they bring the source closer to the release.
	if carried := reusedDefaults(record, outcome.effective); len(carried) > 0 && (err != nil || len(outcome.differences) > 0) {
		first, firstErr := outcome, err
		outcome, err = attempt(loader.MergeMaps(given, withNumbers(carried)))
		if err == nil && (firstErr != nil || len(outcome.differences) < len(first.differences)) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the release runs on other defaults than the chart's, as after helm upgrade --reuse-values; "+
				"they are now among its values: %s", phrase.Some(leafPaths(carried, ""))))
		} else {
			outcome, err = attempt(given)
		}
	}
	if err != nil {
		return err
	}
	r.Differences = outcome.differences
	if len(outcome.redrawn) > 0 {
		r.Warnings = append(r.Warnings, "adopting will give these fields new random values, as a Helm upgrade would: "+phrase.Some(outcome.redrawn))
	}
	if r.Created, err = addSource(im.Project, im.projectName, im.projectNamespace, r.Source, r.Chart); err != nil {
		return fmt.Errorf("cannot add the release to %s: %w", im.Project, err)
	}
	return nil
}
