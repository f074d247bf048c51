package wasi

import (
	"encoding/binary"
	"math"
	"time"
)

const (
	clockWall = 0
	clockLast = 3
	// epoch is 2022-01-01T00:00:00Z.
	epoch = 1640995200 * time.Second
	// step is what each reading adds to the monotonic clock. Language runtimes count on it to move.
	step = time.Microsecond
)

// now reads a clock. The wall clock moves only while the guest sleeps.
func (p *Process) now(clock uint32) uint64 {
	if clock == clockWall {
		return uint64(epoch + p.slept)
	}
	p.readings += step
	return uint64(p.readings + p.slept)
}

func clockResolution(_ *Process, m memory, args []uint64) uint32 {
	if args[0] > clockLast {
		return errInvalid
	}
	return m.put64(args[1], uint64(step))
}

func clockTime(p *Process, m memory, args []uint64) uint32 {
	if args[0] > clockLast {
		return errInvalid
	}
	return m.put64(args[2], p.now(uint32(args[0])))
}

const (
	subscriptionSize = 48
	eventSize        = 32
	eventClock       = 0
)

// poll reports the subscriptions that are due first. Streams are always ready, and a sleep only moves the clocks.
func poll(p *Process, m memory, args []uint64) uint32 {
	count := args[2]
	if count == 0 || count > maxVectors {
		return errInvalid
	}
	subscriptions, ok := m.slice(args[0], count*subscriptionSize)
	if !ok {
		return errFault
	}
	var events []byte
	soonest := uint64(math.MaxUint64)
	for ; len(subscriptions) > 0; subscriptions = subscriptions[subscriptionSize:] {
		wait, event := p.await(subscriptions)
		if wait < soonest {
			soonest, events = wait, events[:0]
		}
		if wait == soonest {
			events = append(events, event[:]...)
		}
	}
	if soonest > uint64(p.MaxSleep-p.slept) {
		p.stop(ErrOverslept)
		return errNone
	}
	p.slept += time.Duration(soonest)
	if errno := m.put(args[1], events); errno != errNone {
		return errno
	}
	return m.put32(args[3], len(events)/eventSize)
}

// await returns the nanoseconds until a subscription is due, and the event that answers it.
func (p *Process) await(subscription []byte) (wait uint64, event [eventSize]byte) {
	kind, subject := subscription[8], binary.LittleEndian.Uint32(subscription[16:])
	copy(event[:8], subscription) // The guest's tag.
	event[10] = kind
	if kind != eventClock {
		if subject > stderr {
			event[8] = errBadFile
		}
		return 0, event
	}
	wait = binary.LittleEndian.Uint64(subscription[24:])
	if absolute := subscription[40]&1 != 0; absolute {
		wait -= min(wait, p.now(subject))
	}
	return wait, event
}
