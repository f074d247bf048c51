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
func (r *run) keepsHistory() bool { return r.Named() && !r.Destroy && r.layout().Keep > 0 }

var selfReviews = &kube.Resource{Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview", Plural: "selfsubjectreviews"}

// whoAmI starts asking the server for the user's name. A server before Kubernetes 1.28 does not say.
func (r *run) whoAmI(ctx context.Context) func() string {
	name := sync.OnceValue(func() string {
		body := object.Encode(map[string]any{"apiVersion": selfReviews.APIVersion(), "kind": selfReviews.Kind})
		reply, _ := r.diagnoser.Client.Create(ctx, kube.Target{Resource: selfReviews}, body, kube.WriteOptions{DryRun: true})
		return reply.Object.Query("status.userInfo.username").Str
	})
	go name()
	return name
}

// beginRevision lists a new revision in the inventory, and only then writes its parts, so that a killed run leaves none
// that kx cannot find.
func (r *run) beginRevision(ctx context.Context, user func() string) error {
	content, err := r.content(ctx)
	if err != nil {
		return fmt.Errorf("gathering the revision: %w", err)
	}
	d := &draft{keep: content.Layout.Keep, Revision: installation.Revision{
		Number: r.history.Next(), Status: installation.Running, Time: time.Now().UTC().Truncate(time.Second), Summary: r.summary(),
		HasDeleteHooks: slices.ContainsFunc(content.Manifests, func(m installation.Manifest) bool {
			if !content.Layout.Charts[m.Source] {
				return false
			}
			hook := annotation.HookOf(m.Body)
			return hook != nil && hook.RunsOn(annotation.Delete)
		}),
	}}
	if r.Draft != nil {
		d.Commit, d.RollbackTo = r.Draft.Commit, r.Draft.RollbackTo
	}
	var parts []installation.Part
	d.Chunks, parts = r.Installation.Pack(content, r.history)
	d.User = user()
	earlier := r.history
	r.history = earlier.With(d.Revision, d.keep)
	if err := r.record(ctx); err != nil {
		return err
	}
	r.draft = d
	for _, part := range parts {
		namespace := r.namespaceTask(part.Namespace)
		d.storing.Go(func() error {
			if namespace != nil {
				<-namespace.exists.settled
			}
			ctx, cancel := afterwards(ctx)
			defer cancel()
			return r.Installation.WritePart(ctx, r.diagnoser.Client, part)
		})
	}
	if len(r.history.Revisions) <= len(earlier.Revisions) {
		history := r.history
		d.tidying.Go(func() error { return r.Installation.DeleteUnusedParts(ctx, r.diagnoser.Client, history) })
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
func (r *run) endRevision(ctx context.Context, status string) error {
	d := r.draft
	err := d.storing.Wait()
	if d.Status, d.Stored, d.Failure = status, err == nil, r.firstFailure(); err != nil && status == installation.Succeeded {
		r.emit(Event{Type: Progress, Message: fmt.Sprintf("warning: revision %d was not stored whole, so a rollback to it will fall short: %v", d.Number, err)})
	}
	before := len(r.history.Revisions)
	r.history = r.history.With(d.Revision, d.keep)
	untidy := d.tidying.Wait() != nil || len(r.history.Revisions) < before
	if err := r.record(ctx); err != nil {
		return err
	}
	if untidy {
		_ = r.Installation.DeleteUnusedParts(ctx, r.diagnoser.Client, r.history) // a later run, or kx delete, tries again
	}
	return nil
}

// dropHistory removes the revisions of an installation that is to keep none.
func (r *run) dropHistory(ctx context.Context) error {
	r.history.Revisions = nil
	if err := r.record(ctx); err != nil {
		return err
	}
	return r.Installation.DeleteUnusedParts(ctx, r.client, r.history)
}

// summary says what the run is to change, such as "update Deployment shop/web, delete 3 objects".
func (r *run) summary() string {
	var parts []string
	for _, action := range []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Deferred, plan.Delete} {
		var names []string
		for _, step := range r.found.Steps {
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
	return cmp.Or(strings.Join(parts, ", "), "no change, and all is well")
}

// firstFailure gives only the first line, since the others may be logs from a namespace that the inventory's readers
// cannot see.
func (r *run) firstFailure() string {
	for _, t := range r.tasks {
		if t.outcome.Type == Failed {
			line, _, _ := strings.Cut(t.outcome.Message, "\n")
			return fmt.Sprintf("%s: %.300s", t.Ref, line)
		}
	}
	return ""
}
