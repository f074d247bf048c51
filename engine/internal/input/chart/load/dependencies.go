package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
)

// dependencies finds the subcharts of one source.
type dependencies struct {
	Options
	plainHTTP bool
	// root is the folder that links must stay in.
	root string
	// confined keeps file:// dependencies in root too, for a chart in a git repository.
	confined bool
}

// add does in memory what "helm dependency build" does: it adds the dependencies that charts/ lacks. dir is
// empty for an archive. parents are the folders of the charts that led here.
func (d dependencies) add(ctx context.Context, chart *helm.Chart, dir string, parents []os.FileInfo) error {
	if dir != "" {
		here, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, here) }) {
			return fmt.Errorf("%s depends on itself", chart.Name())
		}
		parents = append(slices.Clip(parents), here)
	}
	// The loader's order differs from run to run, and it decides that of the CRDs.
	shipped := slices.SortedStableFunc(slices.Values(chart.Dependencies()), func(a, b *helm.Chart) int {
		return strings.Compare(a.Name()+" "+a.Metadata.Version, b.Name()+" "+b.Metadata.Version)
	})
	chart.SetDependencies(shipped...)
	for _, dependency := range chart.Metadata.Dependencies {
		named := func(c *helm.Chart) bool { return c.Name() == dependency.Name }
		fits := func(c *helm.Chart) bool {
			return named(c) && (dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, c.Metadata.Version))
		}
		if slices.ContainsFunc(shipped, named) || slices.ContainsFunc(chart.Dependencies(), fits) {
			continue
		}
		subchart, err := d.obtain(ctx, chart, dependency, dir, parents)
		if err == nil && !fits(subchart) {
			err = fmt.Errorf("Chart.yaml asks for version %s, and found %s %s", dependency.Version, subchart.Name(), subchart.Metadata.Version) //nolint:staticcheck // a file's name
		}
		if err != nil {
			return fmt.Errorf("its dependency %s: %w", dependency.Name, err)
		}
		chart.AddDependency(subchart)
	}
	return nil
}

func (d dependencies) obtain(ctx context.Context, parent *helm.Chart, dependency *helm.Dependency, dir string, parents []os.FileInfo) (*helm.Chart, error) {
	folder, isLocal := strings.CutPrefix(dependency.Repository, "file://")
	switch {
	case dir == "":
		// A chart from elsewhere must not choose what kx reads from this machine, or which servers it asks.
		return nil, fmt.Errorf("the archive lacks charts/%s; package the chart after 'helm dependency build'", dependency.Name)
	case dependency.Repository == "":
		return nil, fmt.Errorf("it is not in %s, and Chart.yaml names no repository for it", filepath.Join(dir, "charts"))
	case !isLocal:
		return d.downloadArchive(ctx, fetch.Chart{
			Repo: dependency.Repository, Name: dependency.Name, Version: lockedVersion(parent, dependency), PlainHTTP: d.plainHTTP,
		})
	case !filepath.IsAbs(folder):
		folder = filepath.Join(dir, filepath.FromSlash(folder))
	}
	if !d.mayRead(folder) {
		return nil, fmt.Errorf("%s is not in the chart's repository", dependency.Repository)
	}
	subchart, err := loadDir(folder, d.root)
	if err != nil {
		return nil, err
	}
	return subchart, d.add(ctx, subchart, folder, parents)
}

// lockedVersion returns the version that Chart.lock gives, as long as that still fits Chart.yaml.
func lockedVersion(chart *helm.Chart, dependency *helm.Dependency) string {
	if chart.Lock != nil {
		for _, locked := range chart.Lock.Dependencies {
			if locked != nil && locked.Name == dependency.Name && chartutil.IsCompatibleRange(dependency.Version, locked.Version) {
				return locked.Version
			}
		}
	}
	return dependency.Version
}
