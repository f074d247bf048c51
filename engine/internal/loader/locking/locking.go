// Package locking brings kx.lock and kx.vendor up to date with what a project fetches.
package locking

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/loader"
)

// Options are those of engine.LockOptions.
type Options struct {
	Update, Environments []string
	Check, Vendor        bool
	// Entries take the place of the lock's own for their keys.
	Entries []fetch.Entry
}

// Result says what Update did.
type Result struct {
	File, VendorDir string
	// Current says that nothing had to be written.
	Current  bool
	Previous map[fetch.Key]fetch.Entry
	Lock     *fetch.Lock
}

// Update fetches all that the project needs, and writes what has changed.
func Update(ctx context.Context, in loader.Input, options Options) (*Result, error) {
	if in.Project == "" {
		return nil, errors.New("there is no kx.yaml here to lock; give one with Input.Project")
	}
	if in.Environment != "" && len(options.Environments) == 0 {
		options.Environments = []string{in.Environment}
	}
	result := &Result{File: in.Companion("lock")}
	if _, err := os.Stat(in.Companion("vendor")); options.Vendor || err == nil {
		result.VendorDir = in.Companion("vendor")
	}
	old, err := fetch.ReadLock(result.File)
	if err != nil {
		return nil, err
	}
	previous := map[fetch.Key]fetch.Entry{}
	if old != nil {
		previous = old.Entries
	}
	obeyed := &fetch.Lock{Path: result.File, Entries: maps.Clone(previous)}
	for _, entry := range options.Entries {
		obeyed.Entries[entry.Key] = entry
	}
	found, err := resolveLock(ctx, in, obeyed, options)
	if err != nil {
		return nil, err
	}
	if err := found.refuseWiderDeclarations(previous); err != nil {
		return nil, err
	}
	if len(options.Environments) > 0 {
		found.keep(previous, result.VendorDir)
	}
	result.Previous, result.Lock = previous, found.lock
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
