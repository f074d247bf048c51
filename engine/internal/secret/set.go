// Package secret is the one place that knows what is secret, and that keeps it out of what people and logs will see.
// It masks in two ways: by value, with a Set, and by place, with Conceal.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kx-engine/kx/internal/object"
)

// Mask stands in for a secret value.
const Mask = "***"

// How a value is recognised depends on its length. Masking every "1" or "app" would garble messages, and the gaps in
// familiar words would give the value away.
const (
	wordLength      = 4  // from here a value is masked where it is a whole word; below, only in quotes or as a whole line
	substringLength = 8  // from here it is masked anywhere
	lineLength      = 12 // from here one line of a longer value counts as a value
)

// Set holds secret values. The zero value is empty and ready, and a nil Set masks nothing. It is safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	values map[string]struct{}
	// lengths lists the values' lengths by their first bytes, so that Text does not slow down as the set grows.
	lengths map[string][]int
}

// AddObject adds the values of a Secret, plain and in base64. It ignores other kinds.
func (s *Set) AddObject(body map[string]any) {
	if apiVersion, _ := body["apiVersion"].(string); body["kind"] != "Secret" || strings.Contains(apiVersion, "/") {
		return
	}
	s.addData(body)
	// Tools keep copies of the whole object in annotations, and those may hold earlier values.
	metadata, _ := body["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for _, value := range annotations {
		var copied map[string]any
		if text, _ := value.(string); strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &copied) == nil {
			s.addData(copied)
		}
	}
}

func (s *Set) addData(body map[string]any) {
	eachScalar(body["stringData"], s.AddValue)
	eachScalar(body["data"], func(encoded string) {
		s.addSpellings(encoded)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			s.AddValue(string(plain))
		}
	})
}

// eachScalar visits values of any shape, since a Secret that is malformed is still secret.
func eachScalar(value any, visit func(string)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, member := range value {
			eachScalar(member, visit)
		}
	case []any:
		for _, element := range value {
			eachScalar(element, visit)
		}
	default:
		visit(fmt.Sprint(value))
	}
}

// AddValue adds a value, with the forms that it takes in base64, in JSON and in Go's quoting.
func (s *Set) AddValue(value string) {
	s.addSpellings(value)
	s.add(base64.StdEncoding.EncodeToString([]byte(value)))
}

func (s *Set) addSpellings(value string) {
	html, _ := json.Marshal(value) // a string always can be
	for _, quoted := range []string{strconv.Quote(value), string(object.Quote(value)), string(html)} {
		s.add(quoted[1 : len(quoted)-1])
	}
	s.add(value)
	s.add(strings.TrimSpace(value))
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= lineLength && !strings.HasSuffix(line, ":") {
			s.add(line)
		}
	}
}

func (s *Set) add(value string) {
	if strings.TrimSpace(value) == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values, s.lengths = map[string]struct{}{}, map[string][]int{}
	}
	s.values[value] = struct{}{}
	if prefix := value[:min(len(value), wordLength)]; !slices.Contains(s.lengths[prefix], len(value)) {
		s.lengths[prefix] = append(s.lengths[prefix], len(value))
	}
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
	if start == 0 || strings.IndexByte("\"'`\n", text[start-1]) >= 0 {
		shortest = 1
	}
	for prefix := shortest; prefix <= wordLength && start+prefix <= len(text); prefix++ {
		for _, length := range s.lengths[text[start:start+prefix]] {
			end := start + length
			if end <= longest || end > len(text) || !standsOut(text, start, end) {
				continue
			}
			if _, ok := s.values[text[start:end]]; ok {
				longest = end
			}
		}
	}
	return longest
}

func standsOut(text string, start, end int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(text) {
			return '\n'
		}
		return text[i]
	}
	before, after := at(start-1), at(end)
	switch length := end - start; {
	case slices.Contains([]string{"true", "false", "null"}, text[start:end]): // words of every message about YAML
	case length >= substringLength:
		return true
	case length >= wordLength:
		joined := func(next, beyond byte) bool {
			return alphanumeric(next) || strings.IndexByte("-_./", next) >= 0 && alphanumeric(beyond)
		}
		escaped := at(start-2) == '\\' // as in "\nvalue"
		return (escaped || !joined(before, at(start-2))) && !joined(after, at(end+1))
	}
	return before == after && strings.IndexByte("\"'`\n", before) >= 0
}

func alphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// AddRead has a value that was read from a Secret masked from now on, decoded too.
func (s *Set) AddRead(value any) {
	switch value := value.(type) {
	case string:
		s.AddValue(value)
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
			s.AddValue(string(plain))
		}
	case map[string]any:
		for _, child := range value {
			s.AddRead(child)
		}
	}
}

// Copy returns a set with the same values, to which more can be added.
func (s *Set) Copy() *Set {
	copied := &Set{}
	if s != nil {
		s.mu.RLock()
		defer s.mu.RUnlock()
		for value := range s.values {
			copied.add(value)
		}
	}
	return copied
}
