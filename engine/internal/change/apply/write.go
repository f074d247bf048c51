package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/guard"
	"github.com/kx-engine/kx/engine/internal/change/obstacle"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

const (
	retryPause = 400 * time.Millisecond
	// cacheLag is how long the server's caches get to catch up with something that this run has just written.
	cacheLag = 10 * time.Second
)

var errVanishing = errors.New("it is being deleted")

// retry repeats an attempt for as long as it fails for a cause that passes.
func (r *run) retry(ctx context.Context, t *task, attempt func(first bool) error) error {
	backoff, start := kube.Backoff{Max: retryPause}, time.Now()
	for first := true; ; first = false {
		err := attempt(first)
		if err == nil || ctx.Err() != nil {
			return err
		}
		cause, passes := passing(t, err, time.Since(start) < cacheLag)
		if !passes {
			return err
		}
		if cause != "" {
			r.waiting(t, cause)
		}
		if refusal.Is(err, refusal.WebhookDown) && time.Since(start) > webhookGrace {
			r.remover.dropDeadWebhook(ctx, t, err)
		}
		if err := backoff.Wait(ctx, 0); err != nil {
			return err
		}
	}
}

// passing reports whether an error will go away as the cluster settles, and what is then being waited for. The client
// has already retried what is merely transient. A denial or a schema error never passes, unless the schema is due to.
func passing(t *task, err error, early bool) (cause string, passes bool) {
	refused := refusal.CauseOf(err)
	_, limited := refused.LimitedBy()
	switch {
	case refused == refusal.Denied:
		return "", early && len(t.Behind) > 0
	case (t.cleared || len(t.Behind) > 0) && obstacle.ShortageOf(err) != nil:
		return "its quota still counts what has been deleted: " + err.Error(), true
	case early && len(t.Behind) > 0 && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)):
		return "", true
	case refused == refusal.WebhookDown:
		return "a webhook does not answer: " + err.Error(), true
	case refused == refusal.NamespaceTerminating:
		return fmt.Sprintf("namespace %s is being deleted", t.Ref.Namespace), true
	case refused == refusal.NamespaceMissing:
		return fmt.Sprintf("namespace %s does not exist", t.Ref.Namespace), t.Late || t.awaiting != ""
	case refused == refusal.DefinitionTerminating:
		return "its CRD is being deleted", true
	case errors.Is(err, errVanishing), refused.Is(refusal.Modified, refusal.QuotaBusy):
		return "", true
	case apierrors.IsNotFound(err) && !kinds.BuiltinGroup(t.Group):
		return fmt.Sprintf("%s in %s is not served yet", t.Ref.Kind, t.Ref.APIVersion), true
	case t.AwaitsSchema == plan.SchemaFromOperator && refused == refusal.UnknownField:
		return "its CRD does not accept it yet: " + err.Error(), true
	case t.AwaitsSchema == plan.SchemaFromInput && refused.Is(refusal.SchemaMismatch, refusal.UnknownField, refusal.Invalid):
		return "", early
	}
	unseen := apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && refusal.LacksSomething(err) ||
		apierrors.IsForbidden(err) && len(t.After) > 0 && (refused == refusal.Escalation || limited)
	return "", unseen && early && t.Checked != plan.CheckedServer
}

// write brings one object to its body.
func (r *run) write(ctx context.Context, t *task) error {
	t.body = object.JSON(t.Body)
	if t.first != nil {
		t.Live = r.lastRunOf(t)
		r.see(t, t.Live)
	}
	if t.Late {
		if err := (binder{r}).bind(ctx, t); err != nil {
			return err
		}
	}
	// A Job with a TTL may be gone before a later watch could see how it ended.
	if t.IsJob() && (t.awaitedReady || !r.options.NoWait) {
		if err := r.watcher.Prime(ctx, t.Target()); err != nil {
			return err
		}
	}
	w := writer{run: r, task: t, replace: t.Action == plan.Replace}
	err := r.retry(ctx, t, func(first bool) error { return w.attempt(ctx, first) })
	if conflicts := refusal.Conflicts(err); len(conflicts) > 0 {
		return ssa.ConflictError(conflicts)
	} else if err != nil {
		return r.remover.blameDeparting(t, err)
	}

	live := t.current()
	if r.Named() {
		t.Settle(t.body, live)
		t.NoteCompletion(live)
	}
	if t.IsDeleteHook() {
		t.Entry = installation.Entry{Source: t.Entry.Source}
	}
	t.awaiting = ""
	switch {
	case t.cleared:
		r.conclude(t, Applied, "replaced")
	case w.before.UID() != live.UID():
		r.conclude(t, Applied, "created")
	case w.before.Version() == live.Version() && t.Late:
		r.conclude(t, Unchanged, "")
	default:
		r.conclude(t, Applied, "updated")
	}
	return nil
}

// writer holds what one object's attempts have achieved so far.
type writer struct {
	*run
	task    *task
	replace bool
	// before is the object as the first attempt found it.
	before object.JSON
	// rewritten has the dropped API versions that were cleared from its managedFields.
	rewritten []string
	// resent is true once the body has been sent again because the server dropped some of it.
	resent bool
}

func (w *writer) attempt(ctx context.Context, first bool) error {
	t := w.task
	live, err := w.read(ctx, first)
	if err != nil {
		return err
	}
	if first {
		w.before = live
	}
	// The plan has not judged taking over an object that it did not see, or whose body it did not know.
	if live != nil && (live.UID() != t.Live.UID() || t.Action == plan.Deferred) {
		if owner := w.Owner(live); owner != "" && !w.Options.Adopt {
			return fmt.Errorf("it exists and belongs to %s; use PlanOptions.Adopt to take it over", owner)
		}
		if err := w.HandoverOf(t.Step, t.body, live).PreviewErasure(ctx, w.client, t.Target()); err != nil {
			return err
		}
		if first && live.UID() != t.Live.UID() && t.IsContainer() && !w.IsMember(live) {
			t.Entry.Preexisting = true
		}
	}
	if w.replace && live != nil {
		if err := w.clearAway(ctx, live); err != nil {
			return err
		}
		live = nil
	}
	var reply kube.Reply
	if live != nil {
		reply, err = w.update(ctx, live)
	} else {
		reply, err = w.send(ctx, t.body)
	}
	if dropped, found := refusal.Version(err); found && live != nil && !slices.Contains(w.rewritten, dropped) {
		if _, err := w.client.Merge(ctx, t.Target(), ownership.VersionRewrite(live, dropped), kube.WriteOptions{}); err != nil {
			return err
		}
		w.rewritten = append(w.rewritten, dropped)
		return w.attempt(ctx, false)
	}
	// The plan could not tell what a late body would change, but the annotation allows for it.
	if len(refusal.ImmutableFields(err)) > 0 && t.Late && w.MayReplace(t.Step) && !t.cleared && !w.replace && !t.IsContainer() {
		w.replace = true
		return w.attempt(ctx, false)
	}
	if err != nil {
		return err
	}
	w.see(t, reply.Object)
	if reply.Object.Terminating() {
		return errVanishing
	}
	return nil
}

// read returns the live object, or nil once one that is being deleted has gone. What the plan saw serves a first
// attempt, unless the write depends on the latest state.
func (w *writer) read(ctx context.Context, first bool) (object.JSON, error) {
	t := w.task
	live := t.current()
	// During a long wait, someone else may have created it.
	mayHaveAppeared := live == nil && time.Since(w.begun) > freshFor
	if !first || t.Late || mayHaveAppeared || live != nil && (t.Action != plan.Update || len(t.Released()) > 0) {
		var err error
		if live, err = w.client.Get(ctx, t.Target()); err != nil {
			return nil, err
		}
	}
	if live.Terminating() {
		return nil, w.awaitDeletion(ctx, t, live.UID())
	}
	return live, nil
}

// clearAway deletes the object that is to be replaced, once the server has accepted its successor.
func (w *writer) clearAway(ctx context.Context, live object.JSON) error {
	t := w.task
	if t.Live != nil && live.UID() != t.Live.UID() {
		return errors.New("someone else has created it anew since the plan; plan again")
	}
	if err := ssa.CheckReplacement(ctx, w.client, t.Target(), t.body, live); err != nil {
		return fmt.Errorf("it was not replaced, since the server refuses its successor: %w", err)
	}
	if err := w.remover.delete(ctx, t, guard.Replacement, live.UID(), true); err != nil {
		return err
	}
	w.replace, t.cleared = false, true
	return nil
}
