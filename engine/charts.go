package engine

import (
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/input/chart"
)

// ChartOptions applies to all the Helm charts of an input.
type ChartOptions struct {
	// KubeVersion, such as "1.34", and APIVersions describe a cluster to charts that are rendered without one. The
	// APIs, each as "group/version" or "group/version/Kind", add to those that such a cluster serves by default.
	KubeVersion string
	APIVersions []string
	// Namespace stands in for the kubeconfig's where there is no cluster. A chart gets it if nothing else names one.
	Namespace string
	// Regenerate names the sources whose passwords, certificates and other generated values are to be made anew.
	Regenerate []string

	// cluster is nil where there is none. namesOnly says that the objects will not be applied.
	cluster   func() (chart.Cluster, error)
	namesOnly bool
}

func (o ChartOptions) internal() chart.Options {
	return chart.Options{Cluster: o.cluster, NamesOnly: o.namesOnly, KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, Regenerate: o.Regenerate}
}

// onCluster lets the charts read a cluster once it is surveyed.
func (o ChartOptions) onCluster(survey func() (planner.Cluster, error), need demand) ChartOptions {
	o.namesOnly = need != needCheckedObjects
	o.cluster = func() (chart.Cluster, error) {
		surveyed, err := survey()
		return chart.Cluster{Reader: surveyed.Server, API: surveyed.API, Version: surveyed.Version}, err
	}
	return o
}
