package main

import "syscall"

const (
	errorNoData           = syscall.Errno(232)
	errorPipeNotConnected = syscall.Errno(233)
)

// brokenPipeErrors are what a write returns once the reader of a pipe has left.
var brokenPipeErrors = []error{syscall.ERROR_BROKEN_PIPE, errorNoData, errorPipeNotConnected}
