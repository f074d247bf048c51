package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Obtain reads or fetches a chart with its dependencies. dir is its folder, if it is one of the user's own.
func (o Options) Obtain(ctx context.Context, c project.Chart) (chart *helm.Chart, dir string, err error) {
	subcharts := dependencies{Options: o, plainHTTP: c.PlainHTTP}
	info, statErr := os.Stat(c.Chart)
	folder, inGit := fetch.ChartInGit(c.Chart)
	switch {
	case c.Repo != "":
		chart, err = subcharts.download(ctx, c)
	case statErr == nil && info.IsDir():
		dir = c.Chart
		subcharts.root, subcharts.confined = projectRoot(dir)
		chart, err = subcharts.loadFolder(ctx, dir)
	case statErr == nil:
		if chart, err = loader.LoadFile(c.Chart); err == nil {
			err = subcharts.add(ctx, chart, "", nil)
		}
	case errors.Is(statErr, fs.ErrPermission):
		err = statErr
	case filepath.IsAbs(c.Chart) || strings.HasPrefix(c.Chart, "."):
		err = errors.New("there is no such folder or archive")
	case inGit:
		chart, err = subcharts.checkOut(ctx, folder, c.Version)
	default:
		chart, err = subcharts.download(ctx, c)
	}
	// Labels and checksums hold the version, so a release from Flux would restart its pods without its suffix.
	if plain, hasSuffix := fetch.WithoutFluxSuffix(c.Version); err == nil && hasSuffix && chart.Metadata.Version == plain {
		chart.Metadata.Version = c.Version
	}
	return chart, dir, err
}

func (d dependencies) loadFolder(ctx context.Context, dir string) (*helm.Chart, error) {
	if _, err := os.Stat(filepath.Join(dir, chartutil.ChartfileName)); err != nil {
		return nil, errors.New("the folder has no Chart.yaml; for plain manifests, use path in place of helm")
	}
	chart, err := loadDir(dir, d.root)
	if err != nil {
		return nil, err
	}
	return chart, d.add(ctx, chart, dir, nil)
}

// checkOut loads a chart from a git repository. Its links and its file:// dependencies must stay in that repository.
func (d dependencies) checkOut(ctx context.Context, folder fetch.GitFolder, version string) (_ *helm.Chart, err error) {
	if _, hasSuffix := fetch.WithoutFluxSuffix(version); version != "" && !hasSuffix {
		return nil, errors.New(`a chart in git takes no version; end its address with "?ref=" and a tag, a branch or a commit`)
	}
	if d.root, err = d.Fetcher.CheckOut(ctx, folder.Repository); err != nil {
		return nil, err
	}
	defer os.RemoveAll(d.root)
	d.confined = true
	dir := filepath.Join(d.root, folder.Folder)
	if !d.mayRead(dir) {
		return nil, fmt.Errorf("the repository has no folder %s", folder.Folder)
	}
	return d.loadFolder(ctx, dir)
}

// mayRead reports whether a folder may be loaded as a chart.
func (d dependencies) mayRead(dir string) bool {
	resolved, err := realPath(dir)
	inside, relErr := filepath.Rel(d.root, resolved)
	return !d.confined || err == nil && relErr == nil && filepath.IsLocal(inside)
}

func (d dependencies) download(ctx context.Context, c project.Chart) (*helm.Chart, error) {
	chart, err := d.downloadArchive(ctx, fetch.Chart{Repo: c.Repo, Name: c.Chart, Version: c.Version, PlainHTTP: c.PlainHTTP})
	if err != nil {
		return nil, err
	}
	return chart, d.add(ctx, chart, "", nil)
}

func (o Options) downloadArchive(ctx context.Context, wanted fetch.Chart) (*helm.Chart, error) {
	content, err := o.Fetcher.Chart(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(content.Data))
}
