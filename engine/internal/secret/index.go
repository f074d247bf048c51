package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kx-engine/kx/internal/object"
)

// index finds any of many values in a text, in a time that does not grow with their number.
type index struct {
	mu    sync.RWMutex
	forms map[string]*form
	// lengths lists the forms' lengths by their first bytes.
	lengths map[string][]int
	// starts marks the very first bytes, which rules out most places without a lookup.
	starts [256]bool
}

// form is one way to spell a value, such as its base64.
type form struct {
	reach reach
	// originals are the values that can be spelt so.
	originals []string
	// freeTextOnly marks a short form whose fields are all known, so that other fields need not be searched for it.
	freeTextOnly bool
}

// textKind says what sort of text is searched.
type textKind int

const (
	inFreeText textKind = iota
	inField
)

// match is a place in a text where a value stands.
type match struct {
	start, end int
	originals  []string
}

// quotedForms returns a value as it is, and as a message may quote it.
func quotedForms(value string) []string {
	html, _ := json.Marshal(value) // a string always can be
	forms := []string{value, strings.TrimSpace(value)}
	for _, quoted := range []string{strconv.Quote(value), string(object.Quote(value)), string(html)} {
		forms = append(forms, quoted[1:len(quoted)-1])
	}
	return forms
}

// addForms adds a value's spellings and its base64.
func (x *index) addForms(value string, reachOfForm func(string) reach) {
	x.addSpellings(value, reachOfForm)
	x.add(value, []string{base64.StdEncoding.EncodeToString([]byte(value))}, reachOf)
}

func (x *index) addSpellings(value string, reachOfForm func(string) reach) {
	spellings := append(quotedForms(value), url.QueryEscape(value))
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= lineLength && !strings.HasSuffix(line, ":") {
			spellings = append(spellings, line)
		}
	}
	x.add(value, spellings, reachOfForm)
}

func (x *index) add(original string, spellings []string, reachOfForm func(string) reach) {
	if strings.TrimSpace(original) == "" {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, spelling := range spellings {
		x.merge(spelling, form{reach: reachOfForm(spelling), originals: []string{original}})
	}
}

// merge needs the write lock.
func (x *index) merge(spelling string, added form) {
	if x.forms == nil {
		x.forms, x.lengths = map[string]*form{}, map[string][]int{}
	}
	known := x.forms[spelling]
	if known == nil {
		known = &form{freeTextOnly: true}
		x.forms[spelling] = known
	}
	known.reach = max(known.reach, added.reach)
	known.freeTextOnly = known.freeTextOnly && added.freeTextOnly
	// Many values may share a line, such as the first one of a key. One of them is enough to have it masked.
	for _, original := range added.originals {
		if len(known.originals) == 0 || original == spelling && !slices.Contains(known.originals, original) {
			known.originals = append(known.originals, original)
		}
	}
	x.starts[spelling[0]] = true
	prefix := spelling[:min(len(spelling), wordLength)]
	if !slices.Contains(x.lengths[prefix], len(spelling)) {
		x.lengths[prefix] = append(x.lengths[prefix], len(spelling))
	}
}

func (x *index) include(other *index) {
	other.mu.RLock()
	defer other.mu.RUnlock()
	x.mu.Lock()
	defer x.mu.Unlock()
	for spelling, f := range other.forms {
		x.merge(spelling, *f)
	}
}

// keepShortFormsOutOfFields stops the search in fields for the forms that ordinary text may hold by chance.
func (x *index) keepShortFormsOutOfFields() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for spelling, f := range x.forms {
		f.freeTextOnly = !Distinctive(spelling)
	}
}

func (x *index) empty() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.forms) == 0
}

func (x *index) originals() []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	all := map[string]bool{}
	for _, f := range x.forms {
		for _, original := range f.originals {
			all[original] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// search returns every place where a value is to be masked, in the order of their starts.
func (x *index) search(text string, kind textKind) (matches []match) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if len(x.forms) == 0 {
		return nil
	}
	for start := range len(text) {
		if !x.starts[text[start]] {
			continue
		}
		shortest := wordLength
		if start == 0 || !alphanumeric(text[start-1]) {
			shortest = 1
		}
		for prefix := shortest; prefix <= wordLength && start+prefix <= len(text); prefix++ {
			for _, length := range x.lengths[text[start:start+prefix]] {
				end := start + length
				if end > len(text) {
					continue
				}
				f := x.forms[text[start:end]]
				if f != nil && (kind == inFreeText || !f.freeTextOnly) && f.reach.covers(text, start, end) {
					matches = append(matches, match{start, end, f.originals})
				}
			}
		}
	}
	return matches
}
