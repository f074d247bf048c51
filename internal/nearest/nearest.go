// Package nearest finds what a misspelt word was meant to be.
package nearest

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Match returns the candidate that word is most likely a misspelling of, if any is close enough. Case is ignored.
// Among equally close candidates the first in sorted order wins, so the order they come in does not matter.
func Match(word string, candidates []string) (string, bool) {
	lower := strings.ToLower(word)
	best, bestDistance := "", -1
	for _, candidate := range candidates {
		if candidate == word {
			return word, true
		}
		limit := min(3, (min(len(word), len(candidate))+1)/4+max(len(word), len(candidate))/12)
		if abs(len(word)-len(candidate)) > limit {
			continue
		}
		d := distance(lower, strings.ToLower(candidate))
		if d <= limit && (bestDistance < 0 || d < bestDistance || d == bestDistance && candidate < best) {
			best, bestDistance = candidate, d
		}
	}
	return best, bestDistance >= 0
}

// Group is Match for API groups. Those of one vendor share a long domain, which does not make them alike.
func Group(group string, candidates []string) (string, bool) {
	return Match(group, slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		ours, ourDomain, _ := strings.Cut(group, ".")
		theirs, theirDomain, _ := strings.Cut(candidate, ".")
		_, near := Match(ours, []string{theirs})
		return ourDomain == theirDomain && !near
	}))
}

// distance is the edit distance, except that two neighbours swapped count as one slip.
func distance(a, b string) int {
	d := levenshtein.Distance(a, b, nil)
	if d != 2 || len(a) != len(b) {
		return d
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	if i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
		return 1
	}
	return d
}

func abs(n int) int { return max(n, -n) }
