package source

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/internal/object"
)

// kustomize has helm pull a chart that it does not find in its "chart home" folder, past kx.lock and kx.vendor. So kx
// fetches each chart into a temporary home, and points the kustomization there.

// chartKeys are the keys of one chart's settings.
type chartKeys struct{ name, repo, version, valuesFile string }

var (
	currentChartKeys    = chartKeys{"name", "repo", "version", "valuesFile"}
	deprecatedChartKeys = chartKeys{"chartName", "chartRepoUrl", "chartVersion", "values"}
)

// localizeCharts returns a kustomization, or the settings of a built-in plugin, with its charts fetched.
func (d *kustomizeDisk) localizeCharts(dir string, value object.JSON) (_ object.JSON, err error) {
	isPlugin := value.Field("kind").Is("HelmChartInflationGenerator")
	if !isPlugin && !value.Field("helmCharts").Filled() && !value.Field("helmChartInflationGenerator").Filled() {
		return value, nil
	}
	home, err := d.remotes.temporaryFolder("kx-charts-")
	if err != nil {
		return nil, err
	}
	if isPlugin {
		return d.localizeChart(dir, "", home, value, currentChartKeys, true)
	}
	ownHome := value.Get("helmGlobals", "chartHome").Text()
	for list, keys := range map[string]chartKeys{"helmCharts": currentChartKeys, "helmChartInflationGenerator": deprecatedChartKeys} {
		for i, chart := range value.Field(list).List() {
			if chart, err = d.localizeChart(dir, ownHome, home, chart, keys, keys == deprecatedChartKeys); err != nil {
				return nil, err
			}
			if value, err = value.Set(chart, list, i); err != nil {
				return nil, err
			}
		}
	}
	return value.Set(object.Quote(home), "helmGlobals", "chartHome")
}

// localizeChart puts one chart into home. One that the user keeps in a home of their own is only linked there. namesHome
// says that the chart's settings have their own key for that folder.
func (d *kustomizeDisk) localizeChart(dir, ownHome, home string, chart object.JSON, keys chartKeys, namesHome bool) (_ object.JSON, err error) {
	name, repo, version := chart.Field(keys.name).Text(), chart.Field(keys.repo).Text(), chart.Field(keys.version).Text()
	folder := name // where kustomize looks, within the home
	if repo != "" && version != "" {
		folder = filepath.Join(name+"-"+version, name)
	}
	if !filepath.IsLocal(folder) {
		return nil, fmt.Errorf("%q cannot name a chart; give its folder as helmGlobals.chartHome", name)
	}
	own := filepath.Join(cmp.Or(chart.Field("chartHome").Text(), ownHome, "charts"), folder)
	if !filepath.IsAbs(own) {
		own = filepath.Join(dir, own)
	}
	target, values := filepath.Join(home, folder), filepath.Join(own, chartutil.ValuesfileName)
	_, ownErr := os.Stat(own)
	if ownErr == nil || repo == "" {
		err = link(own, target)
	} else {
		if string(chart.Field("devel")) == "true" {
			version = cmp.Or(version, ">0.0.0-0")
		}
		values, err = d.fetchChart(fetch.Chart{Repo: repo, Name: name, Version: version}, target)
	}
	if err == nil && chart.Field(keys.valuesFile).Unset() {
		chart, err = chart.Set(object.Quote(values), keys.valuesFile)
	}
	if err == nil && namesHome {
		chart, err = chart.Set(object.Quote(home), "chartHome")
	}
	return chart, err
}

func link(original, path string) error {
	if _, err := os.Lstat(path); err == nil { // another release has the same chart
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.Symlink(original, path)
}

// fetchChart unpacks a chart as target. It returns a stand-in for the chart's default values, since kustomize reads no
// file outside the kustomization's folder.
func (d *kustomizeDisk) fetchChart(chart fetch.Chart, target string) (values string, _ error) {
	content, err := d.remotes.fetcher.Chart(d.ctx, chart)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(target); err != nil {
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return "", err
		}
		if err := chartutil.Expand(filepath.Dir(target), bytes.NewReader(content.Data)); err != nil {
			return "", err
		}
	}
	defaults, _ := os.ReadFile(filepath.Join(target, chartutil.ValuesfileName)) // a chart need not have any
	return d.remotes.standIn(remoteFile{name: chart.Name + "/" + chartutil.ValuesfileName, data: defaults, verbatim: true}), nil
}
