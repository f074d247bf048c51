package installation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// leaseDuration is how long a Lease must stand unrenewed, by the waiter's own clock, before it lapses.
	leaseDuration = 10 * time.Second
	// renewDeadline is when a holder that cannot renew stops, safely before another may take over.
	renewDeadline = 8 * time.Second
	renewInterval = 2 * time.Second
	leasePoll     = 250 * time.Millisecond
)

// ErrLeaseLost ends a run that could not keep its Lease.
var ErrLeaseLost = errors.New("the installation's lease could not be renewed, so another run may hold it now")

// Lease is the Lease object that keeps two runs apart. It exists only while a run holds it, so a finished run leaves nothing behind.
type Lease struct {
	// Waited is true if another run held the Lease first.
	Waited bool

	client leaseClient
	ref    Ref
	holder string
	lease  object.JSON
	lost   bool
	stop   func()
}

// leaseClient is the part of kube.Client that a lease needs.
type leaseClient interface {
	Get(ctx context.Context, t kube.Target) (object.JSON, error)
	Create(ctx context.Context, t kube.Target, body object.JSON, o kube.WriteOptions) (kube.Reply, error)
	Update(ctx context.Context, t kube.Target, body object.JSON, o kube.WriteOptions) (kube.Reply, error)
	Delete(ctx context.Context, t kube.Target, uid string) (gone bool, err error)
}

func (i Ref) lease() kube.Target {
	return kube.Target{Resource: kube.Leases, Namespace: i.Namespace, Name: i.objectName()}
}

// Locked reports whether some run, living or dead, holds the lease.
func (i Ref) Locked(ctx context.Context, client kube.Reader) (bool, error) {
	lease, err := client.Get(ctx, i.lease())
	return lease != nil, err
}

// Acquire takes the lease, calling waiting with the holder if it must wait. lost is called if it cannot be kept.
func Acquire(ctx context.Context, client *kube.Client, ref Ref, waiting func(holder string), lost func(error)) (*Lease, error) {
	// Renewals must not queue behind the run's requests.
	return acquire(ctx, client.WithConcurrency(1), ref, waiting, lost)
}

func acquire(ctx context.Context, client leaseClient, ref Ref, waiting func(holder string), lost func(error)) (*Lease, error) {
	host, _ := os.Hostname() // only a hint for whoever waits
	held := &Lease{
		client: client,
		ref:    ref,
		holder: fmt.Sprintf("%s/%d/%.8s", host, os.Getpid(), rand.Text()),
	}
	if err := held.await(ctx, waiting); err != nil {
		return nil, fmt.Errorf("taking the lease %s/%s, which locks the installation: %w", ref.Namespace, ref.objectName(), err)
	}
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	held.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		held.keep(renewing)
		if renewing.Err() == nil {
			held.lost = true
			lost(ErrLeaseLost)
		}
	}()
	return held, nil
}

// await returns once this run holds the Lease.
func (l *Lease) await(ctx context.Context, waiting func(string)) (err error) {
	var observed object.JSON
	var since time.Time
	defer func() {
		// Whether the time ends in a pause or in a request, the other run is the cause.
		if err != nil && ctx.Err() != nil && observed != nil {
			err = fmt.Errorf("%s still holds it: %w", holderOf(observed), ctx.Err())
		}
	}()
	for {
		if observed == nil || time.Since(since) > leaseDuration {
			if held, err := l.claim(ctx, observed); held || err != nil {
				return err
			}
		}
		current, err := l.client.Get(ctx, l.ref.lease())
		if err != nil {
			return err
		}
		if current != nil && current.Label(storageLabel) != l.ref.ID() {
			return errors.New("kx did not write that Lease; choose another name for the installation")
		}
		if current.Version() != observed.Version() {
			if current != nil && !l.Waited {
				waiting(holderOf(current))
			}
			observed, since = current, time.Now()
		}
		l.Waited = true
		select {
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func holderOf(lease object.JSON) string { return lease.Query("spec.holderIdentity").Str }

// claim creates the Lease, or overwrites the given state of it, and reports whether this run holds it now.
func (l *Lease) claim(ctx context.Context, over object.JSON) (bool, error) {
	target := l.ref.lease()
	metadata := map[string]any{"name": target.Name, "labels": map[string]string{storageLabel: l.ref.ID()}}
	write := l.client.Create
	if over != nil {
		metadata["resourceVersion"], metadata["uid"], write = over.Version(), over.UID(), l.client.Update
	}
	reply, err := write(ctx, target, object.Encode(map[string]any{
		"apiVersion": kube.Leases.APIVersion(), "kind": kube.Leases.Kind, "metadata": metadata,
		"spec": map[string]any{
			"holderIdentity": l.holder, "leaseDurationSeconds": leaseDuration / time.Second, "renewTime": metav1.NowMicro(),
		},
	}), kube.WriteOptions{Manager: manager})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// The first attempt may have landed, with its reply lost.
		reply.Object, err = l.client.Get(ctx, target)
	}
	if err != nil || holderOf(reply.Object) != l.holder {
		return false, err
	}
	l.lease = reply.Object
	return true, nil
}

// keep renews the Lease until the context ends or the Lease is lost.
func (l *Lease) keep(ctx context.Context) {
	for renewed := time.Now(); ; {
		select {
		case <-time.After(renewInterval):
		case <-ctx.Done():
			return
		}
		attempt, cancel := context.WithDeadline(ctx, renewed.Add(renewDeadline))
		sent, before := time.Now(), l.lease.Query("spec.renewTime").Str
		held, _ := l.claim(attempt, l.lease) // whatever the error, the Lease is not renewed
		cancel()
		if !held {
			return
		}
		if l.lease.Query("spec.renewTime").Str != before {
			renewed = sent
		}
	}
}

// Abandon stops renewing, for a Lease that is about to go with its namespace.
func (l *Lease) Abandon() { l.stop() }

// Release gives the lease up, unless another run has taken it.
func (l *Lease) Release(ctx context.Context) error {
	l.stop()
	current, err := l.lease, error(nil)
	// Nobody takes a Lease that was renewed a moment ago.
	if l.lost || time.Since(current.Query("spec.renewTime").Time()) > renewDeadline/2 {
		current, err = l.client.Get(ctx, l.ref.lease())
	}
	if err == nil && holderOf(current) == l.holder {
		_, err = l.client.Delete(ctx, l.ref.lease(), current.UID())
	}
	return err
}

// Attended reports whether a living run holds the lease. It can only tell by waiting for a renewal.
func (i Ref) Attended(ctx context.Context, client kube.Reader) (bool, error) {
	first, err := client.Get(ctx, i.lease())
	for deadline := time.Now().Add(2 * renewInterval); err == nil && first != nil && time.Now().Before(deadline); {
		select {
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return false, ctx.Err()
		}
		var current object.JSON
		if current, err = client.Get(ctx, i.lease()); err == nil && current.Version() != first.Version() {
			return true, nil
		}
	}
	return false, err
}
