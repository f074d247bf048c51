package wasm

import (
	"bytes"
	"errors"
	"io"
)

var (
	errMissingReply = errors.New("the guest ended with a reply missing: it must write one line for each object, {} for no change")
	errSurplusReply = errors.New("the guest wrote a surplus reply: it must write one line for each object and none for the header, " +
		"and anything else to stderr")
)

// conversation is the stdin and stdout of one instance under the each protocol. A read never passes the end of a
// line, so the last line that was read is the one in hand, however the guest buffers.
type conversation struct {
	objects [][]byte
	unread  []byte // the rest of the current line
	inLine  bool   // the current line's newline is still to come
	handed  int    // objects that the guest has begun to read
	atEnd   bool   // the guest has seen the end of its input

	partial []byte
	replies [][]byte

	// These tell which object a wrong number of replies is about, if the guest answers as it reads.
	repliesBefore int // replies before the object in hand
	silent        int // objects that the guest moved on from without a reply
	firstSilent   int
	firstAhead    int // the object in hand when replies first outnumbered objects
	wasAhead      bool
}

func newConversation(header []byte, objects [][]byte) *conversation {
	return &conversation{objects: objects, unread: header, inLine: true, replies: make([][]byte, 0, len(objects))}
}

func (c *conversation) Read(buffer []byte) (int, error) {
	if !c.inLine && !c.nextLine() {
		return 0, io.EOF
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	if n < len(buffer) {
		buffer[n], c.inLine = '\n', false
		n++
	}
	return n, nil
}

func (c *conversation) nextLine() bool {
	if c.atEnd {
		return false
	}
	if c.handed > 0 && len(c.replies) == c.repliesBefore {
		c.silent++
		if c.silent == 1 {
			c.firstSilent = c.handed - 1
		}
	}
	c.atEnd = c.handed == len(c.objects)
	if c.atEnd {
		return false
	}
	c.unread, c.inLine, c.repliesBefore = c.objects[c.handed], true, len(c.replies)
	c.handed++
	return true
}

func (c *conversation) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		c.partial = append(c.partial, line...)
		if line[len(line)-1] == '\n' {
			if err := c.endLine(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (c *conversation) endLine() error {
	reply := bytes.TrimSpace(c.partial)
	if len(reply) == 0 {
		c.partial = c.partial[:0]
		return nil
	}
	if len(c.replies) >= c.handed && !c.wasAhead {
		c.wasAhead, c.firstAhead = true, c.handed-1
	}
	if len(c.replies) == len(c.objects) {
		return errSurplusReply
	}
	c.replies, c.partial = append(c.replies, reply), nil
	return nil
}

// finish checks the replies of a guest that ended well.
func (c *conversation) finish() error {
	if err := c.endLine(); err != nil {
		return err
	}
	if len(c.replies) < len(c.objects) {
		return errMissingReply
	}
	return nil
}

// culprit returns the object that a failure is about, or -1 where that cannot be told.
func (c *conversation) culprit(cause error) int {
	missing := len(c.objects) - len(c.replies)
	switch {
	case errors.Is(cause, errSurplusReply) && (c.silent == 0 || len(c.objects) == 1):
		return c.firstAhead
	case errors.Is(cause, errMissingReply) && c.silent == missing:
		return c.firstSilent
	case errors.Is(cause, errMissingReply) && (c.silent == 0 || len(c.replies) == 0):
		return len(c.replies)
	case errors.Is(cause, errSurplusReply), errors.Is(cause, errMissingReply):
		return -1
	case !c.atEnd:
		return c.handed - 1
	case missing == 1 && len(c.objects) == 1:
		return 0
	default:
		return -1
	}
}
