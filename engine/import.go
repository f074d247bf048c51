package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/importer"
)

// HelmImport says which Helm release to describe in a project.
type HelmImport struct {
	// Release and Namespace name the release. Namespace defaults to the connection's.
	Release, Namespace string
	// Chart and Repo say where the chart is, as in kx.yaml. A path is relative to the working directory. The version is
	// the one that Helm installed. Without Chart, kx looks in Flux's objects, in Repo, beside the project and in Helm's
	// repositories. If that fails, it copies the chart from Helm's record.
	Chart, Repo string
	PlainHTTP   bool
	// Project is the file to create or add to. It defaults to kx.yaml.
	Project string
}

// Imported says what was written for one release.
type Imported struct {
	// Project is the project file. Created is false if it was there before.
	Project string
	Created bool
	// Release and Namespace name the release, and Source its source in the project.
	Release, Namespace, Source string
	// ValuesFile has the values that look harmless, and SecretValuesFile those at the paths in SecretValues. Only its
	// owner may read the latter. A name is empty if there are no such values.
	ValuesFile, SecretValuesFile string
	SecretValues                 []string
	// HelmStorage is the resource in which Helm keeps its record, "secrets" or "configmaps", in HelmNamespace.
	HelmStorage, HelmNamespace string
	// FluxRelease is the HelmRelease that manages the release, as NAMESPACE/NAME. It is empty if there is none.
	FluxRelease string
	// Compared says that the source was rendered and compared with Helm's manifest. That is done unless the chart has
	// another version than the release. Differences has a line for each field that differs, with secrets masked.
	Compared    bool
	Differences []string
	Warnings    []string
}

// ImportHelm adds a source for a Helm release to a project, with the values from the release's own record. It changes
// nothing in the cluster and overwrites no values file. A plan with Adopt then takes the release over.
//
// If the source does not render what Helm installed, the files stay, and ImportHelm returns both a result and an error.
func (c *Cluster) ImportHelm(ctx context.Context, options HelmImport) (*Imported, error) {
	if options.Release == "" {
		return nil, errors.New("give the release's name")
	}
	cluster, err := c.forCharts(ctx)
	if err != nil {
		return nil, err
	}
	result := importer.One(ctx, cluster, cmp.Or(options.Namespace, c.namespace, "default"), options.Release, options.internal())
	if result.Err != nil {
		return nil, result.Err
	}
	return new(options.imported(result)), result.Failure()
}

// ImportAllHelm is ImportHelm for each release of the cluster that the project does not have yet. Namespace is that of a
// new project. One release's failure does not stop the others: it returns those that were written, and all the errors.
func (c *Cluster) ImportAllHelm(ctx context.Context, options HelmImport) (all []Imported, _ error) {
	if options.Release != "" || options.Chart != "" {
		return nil, errors.New("to import all releases, name no release and leave out HelmImport.Chart")
	}
	cluster, err := c.forCharts(ctx)
	if err != nil {
		return nil, err
	}
	results, err := importer.All(ctx, cluster, cmp.Or(options.Namespace, c.namespace, "default"), options.internal())
	for _, result := range results {
		if result.Err == nil {
			all = append(all, options.imported(result))
		}
		if failure := result.Failure(); failure != nil {
			err = errors.Join(err, fmt.Errorf("release %s/%s: %w", result.Namespace, result.Release, failure))
		}
	}
	return all, err
}

func (c *Cluster) forCharts(ctx context.Context) (chart.Cluster, error) {
	return ChartOptions{}.onCluster(c.survey(ctx, 0), needCheckedObjects).cluster()
}

func (o HelmImport) internal() importer.Options {
	return importer.Options{Project: cmp.Or(o.Project, "kx.yaml"), Chart: o.Chart, Repo: o.Repo, PlainHTTP: o.PlainHTTP}
}

func (o HelmImport) imported(r importer.Result) Imported {
	return Imported{
		Project: o.internal().Project, Created: r.Created, Release: r.Release, Namespace: r.Namespace, Source: r.Source,
		ValuesFile: r.ValuesFile, SecretValuesFile: r.SecretValuesFile, SecretValues: r.SecretValues,
		HelmStorage: r.Storage, HelmNamespace: r.StorageNamespace, FluxRelease: r.FluxRelease,
		Compared: r.Compared, Differences: r.Differences, Warnings: r.Warnings,
	}
}
