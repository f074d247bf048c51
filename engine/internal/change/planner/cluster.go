package planner

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Cluster is what the planner knows of a cluster, and how it learns more. The zero value stands for a cluster that does
// not exist yet.
type Cluster struct {
	// Server answers reads and dry runs. The planner sends no other write.
	Server   kube.Objects
	API      *kube.API
	Version  string
	Identity kube.Identity
	// Ahead, if set, has begun to read the installation that is to be planned.
	Ahead *Ahead
}

// InstallationOf says where a bundle's inventory is. namespace is the default where the bundle sets none.
func InstallationOf(bundle *pipeline.Bundle, namespace string) installation.Ref {
	return installation.Ref{Name: bundle.Name, Namespace: cmp.Or(bundle.Namespace, namespace, "default")}
}

// Survey asks a cluster about itself, in one round trip.
func Survey(ctx context.Context, client *kube.Client) (Cluster, error) {
	cluster := Cluster{Server: client}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { cluster.API, err = client.Discover(ctx); return err })
	group.Go(func() (err error) { cluster.Identity, err = client.Identify(ctx); return err })
	group.Go(func() error {
		cluster.Version, _ = client.ServerVersion(ctx) // only refines local checks
		return nil
	})
	err := group.Wait()
	return cluster, err
}

// Minor returns the minor version of Kubernetes, or 0 for the newest.
func (c Cluster) Minor() int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(c.Version, "v1."), ".")
	minor, _ := strconv.Atoi(digits)
	return minor
}
