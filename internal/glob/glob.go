// Package glob matches the patterns that users write for names, kinds, images and annotations.
package glob

import (
	"fmt"
	"path"
	"strings"
)

// Check reports a malformed pattern.
func Check(pattern string) error {
	if _, err := path.Match(flatten(pattern), ""); err != nil {
		return fmt.Errorf("%q is not a valid glob; it may hold *, ? and [a-z]", pattern)
	}
	return nil
}

// Match is path.Match, except that "*" also crosses a slash.
func Match(pattern, text string) bool {
	matches, _ := path.Match(flatten(pattern), flatten(text))
	return matches
}

// MatchAny reports whether one of the patterns matches.
func MatchAny(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if Match(pattern, text) {
			return true
		}
	}
	return false
}

func flatten(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

// Quote returns the pattern that matches only the text itself.
func Quote(text string) string { return special.Replace(text) }

var special = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
