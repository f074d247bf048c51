// Package secret is the one place that knows what is secret, and that keeps it out of what people and logs will see.
// It masks in two ways: by value, with a Set, and by place, with Conceal.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kx-engine/kx/internal/object"
)

// Mask stands in for a secret value.
const Mask = "***"

// Set holds secret values. The zero value is empty and ready, and a nil Set masks nothing. It is safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	values map[string]reach
	// lengths lists the values' lengths by their first bytes, so that Text does not slow down as the set grows.
	lengths map[string][]int
	// sensitive has the values that were declared secret, as they were given, and sensitiveForms all their spellings.
	sensitive      map[string]bool
	sensitiveForms *Set
	// onlySensitive marks a set that is another's sensitiveForms.
	onlySensitive bool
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
	eachScalar("", body["stringData"], func(key, value string) { s.addForms(value, reachUnder(key, value)) })
	eachScalar("", body["data"], func(key, encoded string) {
		s.addSpellings(encoded, reachOf)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			s.addForms(string(plain), reachUnder(key, string(plain)))
		}
	})
}

// eachScalar visits values of any shape, since a Secret that is malformed is still secret.
func eachScalar(key string, value any, visit func(key, value string)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			eachScalar(key, member, visit)
		}
	case []any:
		for _, element := range value {
			eachScalar(key, element, visit)
		}
	default:
		visit(key, fmt.Sprint(value))
	}
}

// AddValue adds a value, with the forms that it takes in base64, in JSON and in Go's quoting.
func (s *Set) AddValue(value string) { s.addForms(value, reachOf) }

// AddRead adds what was read from a field of a Secret, decoded too.
func (s *Set) AddRead(value any) {
	eachScalar("", value, func(_, text string) {
		s.AddValue(text)
		if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
			s.AddValue(string(plain))
		}
	})
}

// AddSensitive adds a value that the user declared secret, such as a sensitive variable. It is masked wherever it lands,
// and an object that holds it is stored with the care that a Secret gets.
func (s *Set) AddSensitive(value string) {
	s.mu.Lock()
	if s.sensitive == nil {
		s.sensitive, s.sensitiveForms = map[string]bool{}, &Set{onlySensitive: true}
	}
	s.sensitive[value] = true
	forms := s.sensitiveForms
	s.mu.Unlock()
	for _, set := range []*Set{s, forms} {
		set.addForms(value, reachOfSensitive)
	}
}

// Sensitive returns the part of the set that AddSensitive added. It is nil if there is none.
func (s *Set) Sensitive() *Set {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.onlySensitive {
		return s
	}
	return s.sensitiveForms
}

// SensitiveValues returns what was given to AddSensitive, sorted.
func (s *Set) SensitiveValues() []string {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.sensitive))
}

func (s *Set) addForms(value string, reachOfForm func(string) reach) {
	s.addSpellings(value, reachOfForm)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	s.add(encoded, reachOf(encoded))
}

func (s *Set) addSpellings(value string, reachOfForm func(string) reach) {
	html, _ := json.Marshal(value) // a string always can be
	spellings := []string{value, strings.TrimSpace(value), url.QueryEscape(value)}
	for _, quoted := range []string{strconv.Quote(value), string(object.Quote(value)), string(html)} {
		spellings = append(spellings, quoted[1:len(quoted)-1])
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= lineLength && !strings.HasSuffix(line, ":") {
			spellings = append(spellings, line)
		}
	}
	if strings.TrimSpace(value) != "" {
		for _, spelling := range spellings {
			s.add(spelling, reachOfForm(spelling))
		}
	}
}

func (s *Set) add(value string, r reach) {
	if value == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values, s.lengths = map[string]reach{}, map[string][]int{}
	}
	s.values[value] = max(s.values[value], r)
	if prefix := value[:min(len(value), wordLength)]; !slices.Contains(s.lengths[prefix], len(value)) {
		s.lengths[prefix] = append(s.lengths[prefix], len(value))
	}
}

// Copy returns a set with the same values, to which more can be added.
func (s *Set) Copy() *Set {
	copied := &Set{}
	if s == nil {
		return copied
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for value, r := range s.values {
		copied.add(value, r)
	}
	if copied.onlySensitive = s.onlySensitive; s.sensitive != nil {
		copied.sensitive, copied.sensitiveForms = maps.Clone(s.sensitive), s.sensitiveForms.Copy()
	}
	return copied
}

// SensitiveIn returns those of the sensitive values that the objects hold.
func (s *Set) SensitiveIn(objects ...object.JSON) []string {
	holders := slices.DeleteFunc(slices.Clone(objects), func(obj object.JSON) bool { return !s.Sensitive().Shows(obj) })
	return slices.DeleteFunc(s.SensitiveValues(), func(value string) bool {
		var one Set
		one.AddSensitive(value)
		return !slices.ContainsFunc(holders, one.Shows)
	})
}
