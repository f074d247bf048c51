package wasm

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// shareSize is the most objects that one instance gets. It does not depend on the number of cores, so neither does
// the output of a guest that keeps state or draws random numbers.
const shareSize = 512

// Replies is what the instances of a guest wrote under the each protocol.
type Replies struct {
	// Lines has one reply for each object, without its line ending. They are not parsed.
	Lines [][]byte
	// Stderr is cut off after 64 KiB. It is the guest's text: escape it for a terminal.
	Stderr []byte
	// DrewRandom says that the guest asked for random bytes, beyond those with which Go's runtime starts.
	DrewRandom bool
}

// share is a run of consecutive objects, for one instance.
type share struct {
	first   int
	objects [][]byte
	ctx     context.Context
	cancel  context.CancelFunc

	talk   *conversation
	result *instance // nil while it is still to run
}

// RunEach shares the objects out among instances on all cores. Each instance reads the header and then its objects,
// a line each, and must answer each object with a line. Neither the header nor an object may hold a line break.
// A guest's failure is an *Error, about the earliest object if there are several.
func (m *Module) RunEach(ctx context.Context, header []byte, objects [][]byte, limits Limits) (Replies, error) {
	j, err := m.begin(ctx, limits)
	if err != nil {
		return Replies{}, err
	}
	defer j.end()
	size := shareSize
	if n := m.options.Instances; n > 0 {
		size = max((len(objects)+n-1)/n, 1)
	}
	shares := cut(j.deadline, objects, size)
	// Instances that crowd each other out of memory run again with fewer beside them, and at last alone.
	for workers := min(runtime.GOMAXPROCS(0), len(shares)); workers > 0; workers /= 2 {
		j.runShares(header, shares, workers)
	}
	replies := Replies{Lines: make([][]byte, 0, len(objects))}
	for _, s := range shares {
		if s.result.cause != nil {
			if ctx.Err() != nil {
				return Replies{}, ctx.Err()
			}
			failure := s.failure(j.limits)
			return Replies{Stderr: failure.Stderr}, failure
		}
		replies.Lines = append(replies.Lines, s.talk.replies...)
		replies.Stderr = appendStderr(replies.Stderr, s.result.stderr)
		replies.DrewRandom = replies.DrewRandom || s.result.drew
	}
	replies.Stderr = shownStderr(replies.Stderr)
	return replies, nil
}

func cut(ctx context.Context, objects [][]byte, size int) []*share {
	shares := make([]*share, (len(objects)+size-1)/size)
	for i := range shares {
		from, to := i*len(objects)/len(shares), (i+1)*len(objects)/len(shares)
		s := &share{first: from, objects: objects[from:to]}
		s.ctx, s.cancel = context.WithCancel(ctx)
		shares[i] = s
	}
	return shares
}

// runShares runs the shares that have no result yet, in order. A worker that is crowded out gives up its place.
func (j *job) runShares(header []byte, shares []*share, workers int) {
	var (
		next  atomic.Int64
		group sync.WaitGroup
	)
	for range workers {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(shares); i = int(next.Add(1)) - 1 {
				if shares[i].result == nil && !j.runShare(header, shares[i], shares[i+1:]) {
					return
				}
			}
		})
	}
	group.Wait()
}

// runShare reports whether the share came to a result. A failure stops the later shares but not the earlier ones, so
// that the same failure is reported every time.
func (j *job) runShare(header []byte, s *share, later []*share) bool {
	s.talk = newConversation(header, s.objects)
	result := j.execute(s.ctx, s.first, s.talk, s.talk)
	if errors.Is(result.cause, errCrowded) {
		j.output.give(result.written)
		return false
	}
	if result.cause == nil {
		result.cause = s.talk.finish()
	}
	if result.cause != nil && s.ctx.Err() == nil {
		for _, other := range later {
			other.cancel()
		}
	}
	s.result = result
	return true
}

func (s *share) failure(limits Limits) *Error {
	failure := explain(s.result.cause, limits, s.result.denied)
	failure.Stderr = shownStderr(s.result.stderr)
	if index := s.talk.culprit(s.result.cause); index >= 0 {
		failure.Index = s.first + index
	}
	return failure
}
