package chart

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

// capabilities is a cluster's version and its APIs, each as group/version and as group/version/Kind.
type capabilities struct {
	version common.KubeVersion
	apis    []string
}

// capabilitiesOf describes the cluster as it is before the run.
func capabilitiesOf(ctx context.Context, cluster *Cluster, s Surroundings) (c capabilities, err error) {
	version := s.KubeVersion
	c = capabilities{common.DefaultCapabilities.KubeVersion, common.DefaultVersionSet}
	switch {
	case cluster != nil:
		// An API whose server is down for a moment is still installed, and what needs it must not be pruned.
		version, c.apis = cluster.Version, slices.Concat(cluster.API.APIVersions(), cluster.API.Failed)
	case s.Capabilities != nil:
		if version, c.apis, err = s.Capabilities(ctx); err != nil {
			return c, err
		}
	}
	if version != "" {
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return c, fmt.Errorf("%q is no version of Kubernetes; give one such as 1.34 or v1.34.3", version)
		}
		c.version = *parsed
	}
	if cluster == nil {
		if minor, _ := strconv.Atoi(c.version.Minor); s.Capabilities == nil && version != "" {
			c.apis = DefaultAPIs(minor)
		}
		c.apis = union(c.apis, s.APIVersions)
	}
	return c, nil
}

// DefaultAPIs lists what a plain cluster of a minor version serves, in both of the forms that charts ask in.
func DefaultAPIs(minor int) []string {
	var apis []string
	for _, k := range kinds.All() {
		if k.ServedAt(minor) && !k.OffByDefault() {
			apis = append(apis, k.APIVersion, k.APIVersion+"/"+k.Name)
		}
	}
	return union(apis)
}

// without returns the APIs that are served, less the hidden ones.
func (c capabilities) without(hidden []string) []string {
	return slices.DeleteFunc(slices.Clone(c.apis), func(api string) bool {
		return slices.ContainsFunc(hidden, func(h string) bool { return api == h || strings.HasPrefix(api, h+"/") })
	})
}

// Definitions remembers what each CRD defines. A large one takes long to read, and every chart of a run asks.
type Definitions struct {
	apis parallel.Memo[*manifest.Object, []string]
}

// definedAPIs lists what the CRDs and APIServices among objects add to a cluster.
func (d *Definitions) definedAPIs(objects []*manifest.Object) []string {
	var apis []string
	for _, o := range objects {
		switch id := o.ID(); {
		case id.Group == kube.Definitions.Group && id.Kind == kube.Definitions.Kind:
			apis = append(apis, d.apis.Get(o, func() (own []string) {
				for _, resource := range kube.Defined(o.Body()) {
					own = append(own, resource.APIVersion(), resource.APIVersion()+"/"+resource.Kind)
				}
				return own
			})...)
		case id.Group == "apiregistration.k8s.io" && id.Kind == "APIService":
			apis = append(apis, o.Body().Get("spec", "group").Text()+"/"+o.Body().Get("spec", "version").Text())
		}
	}
	return union(apis)
}

// union returns the words of all the lists, sorted and each once.
func union(lists ...[]string) []string {
	words := slices.Concat(lists...)
	slices.Sort(words)
	return slices.Compact(words)
}

func without(words, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(unwanted, word) })
}
