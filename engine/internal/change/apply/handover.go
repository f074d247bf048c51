package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// update applies the body to a live object.
func (w *writer) update(ctx context.Context, live object.JSON) (kube.Reply, error) {
	t := w.task
	reply, refusal := w.handOver(ctx, w.HandoverOf(t.Step, t.body, live), live)
	if !apierrors.IsInvalid(refusal) {
		return reply, refusal
	}
	// The cause may be a live field that the body lacks, as the plan will have found too.
	current, err := w.client.Get(ctx, t.Target())
	if err != nil || current.UID() != live.UID() {
		return reply, refusal
	}
	handover := w.HandoverOf(t.Step, t.body, current)
	switch foreign, found := handover.ClaimObstacles(ctx, w.client, t.Target(), refusal); {
	case !found:
		return reply, refusal
	case len(foreign) > 0 && !w.Options.ForceConflicts:
		return reply, &ssa.ObstacleError{Fields: foreign, Refusal: refusal}
	}
	return w.handOver(ctx, handover, current)
}

// handOver passes to kx the fields that must be its own, and then applies the body.
func (w *writer) handOver(ctx context.Context, handover *ssa.Handover, live object.JSON) (kube.Reply, error) {
	t := w.task
	if handover.Needed() {
		var err error
		if live, err = handover.Migrate(ctx, w.client, t.Target(), w.Options.ForceConflicts); err != nil {
			return kube.Reply{}, err
		}
	}
	// The UID keeps the write from landing on another object of the name, and the version from undoing a change to a
	// released field whose value is being sent back.
	fieldpath.Put(handover.Body, fieldpath.Path{"metadata", "uid"}, live.UID())
	if len(t.Released()) > 0 {
		fieldpath.Put(handover.Body, fieldpath.Path{"metadata", "resourceVersion"}, live.Version())
	}
	return w.send(ctx, object.Encode(handover.Body))
}

// send applies a body, and looks at the reply for what no dry run has shown.
func (w *writer) send(ctx context.Context, body object.JSON) (kube.Reply, error) {
	t := w.task
	reply, err := w.client.Apply(ctx, t.Target(), body, kube.WriteOptions{Force: w.Options.ForceConflicts})
	if err != nil {
		return reply, err
	}
	// Warnings about a CRD's schema are for its author, and come by the dozen.
	if !t.IsDefinition() {
		w.warn(t, reply.Warnings...)
	}
	if t.dryRan() {
		return reply, nil
	}
	dropped, err := ssa.FindDropped(ctx, w.client, t.Target(), body.Map(), reply.Object.Map())
	if len(dropped) > 0 && t.AwaitsSchema != "" && !w.resent {
		// The write may have met the CRD's old schema, and the check its new one.
		w.resent = true
		return w.send(ctx, body)
	}
	if len(dropped) > 0 {
		w.warn(t, dropped.String())
	}
	if err != nil {
		w.see(t, reply.Object)
		return reply, &incompleteError{err}
	}
	return reply, nil
}

// incompleteError reports an object that was written without some of its fields.
type incompleteError struct{ cause error }

func (e *incompleteError) Error() string {
	return "it was written, but without a field that the server does not know: " + e.cause.Error()
}

func (e *incompleteError) Unwrap() error { return e.cause }
