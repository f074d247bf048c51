package main

import "github.com/kx-engine/kx/internal/script"

// The command knows that its program may be started a second time, which the library cannot assume.
func init() { script.BundleInSubprocess = true }
