package installation

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// These tests run on the fake clock of synctest, so their times are exact and they do not wait.

// leaseStore keeps one Lease as the API server would.
type leaseStore struct {
	sync.Mutex
	lease   object.JSON
	version int
	// down fails every write, and latency delays every read.
	down    bool
	latency time.Duration
}

var errNoReply = errors.New("no reply")

func (s *leaseStore) set(change func()) {
	s.Lock()
	defer s.Unlock()
	change()
}

func (s *leaseStore) Get(ctx context.Context, _ kube.Target) (lease object.JSON, _ error) {
	select {
	case <-time.After(s.latency):
	case <-ctx.Done():
		return nil, errNoReply
	}
	s.set(func() { lease = s.lease })
	return lease, nil
}

func (s *leaseStore) Create(ctx context.Context, t kube.Target, body object.JSON, o kube.WriteOptions) (kube.Reply, error) {
	return s.Update(ctx, t, body, o)
}

func (s *leaseStore) Update(_ context.Context, t kube.Target, body object.JSON, _ kube.WriteOptions) (kube.Reply, error) {
	s.Lock()
	defer s.Unlock()
	if s.down {
		return kube.Reply{}, errNoReply
	}
	if body.Version() != s.lease.Version() {
		return kube.Reply{}, apierrors.NewConflict(schema.GroupResource{}, t.Name, errors.New("modified"))
	}
	s.version++
	lease := body.Map()
	fieldpath.Put(lease, fieldpath.Path{"metadata", "resourceVersion"}, strconv.Itoa(s.version))
	s.lease = object.Encode(lease)
	return kube.Reply{Object: s.lease}, nil
}

func (s *leaseStore) Delete(context.Context, kube.Target, string) (bool, error) {
	s.set(func() { s.lease = nil })
	return true, nil
}

var leased = Ref{Name: "shop", Namespace: "default"}

func hold(t *testing.T, store *leaseStore, lost func(error)) *Lease {
	held, err := acquire(t.Context(), store, leased, func(string) {}, lost)
	require.NoError(t, err)
	t.Cleanup(held.Abandon)
	return held
}

func TestWaitingForTheLease(t *testing.T) {
	const patience = time.Minute
	for name, c := range map[string]struct {
		latency time.Duration
		// first is what the holder does after a second.
		first    func(*Lease)
		from, to time.Duration
		fails    bool
	}{
		"the holder finishes":         {first: func(l *Lease) { _ = l.Release(context.Background()) }, from: time.Second, to: time.Second + 2*leasePoll},
		"the holder dies":             {first: (*Lease).Abandon, from: leaseDuration, to: leaseDuration + 2*leasePoll},
		"the time ends in a pause":    {first: func(*Lease) {}, from: patience, to: patience, fails: true},
		"the time ends during a read": {latency: 7 * time.Second, first: func(*Lease) {}, from: patience, to: patience, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := &leaseStore{latency: c.latency}
				first := hold(t, store, func(err error) { t.Error(err) })
				assert.False(t, first.Waited)
				time.AfterFunc(time.Second, func() { c.first(first) })

				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				var holders []string
				start := time.Now()
				second, err := acquire(ctx, store, leased, func(holder string) { holders = append(holders, holder) }, func(err error) { t.Error(err) })
				assert.WithinRange(t, time.Now(), start.Add(c.from), start.Add(c.to))
				if c.fails {
					require.ErrorContains(t, err, first.holder+" still holds it")
					assert.NotErrorIs(t, err, errNoReply)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, []string{first.holder}, holders)
				assert.True(t, second.Waited)
				require.NoError(t, second.Release(t.Context()))
				assert.Nil(t, store.lease)
			})
		})
	}
}

func TestHolderThatCannotRenewStopsBeforeAnotherRunStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, lost := &leaseStore{}, make(chan error)
		first, start := hold(t, store, func(err error) { lost <- err }), time.Now()
		store.set(func() { store.down = true })
		require.ErrorIs(t, <-lost, ErrLeaseLost)
		assert.Less(t, time.Since(start), leaseDuration)

		store.set(func() { store.down = false })
		second := hold(t, store, func(err error) { t.Error(err) })
		require.NoError(t, first.Release(t.Context()))
		assert.Equal(t, second.holder, holderOf(store.lease), "the first run must not delete the second's Lease")
	})
}

func TestLeaseThatKxDidNotWriteIsNeverTaken(t *testing.T) {
	store := &leaseStore{lease: object.JSON(`{"metadata": {"resourceVersion": "1"}}`)}
	_, err := acquire(t.Context(), store, leased, func(string) {}, func(error) {})
	assert.ErrorContains(t, err, "kx did not write that Lease")
}
