// Package fetch is the one place that brings content from elsewhere: files over HTTP, modules and charts from
// registries and repositories, and folders from git. All of it obeys the same pins, lock file, vendor folder and cache.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

const (
	maxSize = 256 << 20
	timeout = 5 * time.Minute
)

var (
	// ErrOffline is the refusal of a fetcher that may not use the network.
	ErrOffline = errors.New("it needs the network, and this run fetches nothing")

	errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
)

// Error says what could not be fetched. Its text holds no credentials.
type Error struct {
	What  string
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("cannot use %s: %v", e.What, withoutURL(e.Cause)) }

func (e *Error) Unwrap() error { return e.Cause }

// Fetcher fetches for one run. The zero value uses the network and the user's cache. It is safe for concurrent use.
type Fetcher struct {
	// NoNetwork allows only what is vendored, or is both pinned and cached.
	NoNetwork bool
	// Mirrors stand in for some addresses. NoNetwork does not hold for those.
	Mirrors []Mirror
	// Lock, if set, says what each address must give.
	Lock *Lock
	// AllowUnlocked permits what Lock does not list, and Extra permits that for some addresses only.
	AllowUnlocked bool
	Extra         []string
	// VendorDir is the folder with the copies of what Lock lists. It need not exist.
	VendorDir string
	// OnFetch, if set, hears of everything that was asked for, wherever it was found.
	OnFetch func(Entry, []byte)
	// OnWarning, if set, hears that the cache stood in for a server that could not be reached.
	OnWarning func(message string)
	// Mask, if set, keeps sensitive values out of the addresses in Lock.
	Mask func(string) string
	// Memory, if set, lets all who share it fetch each thing once.
	Memory *Memory
	// CacheDir is the root of kx's cache; "" for the user's.
	CacheDir string
	// Transport makes the requests; nil for the default one.
	Transport http.RoundTripper

	// includedLock and signature are set by Obeying and SignedBy.
	includedLock string
	signature    *signature
	// serversOnly is set for input that may not read the rest of this machine.
	serversOnly bool
}

// Content is what was fetched.
type Content struct {
	Data []byte
	// Version is a chart's version, a git commit, or the digest of a module's manifest. A URL has none.
	Version string
}

// Offline reports whether the fetcher may not use the network.
func (f *Fetcher) Offline() bool { return f.NoNetwork }

// Name is what messages call an address.
func (f *Fetcher) Name(address string) string {
	address = project.WithoutCredentials(address)
	if f.Mask != nil {
		return f.Mask(address)
	}
	return address
}

// For returns the fetcher for an address and all that it leads to, such as the bases of a kustomization.
func (f *Fetcher) For(address string) *Fetcher {
	if !slices.Contains(f.Extra, address) {
		return f
	}
	lenient := *f
	lenient.AllowUnlocked = true
	return &lenient
}

// request is one thing to fetch.
type request struct {
	kind Kind
	// address may hold credentials. ref is the version, range or git reference that was asked for.
	address, ref string
	pin          string
	// immutable means that the address names its content by digest.
	immutable bool
	// download asks the server. version is the locked one, or else "".
	download func(ctx context.Context, version string) (Content, error)
}

func (f *Fetcher) key(r request) Key {
	address := lockAddress(r.address)
	if f.Mask != nil {
		address = f.Mask(address)
	}
	return Key{Kind: r.kind, Address: address, Ref: r.ref}
}

func (f *Fetcher) get(ctx context.Context, r request) (Content, error) {
	f, r = f.throughMirror(r)
	key := f.key(r)
	f, err := f.withDecidingLock(key)
	if err != nil {
		return Content{}, r.failure(err)
	}
	locked, isLocked := f.Lock.Find(key)
	if r.pin != "" && r.pin != locked.SHA256 { // the pin was edited after the lock was written
		locked, isLocked = Entry{}, false
	}
	if f.Lock != nil && !isLocked && r.pin == "" && !r.immutable && !f.For(r.address).AllowUnlocked {
		return Content{}, r.failure(fmt.Errorf("it is not in %s; run kx lock", f.Lock.Path))
	}
	content, err := remember(f.Memory, fmt.Sprint(r.kind, r.address, " ", r.ref, " ", r.pin, locked.SHA256, f.NoNetwork), func() (Content, error) {
		return f.obtain(ctx, r, locked)
	})
	if err != nil {
		return Content{}, r.failure(err)
	}
	if f.OnFetch == nil && f.signature == nil {
		return content, nil
	}
	entry := Entry{Key: key, Version: content.Version, SHA256: sum(content.Data)}
	if err := f.checkSignature(ctx, r, &entry, locked); err != nil {
		return Content{}, r.failure(err)
	}
	if f.OnFetch != nil {
		f.OnFetch(entry, content.Data)
	}
	return content, nil
}

func (r request) failure(err error) error {
	what := project.WithoutCredentials(r.address)
	if r.ref != "" {
		what += " at " + r.ref
	}
	return &Error{What: what, Cause: err}
}

// obtain tries the vendor folder, the cache and the server. locked is zero for what the lock does not list.
func (f *Fetcher) obtain(ctx context.Context, r request, locked Entry) (Content, error) {
	if data, found, err := f.vendored(locked); found || err != nil {
		return Content{data, locked.Version}, err
	}
	want, name := cmp.Or(r.pin, locked.SHA256), lockAddress(r.address)+" "+r.ref
	cache := f.cache(r.kind)
	cached := func() (Content, bool) {
		if want == "" {
			return cache.lastSeen(name)
		}
		data, ok := cache.content(want)
		return Content{data, locked.Version}, ok
	}
	// A file is small and its address is often a moving one, so its server is asked, and a change is noticed at once.
	if (want != "" || r.immutable) && (f.NoNetwork || r.kind != KindURL) {
		if content, ok := cached(); ok {
			return content, nil
		}
	}
	if f.NoNetwork {
		return Content{}, ErrOffline
	}
	inTime, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the download took longer than %s: %w", timeout, context.DeadlineExceeded))
	defer cancel()
	content, err := retryDropped(inTime, func() (Content, error) { return r.download(inTime, locked.Version) })
	if err != nil {
		// What may have changed is never taken from the cache, but for a module's tag.
		if ctx.Err() == nil && unreachable(err) && (want != "" || r.kind == KindModule) {
			if content, ok := cached(); ok {
				f.warn("using the cached %s, since its server cannot be reached: %v", project.WithoutCredentials(r.address), withoutURL(err))
				return content, nil
			}
		}
		return Content{}, err
	}
	got := sum(content.Data)
	switch {
	case r.pin != "" && got != r.pin:
		return Content{}, mismatch(got, r.pin)
	case want != "" && got != want:
		return Content{}, fmt.Errorf("it has changed since it was locked: its sha256 is %s, and %s has %s; if the change is expected, review it and run: kx lock --update %s",
			got, f.Lock.Path, want, locked.Address)
	}
	if want != "" || f.OnFetch != nil || r.kind == KindModule || r.kind == KindChart || r.kind == KindProject {
		cache.put(got, content.Data)
	}
	if r.kind == KindModule || r.immutable {
		cache.putLastSeen(name, got, content.Version)
	}
	return content, nil
}

func (f *Fetcher) warn(format string, args ...any) {
	if f.OnWarning != nil {
		f.OnWarning(fmt.Sprintf(format, args...))
	}
}
