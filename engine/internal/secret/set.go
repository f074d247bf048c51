// Package secret is the one place that knows what is secret, and that keeps it out of what people and logs will see.
// It masks in two ways: it searches text for secret values, and it conceals the fields that are known to hold them.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Mask stands in for a secret value.
const Mask = "***"

// Set holds secret values. The zero value is empty and ready, and a nil Set masks nothing. It is safe for concurrent use.
type Set struct {
	// held has the values that Secrets hold.
	held index
	// sensitive is nil until there is a sensitive value.
	sensitive atomic.Pointer[sensitive]
}

// sensitive is the part of a Set that is about sensitive values: those that were declared secret or generated.
type sensitive struct {
	values index
	fields dependentFields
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
	eachScalar("", body["stringData"], func(key, value string) { s.held.addForms(value, reachUnder(key, value)) })
	eachScalar("", body["data"], func(key, encoded string) {
		s.held.addSpellings(encoded, reachOf)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			s.held.addForms(string(plain), reachUnder(key, string(plain)))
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
func (s *Set) AddValue(value string) { s.held.addForms(value, reachOf) }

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
	s.sensitivePart().values.addForms(value, reachOfSensitive)
}

// AddDerived adds a text that was made from a sensitive value. Unlike that value, it is searched for only as a whole.
func (s *Set) AddDerived(text string) {
	s.sensitivePart().values.add(text, quotedForms(text), reachOf)
}

// AddQuoted adds a text that is masked only where a message quotes it.
func (s *Set) AddQuoted(text string) {
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	for _, spelling := range quotedForms(text) {
		if spelling != "" {
			s.held.merge(spelling, form{reach: alone, freeTextOnly: true})
		}
	}
}

func (s *Set) sensitivePart() *sensitive {
	if s.sensitive.Load() == nil {
		s.sensitive.CompareAndSwap(nil, &sensitive{})
	}
	return s.sensitive.Load()
}

// Sensitive returns the set without the values of Secrets. It is nil if there is no sensitive value.
func (s *Set) Sensitive() *Set {
	if s == nil || s.sensitive.Load() == nil {
		return nil
	}
	part := &Set{}
	part.sensitive.Store(s.sensitive.Load())
	return part
}

// SensitiveValues returns what was given to AddSensitive and AddDerived, sorted.
func (s *Set) SensitiveValues() []string {
	if s.Sensitive() == nil {
		return nil
	}
	return s.sensitive.Load().values.originals()
}

// Copy returns a set with the same values, to which more can be added.
func (s *Set) Copy() *Set {
	copied := &Set{}
	copied.Include(s)
	return copied
}

// Include adds all that another set knows.
func (s *Set) Include(other *Set) {
	if other == nil || other == s {
		return
	}
	s.held.include(&other.held)
	if theirs := other.sensitive.Load(); theirs != nil && theirs != s.sensitive.Load() {
		s.sensitivePart().values.include(&theirs.values)
		s.sensitivePart().fields.include(&theirs.fields)
	}
}

// SensitiveIn returns those of the sensitive values that the objects hold, sorted.
func (s *Set) SensitiveIn(objects ...object.JSON) []string {
	part := s.Sensitive()
	if part == nil {
		return nil
	}
	values, found := &part.sensitive.Load().values, map[string]bool{}
	for _, obj := range objects {
		if !part.Shows(obj) {
			continue
		}
		fieldpath.EachLeaf(obj.Map(), func(_ fieldpath.Path, leaf any) {
			for _, text := range readings(leaf) {
				for _, m := range values.search(text, inFreeText) {
					for _, original := range m.originals {
						found[original] = true
					}
				}
			}
		})
	}
	return slices.Sorted(maps.Keys(found))
}
