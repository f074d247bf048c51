package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

const chartCount = 20

// installCharts sets kx beside helmfile, with each chart in a namespace of its own and with its default values.
func (b *bench) installCharts() error {
	n, err := b.writeChartProjects()
	if err != nil {
		return err
	}
	var first, again [2][]sample
	names := [2]string{"kx", "helmfile"}
	// helmfile runs all releases at once by default.
	installers := [2]installer{
		b.commands([]string{b.kx, "apply", "--yes", "--wait=false", "-c", "charts.yaml"}),
		b.commands([]string{"helmfile", "sync", "--skip-deps", "--file", "helmfile.yaml"}),
	}
	for range b.runs {
		if err := b.installTwice(names[0], installers[0], &first[0], &again[0]); err != nil {
			return err
		}
	}
	figures := func(samples [2][]sample) (all []figure) {
		for i, name := range names {
			if len(samples[i]) > 0 {
				all = append(all, figure{name: name, sample: summarize(samples[i]), once: len(samples[i]) < b.runs})
			}
		}
		return all
	}
	if b.peers.match(names[1]) {
		if err := b.installTwice(names[1], installers[1], &first[1], &again[1]); err != nil {
			return err
		}
		if ours, theirs := again[0][0].result, again[1][0].result; ours != theirs {
			return fmt.Errorf("results differ: kx gave %s, and helmfile gave %s", ours, theirs)
		}
	}
	b.report.compare(fmt.Sprintf("First install of %d charts, 30 ms away", n), figures(first)[0], figures(first)[1:]...)
	b.report.compare(fmt.Sprintf("No change to %d charts, 30 ms away", n), figures(again)[0], figures(again)[1:]...)
	return nil
}

// installTwice uses a control plane with the stand-in, since a chart's hooks wait for their Jobs.
func (b *bench) installTwice(name string, install installer, first, again *[]sample) error {
	cp, err := controlplane.Start(b.ctx, controlplane.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	defer cp.Stop()
	t := trial{distance: farAway, inspect: b.digestNames}
	for _, samples := range []*[]sample{first, again} {
		s, err := t.measure(cp, install)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		s.log(name)
		*samples = append(*samples, s)
	}
	return nil
}

// digestNames compares only which objects exist, since charts draw random values. Each tool keeps Secrets of its own.
func (b *bench) digestNames(cp *controlplane.ControlPlane) (string, error) {
	const kinds = "deployments,statefulsets,daemonsets,services,configmaps,serviceaccounts,roles,rolebindings,clusterroles,customresourcedefinitions"
	list := b.commands([]string{"kubectl", "get", kinds, "--all-namespaces", "--no-headers", "-o", "custom-columns=:kind,:metadata.namespace,:metadata.name"})
	if _, err := list(cp.Config()); err != nil {
		return "", err
	}
	names, err := b.stdout()
	return digest(strings.Split(string(names), "\n")), err
}

func (b *bench) chartFolders() (folders []string, _ error) {
	if b.charts == "" {
		return nil, errors.New("name a folder of charts with -charts or KX_CHARTS")
	}
	dir, err := filepath.Abs(b.charts)
	found, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml"))
	if len(found) == 0 {
		return nil, errors.Join(err, fmt.Errorf("no folder in %s has a Chart.yaml", dir))
	}
	for _, file := range found[:min(len(found), max(chartCount/b.divisor, 1))] {
		folders = append(folders, filepath.Dir(file))
	}
	return folders, nil
}

func (b *bench) writeChartProjects() (int, error) {
	found, err := b.chartFolders()
	if err != nil {
		return 0, err
	}
	project, helmfile := projectHeader+"name: charts\nsources:\n", "releases:\n"
	for _, chart := range found {
		name := filepath.Base(chart)
		project += fmt.Sprintf("  - {name: %[1]q, helm: {chart: %[2]q, namespace: %[1]q, createNamespace: true}}\n", name, chart)
		helmfile += fmt.Sprintf("  - {name: %[1]q, chart: %[2]q, namespace: %[1]q}\n", name, chart)
	}
	return len(found), errors.Join(b.write("charts.yaml", project), b.write("helmfile.yaml", helmfile))
}
