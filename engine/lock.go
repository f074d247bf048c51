package engine

import (
	"context"
	"errors"
	"maps"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/loader/locking"
)

// LockOptions adjusts Lock and Vendor.
type LockOptions struct {
	// Update names what to fetch anew: sources, steps or addresses. Each may be a glob, and must match.
	Update []string
	// Check writes nothing. LockResult.Current then says whether anything would be written.
	Check bool
	// Environments limits the run to these, as names or globs. The entries that they do not need are then kept.
	Environments []string
}

// LockResult says what Lock or Vendor did.
type LockResult struct {
	File string `json:"file"`
	// VendorDir is empty for a project that is not vendored.
	VendorDir string `json:"vendorDir,omitempty"`
	// Current says that nothing had to be written.
	Current bool        `json:"current"`
	Entries []LockEntry `json:"entries"`
}

// LockEntry is one thing that a project fetches.
type LockEntry struct {
	// Action is ActionCreate, ActionUpdate, ActionDelete or ActionUnchanged.
	Action Action `json:"action"`
	// Kind is "url", "chart", "git" or "module".
	Kind    string `json:"kind"`
	Address string `json:"address"`
	// Ref is the version, range or git reference that the project asks for, and Version what that gave.
	Ref             string `json:"ref,omitempty"`
	Version         string `json:"version,omitempty"`
	SHA256          string `json:"sha256"`
	PreviousVersion string `json:"previousVersion,omitempty"`
	PreviousSHA256  string `json:"previousSHA256,omitempty"`
}

// Lock writes kx.lock beside Input.Project, with all that the project fetches in any environment. Every later run obeys
// it. If the project is vendored, Lock keeps the copies in step.
func Lock(ctx context.Context, in Input, options LockOptions) (*LockResult, error) {
	return updateLock(ctx, in, options, false)
}

// Vendor is Lock, and also copies each entry into the folder kx.vendor. Later runs then need no network and no cache.
func Vendor(ctx context.Context, in Input, options LockOptions) (*LockResult, error) {
	return updateLock(ctx, in, options, true)
}

func updateLock(ctx context.Context, in Input, options LockOptions, vendor bool) (*LockResult, error) {
	done, err := locking.Update(ctx, in.internal(), locking.Options{Update: options.Update, Environments: options.Environments, Check: options.Check, Vendor: vendor})
	if failure, ok := errors.AsType[*locking.EnvironmentError](err); ok {
		return nil, &locking.EnvironmentError{Name: failure.Name, Err: publicError(failure.Err, nil)}
	} else if err != nil {
		return nil, publicError(err, nil)
	}
	return &LockResult{File: done.File, VendorDir: done.VendorDir, Current: done.Current, Entries: lockChanges(done.Previous, done.Lock)}, nil
}

func lockChanges(previous map[fetch.Key]fetch.Entry, next *fetch.Lock) []LockEntry {
	both := &fetch.Lock{Entries: maps.Clone(previous)}
	maps.Copy(both.Entries, next.Entries)
	changes := []LockEntry{}
	for _, e := range both.Sorted() {
		change := LockEntry{Action: ActionUnchanged, Kind: string(e.Kind), Address: e.Address, Ref: e.Ref, Version: e.Version, SHA256: e.SHA256}
		before, wasLocked := previous[e.Key]
		switch _, needed := next.Find(e.Key); {
		case !needed:
			change.Action = ActionDelete
		case !wasLocked:
			change.Action = ActionCreate
		case before != e:
			change.Action, change.PreviousVersion, change.PreviousSHA256 = ActionUpdate, before.Version, before.SHA256
		}
		changes = append(changes, change)
	}
	return changes
}
