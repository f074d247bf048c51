package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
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
	if in.Project == "" {
		return nil, errors.New("there is no kx.yaml here to lock; give one with -c")
	}
	if in.Environment != "" && len(options.Environments) == 0 {
		options.Environments = []string{in.Environment}
	}
	result := &LockResult{File: in.companion("lock")}
	if _, err := os.Stat(in.companion("vendor")); vendor || err == nil {
		result.VendorDir = in.companion("vendor")
	}
	old, err := fetch.ReadLock(result.File)
	if err != nil {
		return nil, err
	}
	previous := map[fetch.Key]fetch.Entry{}
	if old != nil {
		previous = old.Entries
	}
	found, err := resolveLock(ctx, in, &fetch.Lock{Path: result.File, Entries: maps.Clone(previous)}, options)
	if err != nil {
		return nil, err
	}
	if len(options.Environments) > 0 {
		found.keep(previous, result.VendorDir)
	}
	result.Entries = lockChanges(previous, found.lock)
	lockCurrent := old != nil && maps.Equal(previous, found.lock.Entries)
	result.Current = lockCurrent && (result.VendorDir == "" || fetch.VendorCurrent(result.VendorDir, found.contents))
	if options.Check || result.Current {
		return result, nil
	}
	if result.VendorDir != "" {
		if err := fetch.WriteVendor(result.VendorDir, found.contents); err != nil {
			return nil, fmt.Errorf("cannot write to %s: %w", result.VendorDir, err)
		}
	}
	if lockCurrent {
		return result, nil
	}
	return result, found.lock.Write()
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
