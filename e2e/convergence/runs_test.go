package convergence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/proxy"
)

// command makes the plan of an apply, a rollback or a delete.
type command func(context.Context, *engine.Cluster, engine.PlanOptions) (*engine.Plan, error)

func (w *world) planApply(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
	return c.Plan(ctx, w.input, o)
}

func (w *world) byName() engine.Input {
	return engine.Input{Name: w.input.Name, Namespace: w.namespace}
}

func (w *world) apply() {
	w.writeInput()
	if w.chance(6) {
		w.runAndKill("apply", w.planApply)
		// The run that finishes may have another input than the one that was killed.
		if w.chance(2) {
			w.edit()
			w.writeInput()
		}
	}
	w.succeeded(w.finish("apply", w.planApply))
}

func (w *world) rollBack() {
	target := pick(w.random, w.revisions[:len(w.revisions)-1])
	plan := func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.PlanRollback(ctx, w.byName(), target.number, o)
	}
	w.journal = append(w.journal, fmt.Sprint("going back to revision ", target.number))
	before := w.members
	w.members = target.members
	w.writeInput()
	if w.chance(3) {
		w.runAndKill("rollback", plan)
		// Whoever comes next may give up on the rollback.
		if w.chance(3) {
			w.members = before
			w.apply()
			return
		}
	}
	w.succeeded(w.finish("rollback", plan))
}

// failAndRollBack applies with RollbackOnFailure while one write is refused. It reports whether the input still has to
// be applied, which is so if the way back needed a flag that the run lacked.
func (w *world) failAndRollBack() (unfinished bool) {
	w.writeInput()
	var refused atomic.Bool
	name := pick(w.random, w.members).name(w.namespace)
	cluster, stop := w.behind(func(r proxy.Request) proxy.Fault {
		if r.Write() && strings.HasSuffix(r.Path, "/"+name) && refused.CompareAndSwap(false, true) {
			return proxy.Forbid
		}
		return proxy.Pass
	})
	w.note("apply with a rollback on failure", "refusing the first write of", name)
	result, err := w.run(w.Context(), cluster, w.planApply, engine.ApplyOptions{RollbackOnFailure: true})
	stop()
	if err == nil {
		w.succeeded(result)
		return false
	}
	require.True(w, refused.Load(), "the run failed by itself: %v", err)
	require.NotNil(w, result.Rollback, err)
	if result.Rollback.Plan != nil {
		w.announce(result.Rollback.Plan)
	}
	if result.Rollback.Err != nil {
		require.True(w, w.followAdvice(result.Rollback.Err, new(engine.PlanOptions)), "the way back failed: %v", err)
		w.look()
		return true
	}
	w.note("rolled back by itself")
	w.members = w.good
	w.writeInput()
	w.succeeded(result.Rollback.Result)
	return false
}

func (w *world) uninstall() {
	plan := func(ctx context.Context, c *engine.Cluster, o engine.PlanOptions) (*engine.Plan, error) {
		return c.PlanDelete(ctx, w.byName(), o)
	}
	w.members = nil
	if w.chance(4) {
		w.runAndKill("delete", plan)
	}
	w.finish("delete", plan)
	w.checkObjects()
	w.checkNothingIsStored()
}

func (w *world) succeeded(result *engine.Result) {
	w.remember(result)
	w.good = w.members
	w.adopt = false
	w.checkObjects()
	w.checkPlanIsEmpty()
}

func (w *world) remember(result *engine.Result) {
	if result.Revision > 0 {
		w.revisions = append(w.revisions, revision{result.Revision, w.members})
	}
}

// finish runs a command until it succeeds. Faults that pass must not stop it, but wrong answers may.
func (w *world) finish(name string, plan command) *engine.Result {
	cluster, stop, seed := w.direct, func() {}, w.random.Uint64()
	options := engine.ApplyOptions{NoWait: !w.chance(4), Immediate: !w.chance(4)}
	switch w.random.IntN(10) {
	case 0:
		name += " through faults"
		cluster, stop = w.behind(proxy.Random(seed, 0.1))
	case 1:
		w.note(name + " through wrong answers")
		wrong, stop := w.behind(proxy.RandomWrongAnswers(seed, 0.03))
		result, err := w.run(w.Context(), wrong, plan, options)
		stop()
		w.dropLock()
		if err == nil {
			return result
		}
		w.note("stopped by a wrong answer", err)
		w.look()
	}
	defer stop()
	w.note(name, "without the last wait:", options.NoWait)
	result, err := w.run(w.Context(), cluster, plan, options)
	require.NoError(w, err)
	return result
}

// runAndKill cuts a run off from the cluster after a few writes. To the cluster, that is the same as kill -9.
func (w *world) runAndKill(name string, plan command) {
	ctx, kill := context.WithCancel(w.Context())
	defer kill()
	var writes atomic.Int64
	last := 1 + w.random.Int64N(9)
	cluster, stop := w.behind(func(r proxy.Request) proxy.Fault {
		if ctx.Err() != nil || r.Write() && writes.Add(1) > last {
			kill()
			return proxy.Forbid
		}
		return proxy.Pass
	})
	w.journal = append(w.journal, fmt.Sprintf("%s, with a kill after %d writes", name, last))
	result, err := w.run(ctx, cluster, plan, engine.ApplyOptions{NoWait: true, Immediate: true})
	stop()
	if ctx.Err() == nil {
		require.NoError(w, err)
		w.remember(result)
	} else {
		w.note(name + " killed")
	}
	w.dropLock()
	w.look()
}

// dropLock saves waiting for a Lease to lapse.
func (w *world) dropLock() {
	leases := w.cp.Client().Resource(schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"})
	if err := leases.Namespace(w.namespace).Delete(w.Context(), "kx-"+w.input.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		require.NoError(w, err)
	}
}

// behind connects through a proxy. stop waits for the writes that are on their way.
func (w *world) behind(decide func(proxy.Request) proxy.Fault) (cluster *engine.Cluster, stop func()) {
	p, err := proxy.Start(w.cp.Config())
	require.NoError(w, err)
	p.Intercept(decide)
	return must(engine.Connect(p.Config(), "")), func() {
		p.Take()
		p.Close()
	}
}

// run plans and applies as a user would who passes each flag that kx asks for.
func (w *world) run(ctx context.Context, cluster *engine.Cluster, makePlan command, options engine.ApplyOptions) (*engine.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	options.Timeout = patience
	allowed := engine.PlanOptions{Adopt: w.adopt}
	for attempts := 0; ; {
		plan, err := makePlan(ctx, cluster, allowed)
		if err != nil {
			if w.followAdvice(err, &allowed) {
				continue
			}
			return nil, err
		}
		if !allowed.AllowCascade && slices.ContainsFunc(plan.Changes, func(c engine.Change) bool { return c.Action == engine.ActionKeep }) {
			allowed.AllowCascade = true
			w.note("asked to let data go")
			continue
		}
		w.announce(plan)
		result, err := cluster.Apply(ctx, plan, options)
		// On a starved machine the API server may not renew the lock in time, and kx is then right to stop.
		starved := err != nil && ctx.Err() == nil && strings.Contains(err.Error(), "lease could not be renewed")
		attempts++
		if attempts == 4 || !starved && !errors.Is(err, engine.ErrStalePlan) {
			return result, err
		}
		if starved {
			w.note("lock lost")
			w.dropLock()
		}
	}
}

// followAdvice sets the flags that a refusal names, and reports whether any was new. A conflict is only plausible once
// someone else has written.
func (w *world) followAdvice(refusal error, o *engine.PlanOptions) (followed bool) {
	flags := map[string]*bool{"PlanOptions.ReplaceImmutable": &o.ReplaceImmutable, "PlanOptions.AllowCascade": &o.AllowCascade}
	if w.disturbed {
		flags["PlanOptions.ForceConflicts"] = &o.ForceConflicts
	}
	for name, isSet := range flags {
		if !*isSet && strings.Contains(refusal.Error(), name) {
			*isSet, followed = true, true
			w.note("asked for "+name, refusal)
		}
	}
	return followed
}

// announce notes which objects a plan says will go, and which it keeps.
func (w *world) announce(plan *engine.Plan) {
	for _, change := range plan.Changes {
		if change.Action != engine.ActionUnchanged {
			w.journal = append(w.journal, fmt.Sprintf("  %s %s %s", change.Action, change.Ref, change.Reason))
		}
		goes := change.Action == engine.ActionDelete || change.Action == engine.ActionReplace
		for _, o := range w.known {
			name := w.describe(o.identity)
			o.announced = o.announced || goes && (name == change.String() || slices.Contains(change.TakesAlong, name))
			o.mayStay = o.mayStay || change.Action == engine.ActionKeep && name == change.String()
		}
	}
}
