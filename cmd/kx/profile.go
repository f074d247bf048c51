package main

import (
	"fmt"
	"os"
	"runtime/pprof"
)

// profileVariable names a folder, into which each run writes a CPU profile for go tool pprof.
const profileVariable = "KX_PROFILE_DIR"

func startProfile() (stop func() error, _ error) {
	dir := os.Getenv(profileVariable)
	if dir == "" {
		return func() error { return nil }, nil
	}
	file, err := os.CreateTemp(dir, "*.pprof")
	if err != nil {
		return nil, fmt.Errorf("%s must name a folder that kx can write to: %w", profileVariable, err)
	}
	return func() error { pprof.StopCPUProfile(); return file.Close() }, pprof.StartCPUProfile(file)
}
