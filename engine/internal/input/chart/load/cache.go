package load

import (
	"context"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/parallel"
)

// Cache lets the releases of one chart share the work of reading it. The zero value is ready, and safe for concurrent use.
type Cache struct {
	charts    parallel.Memo[chartKey, obtained]
	schemas   parallel.Memo[schemaKey, compiledSchema]
	templates render.Templates
}

// The keys hold the lock, since that decides what an address gives.
type (
	chartKey struct {
		repo, chart, version string
		lock                 *fetch.Lock
	}
	schemaKey struct {
		text, dir string
		lock      *fetch.Lock
	}
)

type obtained struct {
	chart *helm.Chart
	dir   string
	err   error
}

type compiledSchema struct {
	schema *jsonschema.Schema
	// err is about the schema, and failure about the download of one that it refers to.
	err, failure error
}

// Read is Obtain through the cache, which must be set. The caller must not change the chart.
func (o Options) Read(ctx context.Context, c project.Chart) (chart *helm.Chart, dir string, err error) {
	got := o.Cache.charts.Get(chartKey{c.Repo, c.Chart, c.Version, o.Fetcher.Lock}, func() (got obtained) {
		defer recoverFromHelm(&got.err)
		got.chart, got.dir, got.err = o.Obtain(ctx, c)
		return got
	})
	return got.chart, got.dir, got.err
}

// recoverFromHelm turns a panic into an error. Helm takes the types of some fields for granted.
func recoverFromHelm(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("Helm's loader crashed on it (%v); check Chart.yaml and the values", cause) //nolint:staticcheck // a name
	}
}
