package lifetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

// mishap is what goes wrong in a run. The zero value is nothing.
type mishap struct {
	// refuse names an object whose first write the server refuses.
	refuse string
	// killAfter cuts the run off from the cluster after that many writes, which to the cluster is kill -9.
	killAfter int
}

// outcome is what a run did, as the model saw it on the wire.
type outcome struct {
	plan   *engine.Plan
	result *engine.Result
	err    error
	// applied counts the successful applies of each object, by name. writes counts all that were sent.
	applied map[string]int
	writes  int
	// struck is true if the mishap happened.
	struck bool
}

// wire stands between kx and the cluster.
type wire struct {
	mishap
	kill context.CancelFunc

	mu sync.Mutex
	outcome
	next http.RoundTripper
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	isWrite := request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") && !strings.HasSuffix(request.URL.Path, "reviews")
	if !isWrite {
		return w.next.RoundTrip(request)
	}
	name := path.Base(request.URL.Path)
	// One write at a time, and none that the kill can cancel, so that the model knows which have landed.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes++
	killed := w.killAfter > 0 && w.writes > w.killAfter
	if killed {
		w.kill()
	}
	if killed || name == w.refuse && !w.struck {
		w.struck = true
		const status = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "BadRequest", "code": 400, "message": "the model says no"}`
		return &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader(status)), Request: request,
			Header: http.Header{"Content-Type": {"application/json"}}}, nil
	}
	response, err := w.next.RoundTrip(request.WithContext(context.WithoutCancel(request.Context())))
	if err == nil && response.StatusCode < 300 && request.Method == http.MethodPatch && request.URL.Query().Get("fieldManager") == "kx" &&
		strings.Contains(request.Header.Get("Content-Type"), "apply") {
		w.applied[name]++
	}
	return response, err
}

type planner func(context.Context, *engine.Cluster, engine.PlanOptions) (*engine.Plan, error)

// run plans and applies. Of the options that a refusal may name, it follows ForceConflicts after a hand edit, and
// ForcePrune for a swap of releases.
func (p *platform) run(makePlan planner, options engine.PlanOptions, apply engine.ApplyOptions, trouble mishap) outcome {
	ctx, kill := context.WithCancel(p.Context())
	defer kill()
	w := &wire{mishap: trouble, kill: kill, outcome: outcome{applied: map[string]int{}}}
	config := rest.CopyConfig(p.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		w.next = next
		return w
	})
	cluster, err := engine.Connect(config, "")
	require.NoError(p, err)
	plan, err := makePlan(ctx, cluster, options)
	if err != nil && p.edited && strings.Contains(err.Error(), "PlanOptions.ForceConflicts") {
		options.ForceConflicts = true
		plan, err = makePlan(ctx, cluster, options)
	}
	// One release of a chart that goes while another comes cannot be told from a rename by accident.
	if err != nil && !options.ForcePrune && strings.Contains(err.Error(), "and would now be") && p.swapsReleases() {
		options.ForcePrune = true
		return p.run(makePlan, options, apply, trouble)
	}
	var result *engine.Result
	if err == nil {
		for _, change := range plan.Changes {
			if change.Action != engine.ActionUnchanged {
				p.journal = append(p.journal, fmt.Sprintf("    %s %s %s", change.Action, change.Name, change.Reason))
			}
		}
		var events []engine.Event
		apply.Immediate, apply.OnEvent = !p.chance(4), func(event engine.Event) { events = append(events, event) }
		result, err = cluster.Apply(ctx, plan, apply)
		p.print(plan, result, events)
	}
	if err != nil {
		p.printed, p.journal = append(p.printed, err.Error()), append(p.journal, "    error: "+err.Error())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if trouble.killAfter > 0 && w.struck {
		p.dropLease()
		// Whatever the library returned, a killed process reports nothing.
		err = errors.Join(err, context.Canceled)
	}
	w.plan, w.result, w.err = plan, result, err
	return w.outcome
}

func (p *platform) swapsReleases() bool {
	return !slices.ContainsFunc(p.databases, func(d *database) bool { return d.release == mistypedRelease }) &&
		slices.ContainsFunc(p.databases, func(d *database) bool { return !d.inFiles && p.installedName(d) != "" })
}

func (p *platform) print(values ...any) {
	text, err := json.Marshal(values)
	require.NoError(p, err)
	p.printed = append(p.printed, string(text))
}

// dropLease saves waiting for it to lapse.
func (p *platform) dropLease() {
	if lease := p.get("Lease/kx-app"); lease != nil {
		_, err := p.client.Delete(p.Context(), clustertest.Target(p.qualify("Lease/kx-app")), lease.UID())
		require.NoError(p, err)
	}
}

func (p *platform) cluster() *engine.Cluster {
	cluster, err := engine.Connect(p.config, "")
	require.NoError(p, err)
	return cluster
}
