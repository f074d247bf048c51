package wasm

import (
	"bytes"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRepliesComeBackInOrder(t *testing.T) {
	var objects [][]byte
	for i := range 3*shareSize + 1 {
		objects = append(objects, strconv.AppendInt(nil, int64(i), 10))
	}
	objects[0], objects[7], objects[len(objects)-1] = []byte("log first"), bytes.Repeat([]byte("x"), 1<<20), []byte("log last")
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, goGuest(t, "wasm/testdata/guest"))
		replies, err := guest.RunEach(t.Context(), []byte("buffered"), objects, Limits{})
		require.NoError(t, err)
		require.Equal(t, Replies{Lines: objects, Stderr: []byte("first\nlast\n")}, replies)

		replies, err = guest.RunEach(t.Context(), nil, lines(`raw "a\r\n\n"`, `raw " b"`), Limits{})
		require.NoError(t, err)
		require.Equal(t, lines("a", "b"), replies.Lines, "CRLF, a blank line and no last newline")

		replies, err = guest.RunEach(t.Context(), nil, nil, Limits{})
		require.NoError(t, err)
		require.Empty(t, replies.Lines)
	})
}

func TestFailuresNameTheObjectInHand(t *testing.T) {
	const at = shareSize + 3
	cases := []struct {
		header, line string
		index        int
		want         string
	}{
		{"buffered", "panic", at, "exited with status 2"},
		{"buffered", "hold 600", at, "Limits.Memory"},
		{"buffered", "sleep 1h", at, "Limits.Timeout"},
		{"", "silent", at, "a reply missing"},
		{"", "twice", at, "a surplus reply"},
		{"buffered", "silent", -1, "a reply missing"},
		{"buffered", "twice", -1, "a surplus reply"},
	}
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, goGuest(t, "wasm/testdata/guest"))
		for _, c := range cases {
			objects := repeated("{}", 3*shareSize)
			objects[at], objects[2*shareSize] = []byte(c.line), []byte("panic") // The later one fails sooner.
			_, err := guest.RunEach(t.Context(), []byte(c.header), objects, Limits{})
			var failure *Error
			require.ErrorAs(t, err, &failure, c)
			require.ErrorContains(t, err, c.want, c)
			require.Equal(t, c.index, failure.Index, c)
		}
		_, err := guest.RunEach(t.Context(), []byte("buffered"), lines("{}", "spin", "{}"), Limits{Timeout: 2 * time.Second})
		require.ErrorContains(t, err, "Limits.Timeout")
		require.Equal(t, 1, err.(*Error).Index) //nolint:errorlint // It is not wrapped.
	})
}

func TestOutputDependsOnNeitherCoresNorRuntime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var first [][]byte
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, goGuest(t, "wasm/testdata/guest"))
		for _, cores := range []int{1, 2, 7} {
			runtime.GOMAXPROCS(cores)
			replies, err := guest.RunEach(t.Context(), nil, repeated("chance", 4*shareSize), Limits{})
			require.NoError(t, err)
			if first == nil {
				first = replies.Lines
			}
			require.Equal(t, first, replies.Lines)
		}
	})
	require.NotEqual(t, first[0], first[shareSize], "each instance has its own random numbers")
}

func TestInstancesShareOneMemoryBudget(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		guest := load(t, s, goGuest(t, "wasm/testdata/guest"))
		limits := Limits{Memory: 64 << 20}
		share := append(lines("hold 40"), repeated("{}", shareSize-1)...)

		j, err := guest.begin(t.Context(), limits)
		require.NoError(t, err)
		require.True(t, j.memory.take(30<<20), "as another instance would")
		require.False(t, j.runShare(nil, cut(j.deadline, share, shareSize)[0], nil), "there is no room beside it")
		j.end()

		replies, err := guest.RunEach(t.Context(), nil, slices.Repeat(share, 6), limits)
		require.NoError(t, err, "instances that fit alone take turns")
		require.Len(t, replies.Lines, 6*shareSize)
	})
}

func TestStderrIsCutOff(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, s *Sandbox) {
		objects := repeated("log "+string(bytes.Repeat([]byte("x"), 100)), 2*shareSize)
		replies, err := load(t, s, goGuest(t, "wasm/testdata/guest")).RunEach(t.Context(), nil, objects, Limits{})
		require.NoError(t, err)
		require.Len(t, replies.Stderr, maxStderr)
		require.Contains(t, string(replies.Stderr), "left out")
	})
}

// FuzzReplies checks that framing does not depend on how a guest cuts up its writes.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("{}\n\r\n{\"a\":1}"), uint8(2), uint8(3))
	f.Add([]byte("{}\n{}\n{}\n"), uint8(2), uint8(1))
	f.Fuzz(func(t *testing.T, output []byte, objects, step uint8) {
		want := [][]byte{}
		for line := range bytes.Lines(output) {
			line = bytes.TrimSpace(line)
			if len(line) > 0 {
				want = append(want, line)
			}
		}
		talk := newConversation(nil, repeated("{}", int(objects)))
		var err error
		for part := range slices.Chunk(output, int(step)+1) {
			_, _ = talk.Read(make([]byte, int(step)+1))
			if _, err = talk.Write(part); err != nil {
				break
			}
		}
		if err == nil {
			err = talk.finish()
		}
		require.Equal(t, len(want) == int(objects), err == nil)
		if err == nil {
			require.Equal(t, want, talk.replies)
		} else {
			require.Less(t, talk.culprit(err), int(objects))
		}
	})
}
