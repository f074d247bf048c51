package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine"
)

var outcomes = []engine.EventType{engine.EventApplied, engine.EventDeleted, engine.EventUnchanged, engine.EventFailed, engine.EventSkipped}

func countOutcomes(result *engine.Result) map[engine.EventType]int {
	counts := map[engine.EventType]int{}
	for _, outcome := range outcomes {
		counts[outcome] = 0
	}
	for _, outcome := range result.Outcomes {
		counts[outcome.Type]++
	}
	return counts
}

func jsonSummary(result *engine.Result, err error) any {
	summary := map[string]any{
		"event": "summary", "time": time.Now(), "ok": err == nil, "counts": countOutcomes(result), "outputs": result.Outputs,
	}
	if err != nil {
		summary["message"] = err.Error()
	}
	return summary
}

// writeSummary gives the counts. After a run that departed from its plan, it first says what happened to each object.
func writeSummary(t *terminal, result *engine.Result, ok bool, elapsed time.Duration) error {
	view := newPlanView(t.out, t.outColor, false)
	view.line("")
	counts, word := countOutcomes(result), "Done in"
	parts := []string{}
	for _, outcome := range outcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
		for _, event := range result.Outcomes {
			if !ok && event.Type == outcome && outcome != engine.EventUnchanged {
				view.line("%s", eventLine(event, t.outColor, view.width))
			}
		}
	}
	if !ok {
		word = "Stopped after"
	}
	view.line("%s", t.outColor.bold(fmt.Sprintf("%s %.1fs: %s.", word, elapsed.Seconds(), cmp.Or(strings.Join(parts, ", "), "nothing to do"))))
	view.outputs(result.Outputs, "(not known)")
	_, err := io.WriteString(t.out, view.text.String())
	return err
}
