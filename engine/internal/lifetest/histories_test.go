package lifetest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

// These are histories that few seeds draw.

func TestRollbackOfARenamedSourceRestoresItsGeneratedValues(t *testing.T) {
	p := newPlatform(t, clustertest.New(t).Config, 0)
	d := p.databases[0]
	p.apply(nil, mishap{})
	d.source, d.version = "renamed", "v1"
	p.apply(nil, mishap{})
	run := p.run(func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.PlanRollback(ctx, p.byName(d.source), 0, o)
	}, engine.PlanOptions{}, engine.ApplyOptions{}, mishap{})
	require.NoError(t, run.err)
	require.Equal(t, "v0", p.liveVersion(d))
	p.checkRolledBack(d, run, "v1")
}
