package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
)

const (
	// briefAttempts bounds retries where no deadline does; with the backoff, they span about ten seconds.
	briefAttempts = 12
	// unprovenAttempts gives a server or a proxy about half a second to answer properly.
	unprovenAttempts = 6
	firstBackoff     = 20 * time.Millisecond
	maxBackoff       = 2 * time.Second
	// longestDelay is the longest Retry-After that a request without a deadline sits out.
	longestDelay = time.Minute
)

// do sends a request until it succeeds or retrying is of no more use.
func (c *Client) do(ctx context.Context, r request) (Reply, error) {
	var backoff Backoff
	var earlier error
	_, bounded := ctx.Deadline()
	for failures, unproven := 0, 0; ; {
		reply, err := c.attempt(ctx, r)
		if r.check != nil {
			err = r.check(reply.Object, err)
		}
		if err == nil {
			return reply, nil
		}
		delay := retryAfter(err)
		switch {
		case ctx.Err() != nil && earlier != nil && r.method == http.MethodGet:
			return Reply{}, cutShort(ctx, earlier)
		case ctx.Err() != nil || r.once || r.aggregated && apierrors.IsServiceUnavailable(err):
			return Reply{}, err
		case IsUnproven(err) && statusOf(err).Code == 0:
			unproven++
		case !c.transient(err):
			return Reply{}, err
		case !bounded && delay > longestDelay:
			return Reply{}, fmt.Errorf("%w; the server asks to try again in %s", err, delay)
		// A server that names a time is taken at its word, except that a dead conversion webhook gets this reply for ever.
		case c.patient || bounded && delay > 0 && !refusal.Is(err, refusal.StorageStarting):
		default:
			failures++
		}
		if failures == briefAttempts || unproven == unprovenAttempts {
			return Reply{}, err
		}
		earlier = err
		if backoff.Wait(ctx, delay) != nil {
			return Reply{}, cutShort(ctx, err)
		}
	}
}

// cutShort is the error of a request whose context ended between two attempts.
func cutShort(ctx context.Context, last error) error {
	if errors.Is(ctx.Err(), context.Canceled) && !MayHaveLanded(last) {
		return ctx.Err()
	}
	if delay := retryAfter(last); delay > 0 {
		return fmt.Errorf("%w; the server asks to try again in %s", last, delay)
	}
	return last
}

// retryAfter returns how long the server asks the client to wait, or 0.
func retryAfter(err error) time.Duration {
	if details := statusOf(err).Details; details != nil {
		return time.Duration(max(details.RetryAfterSeconds, 0)) * time.Second
	}
	return 0
}

// retryAfterSeconds reads the Retry-After header, which holds seconds or a date.
func retryAfterSeconds(header http.Header) (int32, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return int32(seconds), true
	}
	when, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The date is by the server's clock.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return int32(min(max(math.Ceil(when.Sub(now).Seconds()), 0), math.MaxInt32)), true
}

// Backoff spaces out retries. Its zero value is ready.
type Backoff struct {
	// Max is the longest pause. Zero means two seconds.
	Max  time.Duration
	next time.Duration
}

// After signals after a pause that grows with each call.
func (b *Backoff) After() <-chan time.Time {
	b.next = min(max(2*b.next, firstBackoff), cmp.Or(b.Max, maxBackoff))
	return time.After(b.next/2 + rand.N(b.next/2))
}

// Wait takes the next pause, or the given time if that is longer. It fails when the context ends.
func (b *Backoff) Wait(ctx context.Context, atLeast time.Duration) error {
	for _, pause := range []<-chan time.Time{b.After(), time.After(atLeast)} {
		select {
		case <-pause:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
