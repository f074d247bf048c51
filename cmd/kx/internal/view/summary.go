package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine"
)

var outcomes = []engine.EventType{
	engine.EventApplied, engine.EventDeleted, engine.EventKept, engine.EventUnchanged, engine.EventFailed, engine.EventSkipped,
}

func CountOutcomes(result *engine.Result) map[engine.EventType]int {
	counts := map[engine.EventType]int{}
	for _, outcome := range outcomes {
		counts[outcome] = 0
	}
	for _, outcome := range result.Outcomes {
		counts[outcome.Type]++
	}
	return counts
}

// WriteSummary gives the counts. After a run that departed from its plan, it first says what happened to each object.
func WriteSummary(t *Terminal, plan *engine.Plan, result *engine.Result, ok bool, elapsed time.Duration) error {
	page := newPlanView(t.Out, t.OutColor, false)
	page.line("")
	counts, word := CountOutcomes(result), "Done in"
	parts := []string{}
	for _, outcome := range outcomes {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
		for _, event := range result.Outcomes {
			if !ok && event.Type == outcome && outcome != engine.EventUnchanged {
				page.line("%s", eventLine(event, t.OutColor, page.width))
			}
		}
	}
	page.text.WriteString(sourceOutcomes(plan, result))
	if !ok {
		word = "Stopped after"
	}
	page.line("%s", t.OutColor.Bold(fmt.Sprintf("%s %.1fs: %s.", word, elapsed.Seconds(), cmp.Or(strings.Join(parts, ", "), "nothing to do"))))
	page.outputs(result.Outputs, "(not known)")
	if unknown := result.ReadinessUnknown; len(unknown) > 0 {
		which := OneLine(unknown[0].String())
		if len(unknown) > 1 {
			which += fmt.Sprintf(" and %d more", len(unknown)-1)
		}
		page.line("%s", t.OutColor.Yellow("Readiness unknown for "+which+"; kx status says why."))
	}
	_, err := io.WriteString(t.Out, page.text.String())
	return err
}
