package planner

import (
	"context"
	"sync"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// aheadFor is how long what was read ahead may serve a plan. After a slower input, the plan reads all anew.
const aheadFor = 2 * time.Second

// Ahead is the reading of an installation, which goes on while the input is still being rendered.
type Ahead struct {
	started   time.Time
	inventory func() (*installation.Inventory, error)
	members   *kube.Once
}

// ReadAhead starts to read an installation's inventory, and then the members that come from the selected sources. The order
// matters: it is the inventory's version that shows a plan to be stale.
func ReadAhead(ctx context.Context, client kube.Objects, survey func() (Cluster, error), ref installation.Ref, selection installation.Selection) *Ahead {
	a := &Ahead{started: time.Now(), members: &kube.Once{Reader: client}}
	a.inventory = sync.OnceValues(func() (*installation.Inventory, error) { return installation.Read(ctx, client, ref) })
	go func() {
		inventory, inventoryErr := a.inventory()
		cluster, surveyErr := survey()
		if inventoryErr != nil || surveyErr != nil { // the plan gets both
			return
		}
		var reads []*kube.Read
		for _, entry := range inventory.Entries {
			if resource := cluster.API.Find(entry.APIVersion, entry.Kind); resource != nil && selection.Selects(entry.Source) {
				reads = append(reads, &kube.Read{Target: kube.Target{Resource: resource, Namespace: entry.Namespace, Name: entry.Name}, Labelled: true})
			}
		}
		kube.ReadAll(ctx, a.members, ref.Selector(), reads)
	}()
	return a
}

// unlessOld returns nil for a reading that is too old to use.
func (a *Ahead) unlessOld() *Ahead {
	if a == nil || time.Since(a.started) > aheadFor {
		return nil
	}
	return a
}

// memberReader has the answers of the reading ahead, if there is one.
func (c Cluster) memberReader() kube.Reader {
	if c.Ahead != nil {
		return c.Ahead.members
	}
	return c.Server
}
