package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/kx-engine/kx/engine"
)

// PlacedPlan is a plan, and where it would apply.
type PlacedPlan struct {
	Environment, Place string
	Plan               *engine.Plan
}

// CommonFirst returns a plan of the changes that all plans share, and then each plan without those. Where they share
// none, it returns them as they are.
func CommonFirst(plans []PlacedPlan) []PlacedPlan {
	if len(plans) < 2 {
		return plans
	}
	parts := make([]PlacedPlan, len(plans))
	for i, p := range plans {
		parts[i] = PlacedPlan{p.Environment, p.Place + ", beside the common changes", new(*p.Plan)}
	}
	common := &engine.Plan{
		Changes: takeCommon(parts, func(p *engine.Plan) *[]engine.Change { return &p.Changes }),
		Risks:   takeCommon(parts, func(p *engine.Plan) *[]engine.Risk { return &p.Risks }),
	}
	if !common.HasChanges() {
		return plans
	}
	common.Findings = takeCommon(parts, func(p *engine.Plan) *[]engine.Finding { return &p.Findings })
	common.Warnings = takeCommon(parts, func(p *engine.Plan) *[]engine.Finding { return &p.Warnings })
	return append([]PlacedPlan{{Place: fmt.Sprintf("all %d environments", len(plans)), Plan: common}}, parts...)
}

// takeCommon takes the items that all plans have out of one of their lists, and returns them.
func takeCommon[T any](plans []PlacedPlan, list func(*engine.Plan) *[]T) []T {
	key := func(item T) string {
		text, _ := json.Marshal(item) // a plan is made to be JSON
		return string(text)
	}
	holders := map[string]int{}
	for i, p := range plans {
		for _, item := range *list(p.Plan) {
			if k := key(item); holders[k] == i {
				holders[k]++
			}
		}
	}
	isCommon := func(item T) bool { return holders[key(item)] == len(plans) }
	common := slices.DeleteFunc(slices.Clone(*list(plans[0].Plan)), func(item T) bool { return !isCommon(item) })
	for _, p := range plans {
		*list(p.Plan) = slices.DeleteFunc(slices.Clone(*list(p.Plan)), isCommon)
	}
	return common
}

// WarningsOf shows the warnings of plans: those that all share once, and the others with their environment.
func (t *Terminal) WarningsOf(plans []PlacedPlan) {
	own := slices.Clone(plans)
	for i := range own {
		own[i].Plan = new(*own[i].Plan)
	}
	t.Warnings(takeCommon(own, func(p *engine.Plan) *[]engine.Finding { return &p.Warnings }))
	for _, p := range own {
		t.For(p.Environment, false).Warnings(p.Plan.Warnings)
	}
}

// For returns a terminal that marks each line as one environment's. With asJSON, each line of stdout must be a JSON
// object, and gains the key "environment".
func (t *Terminal) For(environment string, asJSON bool) *Terminal {
	marked := *t
	lead := func(line []byte) []byte { return append([]byte(OneLine(environment)+" | "), line...) }
	marked.Out, marked.Err = &lineWriter{out: t.Out, mark: lead}, &lineWriter{out: t.Err, mark: lead}
	if asJSON {
		name, _ := json.Marshal(environment) // any string can be
		marked.Out = &lineWriter{out: EscapeJSON(t.Out), mark: func(line []byte) []byte { return fmt.Appendf(nil, `{"environment":%s,%s`, name, line[1:]) }}
	}
	return &marked
}

// lineWriter writes whole lines only, so that those of several writers do not run into each other.
type lineWriter struct {
	out  io.Writer
	mark func(line []byte) []byte

	mu      sync.Mutex
	pending []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, text...)
	whole := w.pending[:bytes.LastIndexByte(w.pending, '\n')+1]
	w.pending = w.pending[len(whole):]
	for line := range bytes.Lines(whole) {
		if _, err := w.out.Write(w.mark(line)); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

// WriteEnvironmentLines writes one line for each environment, with the names in a column.
func WriteEnvironmentLines(out io.Writer, names, lines []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, name := range names {
		fmt.Fprintf(table, "%s\t%s\n", OneLine(name), strings.ReplaceAll(OneLine(lines[i]), "\t", " "))
	}
	return table.Flush()
}
