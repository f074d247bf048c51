//go:build !windows

package main

import "syscall"

// brokenPipeErrors are what a write returns once the reader of a pipe has left.
var brokenPipeErrors = []error{syscall.EPIPE}
