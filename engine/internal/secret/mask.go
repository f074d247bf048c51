package secret

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/internal/object"
)

// reach says where in a text a value is masked. Masking every "1" or "app" would garble messages, and the gaps in
// familiar words would give the value away.
type reach int

const (
	// alone is in quotes, or as a whole line.
	alone reach = iota + 1
	// asWord is wherever it is no part of a longer name, such as an image's.
	asWord
	anywhere
)

const (
	wordLength      = 4  // from here a value is masked as a word
	substringLength = 8  // from here it is masked anywhere, unless it could be an ordinary word
	lineLength      = 12 // from here one line of a longer value counts as a value
)

var (
	ordinaryWord = regexp.MustCompile(`^[a-z]{1,10}$`)
	// namingKey matches the keys of a Secret that say whom or what a credential is for, such as username or DB_HOST.
	namingKey = regexp.MustCompile(`(?i)(user|username|database|dbname|host|hostname|port|namespace|region|type|driver|scheme)$`)
)

// isKeyword reports the words that every message about YAML uses.
func isKeyword(value string) bool { return value == "true" || value == "false" || value == "null" }

func reachOf(value string) reach {
	switch {
	case len(value) < wordLength || isKeyword(value):
		return alone
	case len(value) < substringLength || ordinaryWord.MatchString(value):
		return asWord
	}
	return anywhere
}

// reachUnder is reachOf for the value of one of a Secret's keys. A plain name, such as the user "postgres", also names
// images and Services.
func reachUnder(key, value string) func(string) reach {
	if namingKey.MatchString(key) && ordinaryWord.MatchString(value) {
		return func(string) reach { return alone }
	}
	return reachOf
}

func reachOfSensitive(value string) reach {
	switch {
	case isKeyword(value):
		return alone
	case len(value) < wordLength:
		return asWord
	}
	return anywhere
}

// Contains reports whether text is a secret value, or shows one.
func (s *Set) Contains(text string) bool { return s.Text(text) != text }

// Text returns text with Mask in place of each secret value. Values that overlap get one mask.
func (s *Set) Text(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.values) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for start := range len(text) {
		end := s.longestAt(text, start)
		if end == start {
			continue
		}
		if start >= done {
			out.WriteString(text[done:start] + Mask)
		}
		done = max(done, end)
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// longestAt returns the end of the longest value that is to be masked at start, or else start.
func (s *Set) longestAt(text string, start int) (longest int) {
	longest = start
	shortest := wordLength
	if start == 0 || !alphanumeric(text[start-1]) {
		shortest = 1
	}
	for prefix := shortest; prefix <= wordLength && start+prefix <= len(text); prefix++ {
		for _, length := range s.lengths[text[start:start+prefix]] {
			if end := start + length; end > longest && end <= len(text) && s.values[text[start:end]].covers(text, start, end) {
				longest = end
			}
		}
	}
	return longest
}

// covers reports whether a value of this reach is masked where it stands in a text.
func (r reach) covers(text string, start, end int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(text) {
			return '\n'
		}
		return text[i]
	}
	before, after := at(start-1), at(end)
	switch r {
	case alone:
		return before == after && strings.IndexByte("\"'`\n", before) >= 0
	case asWord:
		joined := func(next, beyond byte) bool {
			return alphanumeric(next) || strings.IndexByte("-_./", next) >= 0 && alphanumeric(beyond)
		}
		escaped := at(start-2) == '\\' // as in "\nvalue"
		return (escaped || !joined(before, at(start-2))) && !joined(after, at(end+1))
	}
	return r == anywhere
}

func alphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// Value returns a copy of a decoded value in which all that is Hidden, and every secret value, is masked.
func (s *Set) Value(value any) any {
	switch value := value.(type) {
	case Hidden:
		return Mask
	case string:
		// Charts often put a whole file into base64, where a value that it holds is no longer to be seen.
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil && len(plain) >= substringLength && s.Sensitive().Contains(string(plain)) {
			return Mask
		}
		return s.Text(value)
	case int64, float64:
		if s.Sensitive().Contains(fmt.Sprint(value)) {
			return Mask
		}
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = s.Value(item)
		}
		return masked
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, child := range value {
			masked[key] = s.Value(child)
		}
		return masked
	}
	return value
}

// Shows reports whether an object holds a value that Value would mask.
func (s *Set) Shows(obj object.JSON) bool {
	if s == nil || obj == nil {
		return false
	}
	s.mu.RLock()
	empty := len(s.values) == 0
	s.mu.RUnlock()
	if empty {
		return false
	}
	decoded := obj.Map()
	return !reflect.DeepEqual(s.Value(decoded), any(decoded))
}
