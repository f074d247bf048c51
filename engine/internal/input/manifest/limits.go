package manifest

import (
	"bytes"
	"sync/atomic"
)

const (
	// aliasFactor is how many times its size any document may become through its aliases.
	aliasFactor = 10
	// aliasReserve is how much more all the documents that are read together may take between them.
	aliasReserve    = 16 << 20
	aliasesTooLarge = "aliases expand the input past the limit of 10 times its size plus 16 MiB"

	// The YAML library needs a few hundred bytes for each entry. The API server takes no object with this many.
	maxEntries = 1_000_000
	// A List may have entriesPerItem more for each of its objects, up to maxListEntries.
	entriesPerItem   = 1000
	maxListEntries   = 5_000_000
	documentTooLarge = "this document has more than a million lines or values, which is more than any object can hold; split it"
)

// ownGrowth is how large a document may become without drawing on the reserve.
func ownGrowth(size int) int { return aliasFactor * size }

// Growth counts what documents have drawn from the reserve for aliases. Its zero value is a full reserve, and nil is an
// empty one. It is safe for concurrent use.
type Growth struct{ spent atomic.Int64 }

func (g *Growth) left() int {
	if g == nil {
		return 0
	}
	return max(aliasReserve-int(g.spent.Load()), 0)
}

func (g *Growth) spend(size int) {
	if g != nil && size > 0 {
		g.spent.Add(int64(size))
	}
}

// tooManyEntries counts the marks that can start an entry, without parsing, so that a refusal costs next to nothing.
func tooManyEntries(text []byte) bool {
	if len(text) <= maxEntries {
		return false
	}
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	// The marks overlap, as where each comma ends a line, so the commonest sort stands for all.
	entries := max(count("\n"), count("- ")+count("? "), count(",")+count("[")+count("{"))
	return entries > min(maxEntries+entriesPerItem*count("metadata"), maxListEntries)
}
