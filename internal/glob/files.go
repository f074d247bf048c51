package glob

import (
	"os"
	"path/filepath"
	"strings"
)

// Base returns the longest start of a path that exists. Only what follows it can be a pattern, so a folder with a name
// such as "shop [old]" stands for itself.
func Base(path string) string {
	for {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

// literal keeps filepath.Glob from taking a name for a pattern. On Windows, a backslash is no escape.
var literal = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]", `\`, escapedBackslash[filepath.Separator])

var escapedBackslash = map[rune]string{'/': `\\`, '\\': `\`}

// Files returns the files and folders that a path or a pattern names. A malformed pattern names none.
func Files(pattern string) []string {
	base := Base(pattern)
	if base == pattern {
		return []string{pattern}
	}
	rest, _ := filepath.Rel(base, pattern) // base is a parent of it
	matches, _ := filepath.Glob(filepath.Join(literal.Replace(base), rest))
	return matches
}
