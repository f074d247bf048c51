package kube

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/kx-engine/kx/internal/object"
)

const (
	// pollInterval paces the reads of a user who may not watch.
	pollInterval = 500 * time.Millisecond
	// refusedInterval paces the reads that stand in for a watch which the server refuses for now.
	refusedInterval = 2 * time.Second
	// largestBystander is the size up to which a watch keeps an object that nobody has asked about. It may be another's.
	largestBystander = 32 << 10
)

// Watcher follows objects through one shared watch for each resource and namespace. Watches take no request slot.
type Watcher struct {
	client *Client
	ctx    context.Context

	mu      sync.Mutex
	streams map[string]*stream
}

// NewWatcher returns a watcher whose watches last until the context ends.
func NewWatcher(ctx context.Context, client *Client) *Watcher {
	return &Watcher{client: client, ctx: ctx, streams: map[string]*stream{}}
}

// State is an object as last seen. A deleted one has its final content, if the watch saw that.
type State struct {
	Object  object.JSON
	Deleted bool
	// abridged is true if Object holds only the version, and has to be read again.
	abridged bool
}

// stream holds the latest state of each object that changed after the version `since`, so it needs no initial list. If
// a follower last saw its object before that version, it reads the object again, so that it misses no change.
type stream struct {
	started chan struct{}

	mu    sync.Mutex
	since string
	epoch int
	// polls counts the times that followers were told to read, since the watch was refused.
	polls  int
	latest map[string]State
	// followers has an entry for every name that was ever asked about.
	followers map[string]map[chan struct{}]bool
}

func (w *Watcher) stream(ctx context.Context, t Target) (*stream, error) {
	collection := t.Collection()
	w.mu.Lock()
	s := w.streams[collection.path()]
	if s == nil {
		s = &stream{started: make(chan struct{}), followers: map[string]map[chan struct{}]bool{}}
		w.streams[collection.path()] = s
		go s.run(w.ctx, w.client, collection)
	}
	w.mu.Unlock()
	select {
	case <-s.started:
		return s, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Prime makes sure that every change to the target from now on is seen, even if the object is gone by the time that
// Follow is called.
func (w *Watcher) Prime(ctx context.Context, t Target) error {
	s, err := w.stream(ctx, t)
	if err == nil {
		_, unsubscribe := s.subscribe(t.Name)
		unsubscribe()
	}
	return err
}

// Follow calls visit with each newer state of an object until that returns true. known is the state that the caller
// has, if any. An object that does not exist is visited as deleted.
func (w *Watcher) Follow(ctx context.Context, t Target, known object.JSON, visit func(State) bool) error {
	s, err := w.stream(ctx, t)
	if err != nil {
		return err
	}
	changed, unsubscribe := s.subscribe(t.Name)
	defer unsubscribe()
	s.mu.Lock()
	version, caughtUp, polled := known.Version(), 0, s.polls
	s.mu.Unlock()
	for {
		s.mu.Lock()
		state, seen := s.latest[t.Name]
		since, epoch, polls := s.since, s.epoch, s.polls
		s.mu.Unlock()

		fresh := seen && (version == "" || !NotOlder(version, state.Object.Version()))
		if polls != polled || fresh && state.abridged || !seen && epoch != caughtUp && (since == "" || !NotOlder(version, since)) {
			if state.Object, err = w.client.get(ctx, t, strict); err != nil {
				return err
			}
			state.Deleted, fresh = state.Object == nil, true
		}
		caughtUp, polled = epoch, polls
		if fresh {
			if visit(state) {
				return nil
			}
			version = cmp.Or(state.Object.Version(), version)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Changes returns a channel that signals when any object of a collection changes, and a function that ends that.
func (w *Watcher) Changes(ctx context.Context, t Target) (<-chan struct{}, func(), error) {
	s, err := w.stream(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	changed, unsubscribe := s.subscribe("")
	return changed, unsubscribe, nil
}

func (s *stream) subscribe(name string) (<-chan struct{}, func()) {
	changed := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.followers[name] == nil {
		s.followers[name] = map[chan struct{}]bool{}
	}
	s.followers[name][changed] = true
	return changed, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.followers[name], changed)
	}
}

func (s *stream) notify(name string) {
	for changed := range s.followers[name] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// run watches for as long as it can resume, then starts a new epoch, in which every follower reads afresh. Where
// watching is forbidden, that amounts to polling.
func (s *stream) run(ctx context.Context, client *Client, collection Target) {
	backoff := Backoff{Max: pollInterval}
	for ctx.Err() == nil {
		version := client.currentVersion(ctx, collection)
		s.mu.Lock()
		s.since, s.latest = version, map[string]State{}
		s.epoch++
		if s.epoch == 1 {
			close(s.started)
		}
		s.notifyAll()
		s.mu.Unlock()

		for heard := time.Now(); version != "" && ctx.Err() == nil; {
			var refusal error
			if version, refusal = s.watch(ctx, client, collection, version); refusal == nil {
				heard = time.Now()
			} else {
				heard = s.sitOut(ctx, retryAfter(refusal), heard)
			}
			if version != "" {
				_ = backoff.Wait(ctx, 0) // the loop checks the context
			}
		}
		_ = backoff.Wait(ctx, 0)
	}
}

func (s *stream) notifyAll() {
	for name := range s.followers {
		s.notify(name)
	}
}

// sitOut waits for as long as the server asked when it refused the watch. Whenever the followers have heard nothing for
// refusedInterval, it has them read their objects. It returns when they last heard.
func (s *stream) sitOut(ctx context.Context, delay time.Duration, heard time.Time) time.Time {
	for over := time.After(delay); ; {
		if time.Since(heard) >= refusedInterval {
			s.mu.Lock()
			s.polls++
			s.notifyAll()
			s.mu.Unlock()
			heard = time.Now()
		}
		select {
		case <-time.After(refusedInterval - time.Since(heard)):
		case <-over:
			return heard
		case <-ctx.Done():
			return heard
		}
	}
}

// currentVersion returns the version at which a collection stands, or "" if it cannot be listed.
func (c *Client) currentVersion(ctx context.Context, collection Target) string {
	reply, err := c.do(ctx, request{
		method: http.MethodGet, path: collection.path(), query: url.Values{"limit": {"1"}}, accept: acceptMetaList,
	})
	if err != nil || collection.checkList(reply.Object) != nil {
		return ""
	}
	return reply.Object.Version()
}

// watch reads one watch to its end, and returns the version to resume from, or "" if it cannot be resumed. The error
// is a refusal that may pass.
func (s *stream) watch(ctx context.Context, client *Client, collection Target, version string) (string, error) {
	response, err := client.open(ctx, request{method: http.MethodGet, path: collection.path(), query: url.Values{
		"watch": {"true"}, "resourceVersion": {version}, "allowWatchBookmarks": {"true"}, "timeoutSeconds": {"120"},
	}})
	if err != nil {
		if client.transient(err) {
			return version, err
		}
		return "", nil
	}
	defer response.Body.Close()
	for lines, start := bufio.NewReaderSize(response.Body, 64<<10), version; ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			// A proxy that cannot stream may end every watch like this.
			if version == start {
				return version, err
			}
			return version, nil
		}
		event := object.JSON(line)
		eventType, obj := event.Query("type").Str, object.JSON(event.Query("object").Raw)
		if seconds := obj.Query("details.retryAfterSeconds").Int(); eventType == "ERROR" && seconds > 0 {
			s.sitOut(ctx, time.Duration(seconds)*time.Second, time.Now())
		}
		if obj.Version() == "" || eventType != "BOOKMARK" && collection.checkObject(obj) != nil {
			return "", nil
		}
		version = obj.Version()
		if eventType != "BOOKMARK" {
			s.mu.Lock()
			state := State{Object: obj, Deleted: eventType == "DELETED"}
			if len(obj) > largestBystander && s.followers[obj.Name()] == nil {
				state.Object, state.abridged = object.Encode(map[string]any{"metadata": map[string]any{"resourceVersion": version}}), true
			}
			s.latest[obj.Name()] = state
			s.notify(obj.Name())
			s.notify("")
			s.mu.Unlock()
		}
	}
}

// NotOlder reports whether one resource version is the same as another or later. Versions of one resource compare as
// numbers; where a server's do not, only equality counts.
func NotOlder(version, than string) bool {
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return version == than || errA == nil && errB == nil && a >= b
}
