package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Cluster is a connection to an API server. It caches nothing, and is safe for concurrent use.
type Cluster struct {
	client    *kube.Client
	namespace string
}

// Connect prepares a connection, without contacting the server. namespace stands in where an Input names none; empty
// means "default". The configuration's rate limit is not used: kx caps requests in flight and obeys 429.
func Connect(config *rest.Config, namespace string) (*Cluster, error) {
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{client: client, namespace: namespace}, nil
}

// Server returns the address of the API server, without credentials.
func (c *Cluster) Server() string { return c.client.Server() }

// survey starts asking the cluster about itself, so that its round trips overlap with reading the input.
func (c *Cluster) survey(ctx context.Context, concurrency int) func() (planner.Cluster, error) {
	return startSurvey(ctx, c.client.WithConcurrency(concurrency))
}

func startSurvey(ctx context.Context, client *kube.Client) func() (planner.Cluster, error) {
	survey := sync.OnceValues(func() (planner.Cluster, error) { return planner.Survey(ctx, client) })
	go survey() //nolint:errcheck // whoever calls it next gets the error
	return survey
}

// demand says how much of the input a call reads.
type demand int

const (
	// needMembers reads no source of a named installation, since its inventory says what it has.
	needMembers demand = iota
	needObjects
	needCheckedObjects
)

// windDown is how long reading an input may take to clean up after its context has ended.
const windDown = time.Second

// gather returns the input's bundle and the cluster's survey. It returns soon after the context ends, even if reading is
// stuck where no context reaches, as on a pipe that nobody writes to. Requests go on in the background until the
// caller ends the context.
func (c *Cluster) gather(ctx context.Context, in Input, concurrency int, need demand) (*pipeline.Bundle, planner.Cluster, error) {
	var bundle *pipeline.Bundle
	var surveyed planner.Cluster
	done := make(chan error, 1)
	go func() {
		var err error
		bundle, surveyed, err = c.loadAndSurvey(ctx, in, concurrency, need)
		done <- err
	}()
	select {
	case err := <-done:
		return bundle, surveyed, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return bundle, surveyed, err
	case <-time.After(windDown):
		return nil, planner.Cluster{}, fmt.Errorf("reading the input: %w", ctx.Err())
	}
}

func (c *Cluster) loadAndSurvey(ctx context.Context, in Input, concurrency int, need demand) (*pipeline.Bundle, planner.Cluster, error) {
	client := c.client.WithConcurrency(concurrency)
	survey := startSurvey(ctx, client)
	var bundle *pipeline.Bundle
	var ahead *planner.Ahead
	var err error
	if need == needMembers {
		bundle, err = in.describe(ctx)
	}
	if err == nil && (bundle == nil || bundle.Name == "") {
		in.Charts = in.Charts.onCluster(survey, need)
		bundle, err = load(ctx, in, loadOptions{checks: need == needCheckedObjects, namespace: c.namespace, onDescribed: func(b *pipeline.Bundle) {
			if ref := planner.InstallationOf(b, c.namespace); need == needCheckedObjects && b.Name != "" && ref.Validate() == nil {
				ahead = planner.ReadAhead(ctx, client, survey, ref, in.selection())
			}
		}})
	}
	if err != nil {
		return nil, planner.Cluster{}, err
	}
	s, err := survey()
	s.Ahead = ahead
	return bundle, s, err
}
