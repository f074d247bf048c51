package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

const chartCount = 20

// platform names the charts that a small team's cluster might have. The first is by far the largest.
var platform = []string{"kube-prometheus-stack", "argo-cd", "cert-manager", "ingress-nginx", "postgresql", "redis"}

// installCharts sets kx beside helmfile, with each chart in a namespace of its own and with its default values.
func (b *bench) installCharts() error {
	folders, err := b.chartFolders()
	if err != nil {
		return err
	}
	return b.withChartClusters(folders, func(t trial, ours, theirs *lasting) error {
		if err := b.compare(fmt.Sprintf("First install of %d charts, 30 ms away", len(folders)),
			t.filling(b, "kx", ours), once(t.filling(b, "helmfile", theirs))); err != nil {
			return err
		}
		return b.compare(fmt.Sprintf("No change to %d charts, 30 ms away", len(folders)),
			t.again(b, "kx, no change", ours, ours.fill), once(t.again(b, "helmfile", theirs, theirs.fill)))
	})
}

func (b *bench) unchangedPlatform() error {
	var folders []string
	for _, name := range platform {
		folder, err := filepath.Abs(filepath.Join(b.charts, name))
		if _, missing := os.Stat(folder); err != nil || missing != nil {
			return fmt.Errorf("name a folder that has %s, with -charts or KX_CHARTS", strings.Join(platform, ", "))
		}
		folders = append(folders, folder)
	}
	return b.withChartClusters(folders, func(t trial, ours, theirs *lasting) error {
		return b.compare("No change to six charts with kube-prometheus-stack, 30 ms away",
			t.again(b, "kx", ours, ours.fill), t.again(b, "helmfile", theirs, theirs.fill))
	})
}

// withChartClusters gives kx and helmfile a cluster each. helmfile runs all releases at once by default.
func (b *bench) withChartClusters(folders []string, use func(t trial, ours, theirs *lasting) error) error {
	if err := b.writeChartProjects(folders); err != nil {
		return err
	}
	ours := &lasting{runsJobs: true, fill: b.commands([]string{b.kx, "apply", "--yes", "--wait=false", "-c", "charts.yaml"})}
	theirs := &lasting{runsJobs: true, fill: b.commands([]string{"helmfile", "sync", "--skip-deps", "--file", "helmfile.yaml"})}
	defer ours.stop()
	defer theirs.stop()
	return use(trial{distance: farAway, inspect: b.digestNames}, ours, theirs)
}

// digestNames compares only which objects exist, since charts draw random values. Each tool keeps Secrets of its own. Hooks
// are left out, since kx deletes them only if it waits for the last.
func (b *bench) digestNames(cp *controlplane.ControlPlane) (string, error) {
	const kinds = "deployments,statefulsets,daemonsets,services,configmaps,serviceaccounts,roles,rolebindings,clusterroles,customresourcedefinitions"
	const columns = `custom-columns=:kind,:metadata.namespace,:metadata.name,:metadata.annotations.helm\.sh/hook`
	list := b.commands([]string{"kubectl", "get", kinds, "--all-namespaces", "--no-headers", "-o", columns})
	if _, err := list(cp.Config()); err != nil {
		return "", err
	}
	listed, err := b.stdout()
	var names []string
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[3] == "<none>" {
			names = append(names, strings.Join(fields[:3], " "))
		}
	}
	if err == nil && len(names) == 0 {
		err = errors.New("kubectl listed no object")
	}
	return digest(names), err
}

// chartFolders leaves out the largest chart, which would outweigh the others.
func (b *bench) chartFolders() (folders []string, _ error) {
	if b.charts == "" {
		return nil, errors.New("name a folder of charts with -charts or KX_CHARTS")
	}
	dir, err := filepath.Abs(b.charts)
	found, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml"))
	found = slices.DeleteFunc(found, func(file string) bool { return filepath.Base(filepath.Dir(file)) == platform[0] })
	if len(found) == 0 {
		return nil, errors.Join(err, fmt.Errorf("no folder in %s has a Chart.yaml", dir))
	}
	for _, file := range found[:min(len(found), max(chartCount/b.divisor, 1))] {
		folders = append(folders, filepath.Dir(file))
	}
	return folders, nil
}

func (b *bench) writeChartProjects(folders []string) error {
	project, helmfile := projectHeader+"name: charts\nsources:\n", "releases:\n"
	for _, chart := range folders {
		name := filepath.Base(chart)
		project += fmt.Sprintf("  - {name: %[1]q, helm: {chart: %[2]q, namespace: %[1]q, createNamespace: true}}\n", name, chart)
		helmfile += fmt.Sprintf("  - {name: %[1]q, chart: %[2]q, namespace: %[1]q}\n", name, chart)
	}
	return errors.Join(b.write("charts.yaml", project), b.write("helmfile.yaml", helmfile))
}
