package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/importer"
	chartload "github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// HelmImport says which Helm release to describe in a project.
type HelmImport struct {
	// Release and Namespace name the release. Namespace defaults to the connection's.
	Release, Namespace string
	// Chart and Repo say where the chart is, as in kx.yaml, since Helm does not record that. A path is relative to the
	// working directory. The version is the one that Helm installed.
	Chart, Repo string
	PlainHTTP   bool
	// Project is the file to create or add to. It defaults to kx.yaml.
	Project string
}

// Imported says what ImportHelm wrote.
type Imported struct {
	// Project is the project file. Created is false if it was there before.
	Project string
	Created bool
	// Namespace is the release's.
	Namespace string
	// ValuesFile has the values that look harmless, and SecretValuesFile those at the paths in SecretValues. Only its
	// owner may read the latter. A name is empty if there are no such values.
	ValuesFile, SecretValuesFile string
	SecretValues                 []string
	// HelmStorage is the resource in which Helm keeps its record: "secrets" or "configmaps".
	HelmStorage string
	Warnings    []string
}

// ImportHelm adds a source for a Helm release to a project, with the values from the release's own record. It changes
// nothing in the cluster and overwrites no values file. A plan with Adopt then takes the release over.
func (c *Cluster) ImportHelm(ctx context.Context, options HelmImport) (*Imported, error) {
	if options.Release == "" || options.Chart == "" {
		return nil, errors.New("give the release and its chart, since Helm does not record where a chart came from")
	}
	namespace, file := cmp.Or(options.Namespace, c.namespace, "default"), cmp.Or(options.Project, "kx.yaml")
	record, err := chart.ReadHelmRecord(ctx, c.client, namespace, options.Release)
	if err != nil {
		return nil, err
	}
	source := project.Chart{
		Chart: options.Chart, Repo: options.Repo, Version: record.Chart.Metadata.Version, PlainHTTP: options.PlainHTTP,
		Release: options.Release, Namespace: namespace,
	}
	warnings, err := record.Compare(ctx, source, chartload.Options{Fetcher: &fetch.Fetcher{}})
	if err != nil {
		return nil, err
	}
	plain, secret, secretPaths := record.SplitValues()
	written, err := importer.Write(filepath.Clean(file), source, plain, secret)
	if err != nil {
		return nil, fmt.Errorf("cannot add the release to %s: %w", file, publicError(err, nil))
	}
	return &Imported{
		Project: file, Created: written.Created, Namespace: namespace, HelmStorage: record.Storage, Warnings: warnings,
		ValuesFile: written.Values, SecretValuesFile: written.SecretValues, SecretValues: secretPaths,
	}, nil
}
