package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// draft is the revision that a run is writing.
type draft struct {
	installation.Revision
	keep int
	// storing runs the writes of its parts, beside those of the objects.
	storing errgroup.Group
	// tidying removes the parts of the revisions that it displaces.
	tidying errgroup.Group
}

// keepsHistory reports whether the run stores a revision if it changes anything.
func (l *ledger) keepsHistory() bool {
	return l.Named() && !l.EndsInstallation() && l.layout().Keep > 0
}

var selfReviews = &kube.Resource{Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview", Plural: "selfsubjectreviews"}

// groundwork is what a revision needs to know beside its content.
type groundwork struct {
	user string
	room installation.Room
	// inventoryVersion is that of the history whose room was surveyed.
	inventoryVersion string
}

// prepare starts the requests for a revision's groundwork, so that they run beside those for the lease.
func (l *ledger) prepare(ctx context.Context) func() groundwork {
	var found groundwork
	history, client := l.history, l.diagnoser.Client
	if l.inventory != nil {
		found.inventoryVersion = l.inventory.Version
	}
	var requests sync.WaitGroup
	requests.Go(func() {
		// A server before Kubernetes 1.28 does not say who the user is.
		body := object.Encode(map[string]any{"apiVersion": selfReviews.APIVersion(), "kind": selfReviews.Kind})
		reply, _ := client.Create(ctx, kube.Target{Resource: selfReviews}, body, kube.WriteOptions{DryRun: true})
		found.user = reply.Object.Query("status.userInfo.username").Str
	})
	requests.Go(func() { found.room = l.Installation.SurveyRoom(ctx, client, history) })
	return func() groundwork {
		requests.Wait()
		if found.inventoryVersion != l.inventory.Version {
			found.room = l.Installation.SurveyRoom(ctx, client, l.history)
		}
		return found
	}
}

// beginRevision lists a new revision in the inventory, and only then writes its parts, so that a killed run leaves none
// that kx cannot find.
func (l *ledger) beginRevision(ctx context.Context, prepared func() groundwork) error {
	content, err := contentReader{l}.content(ctx)
	if err != nil {
		return fmt.Errorf("gathering the revision: %w", err)
	}
	number := l.history.Next()
	d := &draft{keep: content.Layout.Keep, Revision: installation.Revision{
		Number: number, Status: installation.Running, Time: time.Now().UTC().Truncate(time.Second), Summary: l.summary(),
		Message: l.Secrets.Text(l.options.Message), Sources: l.sourceStates(number),
		HasDeleteHooks: slices.ContainsFunc(content.Manifests, func(m installation.Manifest) bool {
			if !content.Layout.Charts[m.Source] {
				return false
			}
			hook := annotation.HookOf(m.Body)
			return hook != nil && hook.RunsOn(annotation.Delete)
		}),
	}}
	if l.Draft != nil {
		d.Commit, d.Edited, d.RollbackTo = l.Draft.Commit, l.Draft.Edited, l.Draft.RollbackTo
	}
	ground := prepared()
	var parts []installation.Part
	d.Chunks, parts = l.Installation.Pack(content, l.history, ground.room)
	d.User = ground.user
	earlier := l.history
	l.history = earlier.WithoutLost(ground.room).With(d.Revision, d.keep).Within(ground.room)
	if err := l.record(ctx); err != nil {
		return err
	}
	l.draft = d
	for _, part := range parts {
		namespace := l.namespaceTask(part.Namespace)
		d.storing.Go(func() error {
			if namespace != nil {
				<-namespace.exists.settled
			}
			ctx, cancel := afterwards(ctx)
			defer cancel()
			return l.Installation.WritePart(ctx, l.diagnoser.Client, part)
		})
	}
	if len(l.history.Revisions) <= len(earlier.Revisions) {
		history := l.history
		d.tidying.Go(func() error { return l.Installation.DeleteUnusedParts(ctx, l.diagnoser.Client, history) })
	}
	return nil
}

// namespaceTask returns the task that creates a namespace other than the inventory's, or nil.
func (r *run) namespaceTask(name string) *task {
	for _, t := range r.tasks {
		if t.Role == plan.RoleObject && t.IsNamespace() && t.Ref.Name == name && t.Writes() && name != r.Installation.Namespace {
			return t
		}
	}
	return nil
}

// endRevision records how the run ended.
func (l *ledger) endRevision(ctx context.Context, status string, outcomes []SourceOutcome) error {
	d := l.draft
	d.Sources = l.concludeSources(d.Sources, outcomes)
	err := d.storing.Wait()
	d.Status, d.Stored, d.Failure = status, err == nil, l.firstFailure()
	if err != nil && status == installation.Succeeded {
		l.emit(Event{Type: Progress, Message: fmt.Sprintf("warning: revision %d was not stored whole, so a rollback to it will fall short: %v", d.Number, err)})
	}
	before := len(l.history.Revisions)
	l.history = l.history.With(d.Revision, d.keep)
	untidy := d.tidying.Wait() != nil || len(l.history.Revisions) < before
	if err := l.record(ctx); err != nil {
		return err
	}
	if untidy {
		_ = l.Installation.DeleteUnusedParts(ctx, l.diagnoser.Client, l.history) // a later run, or kx delete, tries again
	}
	return nil
}

// dropHistory removes the revisions of an installation that is to keep none.
func (l *ledger) dropHistory(ctx context.Context) error {
	l.history.Revisions = nil
	if err := l.record(ctx); err != nil {
		return err
	}
	return l.Installation.DeleteUnusedParts(ctx, l.client, l.history)
}

// summary says what the run is to change, such as "update Deployment shop/web, delete 3 objects".
func (l *ledger) summary() string {
	var parts []string
	for _, action := range []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Deferred, plan.Delete, plan.Keep} {
		var names []string
		for _, step := range l.found.Steps {
			if step.Action == action {
				names = append(names, step.Ref.String())
			}
		}
		verb := strings.Replace(string(action), string(plan.Deferred), "apply", 1)
		if len(names) > 2 {
			parts = append(parts, fmt.Sprintf("%s %d objects", verb, len(names)))
		} else if len(names) > 0 {
			parts = append(parts, verb+" "+strings.Join(names, " and "))
		}
	}
	if len(parts) == 0 && l.found.Revises() {
		return "no change to any object"
	}
	return cmp.Or(strings.Join(parts, ", "), "no change, and all is well")
}

// firstFailure gives only the first line, since the others may be logs from a namespace that the inventory's readers
// cannot see.
func (l *ledger) firstFailure() string {
	for _, t := range l.tasks {
		if t.outcome.Type == Failed {
			line, _, _ := strings.Cut(t.outcome.Message, "\n")
			return fmt.Sprintf("%s: %.300s", t.Ref, line)
		}
	}
	return ""
}
