package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func changeOf(action engine.Action, kind, name string, fields ...engine.FieldChange) engine.Change {
	return engine.Change{Action: action, Ref: engine.Ref{Kind: kind, Name: name}, Source: "a.yaml:1", Checked: "server", Diff: fields}
}

func textChange(path, before, after string) engine.FieldChange {
	quote := func(text string) json.RawMessage {
		quoted, _ := json.Marshal(text)
		return quoted
	}
	return engine.FieldChange{Path: path, Before: quote(before), After: quote(after)}
}

func planText(t *testing.T, detail bool, changes ...engine.Change) string {
	var text strings.Builder
	require.NoError(t, view.WritePlan(&text, false, &engine.Plan{Changes: changes}, "here", detail))
	return text.String()
}

func TestLongTextIsComparedByWord(t *testing.T) {
	filler := strings.Repeat("panel: {title: requests per second, unit: short}\n", 10_000)
	text := planText(t, false, changeOf(engine.ActionUpdate, "ConfigMap", "dashboard",
		textChange("data.json", filler+"refresh: every 30s please\n"+filler, filler+"refresh: every 1m please\n"+filler)))
	assert.Equal(t, `Plan on here: 1 to update.

~ update   ConfigMap dashboard
    ~ data.json:
        line 10001: refresh: every [-30s-]{+1m+} please
`, text)
}

func TestLargePlanIsAbridgedButListsEveryRemoval(t *testing.T) {
	var changes []engine.Change
	for i := range 1000 {
		changes = append(changes, changeOf(engine.ActionCreate, "ConfigMap", fmt.Sprint("new-", i)))
	}
	for i := range 30 {
		changes = append(changes, changeOf(engine.ActionDelete, "Namespace", fmt.Sprint("old-", i)))
	}
	text := planText(t, false, changes...)
	assert.True(t, strings.HasPrefix(text, "Plan on here: 1000 to create, 30 to delete.\nCaution: this deletes Namespace old-0"), text)
	assert.Less(t, strings.Count(text, "\n"), 50)
	assert.Equal(t, 30, strings.Count(text, "- delete"))
	assert.Contains(t, text, "990 more of kind ConfigMap")
	assert.Equal(t, 1000, strings.Count(planText(t, true, changes...), "+ create"))
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\n- delete   ```</details><b>\u202e"
	change := changeOf(engine.ActionUpdate, "ClusterRole", hostile, textChange(hostile, "a", hostile),
		textChange("long", strings.Repeat("a ", 50), strings.Repeat("a ", 50)+hostile))
	change.Reason = hostile
	text := planText(t, false, change)
	for _, raw := range []string{"\x1b", "\u202e", "\n- delete"} {
		assert.NotContains(t, text, raw)
	}

	var page strings.Builder
	require.NoError(t, writeMarkdownPlans(&page, []view.PlacedPlan{{Place: "`here`", Plan: &engine.Plan{Changes: []engine.Change{change}}}}, false))
	parts := strings.Split(page.String(), "\n````")
	require.Len(t, parts, 3, "one block, with a fence longer than the text's")
	assert.NotContains(t, parts[0]+parts[2], "<b>")

	nodes := []engine.Node{{Name: `a"] --> <b>`}}
	var dot, mermaid strings.Builder
	DotGraph(&dot, nodes)
	MermaidGraph(&mermaid, nodes)
	assert.Contains(t, dot.String(), `label="a\"] --> <b>"`)
	assert.Contains(t, mermaid.String(), `n0["a#34;#93; --#62; #60;b#62;"]`)
}

func TestMarkdownFitsACommentAndKeepsTheRemovals(t *testing.T) {
	var plan engine.Plan
	for i := range 5000 {
		plan.Changes = append(plan.Changes, changeOf(engine.ActionUpdate, "ConfigMap", fmt.Sprint("c", i), textChange("data.k", "a", fmt.Sprint(i))))
	}
	plan.Changes = append(plan.Changes, changeOf(engine.ActionDelete, "Secret", "last"))
	var page strings.Builder
	require.NoError(t, writeMarkdownPlans(&page, []view.PlacedPlan{{Place: "here", Plan: &plan}}, true))
	assert.Less(t, page.Len(), 65_536)
	assert.Contains(t, page.String(), "- delete   Secret last")
	assert.Contains(t, page.String(), "4990 more of kind ConfigMap")
}

func TestAnObjectsOwnChangeIsNotFoldedAway(t *testing.T) {
	var plan engine.Plan
	for i := range 300 {
		change := changeOf(engine.ActionUpdate, "ConfigMap", fmt.Sprint("c", i), textChange("metadata.labels.chart", "1", "2"))
		for field := 0; i%4 == 3 && field < 30; field++ {
			change.Diff = append(change.Diff, textChange(fmt.Sprint("data.rule", field), strings.Repeat("old ", 30), fmt.Sprint("new ", i)))
		}
		plan.Changes = append(plan.Changes, change)
	}
	var page strings.Builder
	require.NoError(t, writeMarkdownPlans(&page, []view.PlacedPlan{{Plan: &plan}}, false))
	assert.Less(t, page.Len(), 65_536)
	for _, text := range []string{page.String(), planText(t, false, plan.Changes...)} {
		assert.Equal(t, 75, strings.Count(text, "~ update   ConfigMap c"))
		assert.Equal(t, 75, strings.Count(text, "data.rule0:"))
		assert.Contains(t, text, "225 objects with only the shared changes above")
	}
}

func TestAllEnvironmentsShareOneComment(t *testing.T) {
	for _, count := range []int{3, 30, 300} {
		plans := make([]view.PlacedPlan, count)
		for e := range plans {
			plans[e] = view.PlacedPlan{Place: fmt.Sprint("env-", e), Plan: &engine.Plan{}}
			for i := range 900 / count * (e % 3) {
				field := textChange("data.k", "a", fmt.Sprint(e, i, strings.Repeat("`", 200)))
				plans[e].Plan.Changes = append(plans[e].Plan.Changes, changeOf(engine.ActionDelete, "ConfigMap", fmt.Sprint("c", e, i), field))
			}
		}
		var page strings.Builder
		require.NoError(t, writeMarkdownPlans(&page, plans, true))
		assert.Less(t, page.Len(), 65_000, count)
		if shown := strings.Count(page.String(), "### kx plan"); count <= 30 {
			assert.Equal(t, count, shown)
		} else {
			assert.Contains(t, page.String(), fmt.Sprint(count-shown, " more do not fit a comment"))
		}
	}
}
