package e2e

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Tests name an object "Kind/name".

// plan is the output of `kx plan -o json`.
type plan struct {
	result           `json:"-"`
	APIVersion, Kind string
	Changes          []change
	Outputs          map[string]output
}

type output struct {
	Known bool
	Value any
}

type change struct {
	Action, APIVersion, Kind, Namespace, Name, Source, Checked, Reason string
	Diff                                                               []difference
}

type difference struct {
	Path          string
	Before, After any
	Unknown       bool
}

func (s *scene) plan(args ...string) plan {
	s.Helper()
	p := plan{result: s.kx(append([]string{"plan", "-o", "json"}, args...)...).ok()}
	require.NoError(s, json.Unmarshal([]byte(p.stdout), &p), p.result)
	require.Equal(s, "kx/v1 Plan", p.APIVersion+" "+p.Kind)
	return p
}

func (p plan) change(object string) change {
	p.s.Helper()
	i := slices.IndexFunc(p.Changes, func(c change) bool { return c.Kind+"/"+c.Name == p.s.expand(object) })
	require.GreaterOrEqual(p.s, i, 0, "no %s in\n%s", object, p.result)
	return p.Changes[i]
}

// pending lists, as "action Kind/name", all that is not unchanged.
func (p plan) pending() []string {
	var list []string
	for _, c := range p.Changes {
		if c.Action != "unchanged" {
			list = append(list, c.Action+" "+c.Kind+"/"+c.Name)
		}
	}
	return list
}

// is expects exactly those pending changes.
func (p plan) is(changes ...string) plan {
	p.s.Helper()
	var expected []string
	for _, c := range changes {
		expected = append(expected, p.s.expand(c))
	}
	require.ElementsMatch(p.s, expected, p.pending(), p.result)
	return p
}

// diff finds the one difference of an object whose path contains a word.
func (p plan) diff(object, word string) difference {
	p.s.Helper()
	found := slices.DeleteFunc(slices.Clone(p.change(object).Diff), func(d difference) bool { return !strings.Contains(d.Path, word) })
	require.Len(p.s, found, 1, "differences at %s in\n%s", word, p.result)
	return found[0]
}

// settled expects nothing left to do, by the fast path and by the server's dry run.
func (s *scene) settled(args ...string) {
	s.Helper()
	require.NotEmpty(s, s.plan(args...).is().Changes)
	s.plan(append(args, "--no-fast-path")...).is()
}

// events reads the output of apply or delete with `-o json`.
func (r result) events() []gjson.Result {
	r.s.Helper()
	var events []gjson.Result
	for line := range strings.Lines(r.stdout) {
		require.True(r.s, gjson.Valid(line), "not a JSON line: %s", line)
		events = append(events, gjson.Parse(line))
	}
	return events
}

func (r result) summary() gjson.Result {
	r.s.Helper()
	events := r.events()
	require.NotEmpty(r.s, events, r)
	last := events[len(events)-1]
	require.Equal(r.s, "summary", last.Get("event").String(), r)
	return last
}

// index gives the place of an object's first event of a kind, or -1.
func (r result) index(kind, object string) int {
	r.s.Helper()
	return slices.IndexFunc(r.events(), func(e gjson.Result) bool {
		return e.Get("event").String() == kind && e.Get("object.kind").String()+"/"+e.Get("object.name").String() == r.s.expand(object)
	})
}

// reports expects events, each given as "event Kind/name", in that order.
func (r result) reports(events ...string) result {
	r.s.Helper()
	previous := -1
	for _, event := range events {
		kind, object, _ := strings.Cut(event, " ")
		i := r.index(kind, object)
		if !assert.Greater(r.s, i, previous, "%q is missing or out of order in\n%s", event, r) {
			break
		}
		previous = i
	}
	return r
}
