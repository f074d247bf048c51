package main

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// How long a command may take to stop after a signal. It may be stuck where no context reaches, as in reading a FIFO.
const (
	stopWithin = 2 * time.Second
	// stopAfterWritesWithin leaves time to record what was written and to release the lock.
	stopAfterWritesWithin = 90 * time.Second
)

// exitBrokenPipe is the status that a shell gives a program that SIGPIPE has killed.
const exitBrokenPipe = 141

// wroteToCluster is true once this process has sent a request that may change a cluster.
var wroteToCluster atomic.Bool

// writeSpotter sets wroteToCluster.
type writeSpotter struct{ next http.RoundTripper }

func (w writeSpotter) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
		wroteToCluster.Store(true)
	}
	return w.next.RoundTrip(request)
}

// untilSignal runs a command whose context ends at the first signal, and reports whether the command returned in time.
// A second signal kills the process.
func untilSignal(command func(context.Context) int) (code int, returned bool) {
	// With this, writing to a closed pipe is an error instead of the end of a process that may hold the lock.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as nohup has it
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	done := make(chan int, 1)
	go func() { done <- command(ctx) }()
	select {
	case code = <-done:
		return code, true
	case <-ctx.Done():
	}
	// A closing terminal sends SIGHUP twice, and nobody means the second to kill.
	signal.Ignore(syscall.SIGHUP)
	stop()
	patience := stopWithin
	if wroteToCluster.Load() {
		patience = stopAfterWritesWithin
	}
	select {
	case code = <-done:
		return code, true
	case <-time.After(patience):
		return 1, false
	}
}

// onlyBrokenPipe reports whether nothing went wrong except that the reader of stdout has left, as head does.
func onlyBrokenPipe(err error) bool {
	switch err := err.(type) { //nolint:errorlint // every branch of the tree counts, not only the first match
	case *os.PathError:
		return err.Path == os.Stdout.Name() && slices.Contains(brokenPipeErrors, err.Err)
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(part error) bool { return !onlyBrokenPipe(part) })
	case interface{ Unwrap() error }:
		return onlyBrokenPipe(err.Unwrap())
	}
	return false
}
