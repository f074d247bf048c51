package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func TestSharedChangeIsPrintedOnce(t *testing.T) {
	var changes []engine.Change
	for _, name := range []string{"a", "b", "c", "d"} {
		changes = append(changes, changeOf(engine.ActionUpdate, "Secret", name, textChange("metadata.labels.version", "1", "2")))
	}
	for i := range 3 {
		changes[i].Diff = append(changes[i].Diff, textChange("data.key", "***", "***"))
	}
	assert.Equal(t, `Plan on here: 4 to update.

The same in 4 objects (Secret a, Secret b, Secret c, and 1 more):
    ~ metadata.labels.version: "1" -> "2"

~ update   Secret a
    ~ data.key: "***" (a secret value changes)
~ update   Secret b
    ~ data.key: "***" (a secret value changes)
~ update   Secret c
    ~ data.key: "***" (a secret value changes)
~ update   Secret d

Some objects or fields are left out; --detail shows all.
`, planText(t, false, changes...))
	assert.Equal(t, 4, strings.Count(planText(t, true, changes...), "metadata.labels.version"))
}

func TestDescriptionsOfACRDAreFolded(t *testing.T) {
	const schema = "spec.versions[0].schema.openAPIV3Schema"
	crd := changeOf(engine.ActionUpdate, "CustomResourceDefinition", "widgets", textChange(schema+".description", "wordy", "wordier"),
		engine.FieldChange{Path: schema + ".properties.description", After: []byte(`{"description":"wordy","type":"string"}`)})
	text := planText(t, false, crd)
	assert.Contains(t, text, `.properties.description: {"type":"string"}`+"\n    ~ 1 description\n")
	assert.NotContains(t, text, "wordy")
	assert.Equal(t, 2, strings.Count(planText(t, true, crd), "wordy"))
}

func TestRisksAndCautionsOpenThePlan(t *testing.T) {
	plan := &engine.Plan{
		Changes:  []engine.Change{changeOf(engine.ActionCreate, "ConfigMap", "a")},
		Warnings: []engine.Finding{{Rule: "irreversible", Message: "the Job has run"}, {Rule: "other", Message: "a detail"}},
		Risks:    []engine.Risk{{Category: engine.RiskPermission, Object: engine.Ref{Kind: "Role", Name: "r"}, Message: "gains `<b>`\n- x"}},
	}
	for i := range 20 {
		plan.Risks = append(plan.Risks, engine.Risk{Category: engine.RiskImage, Object: engine.Ref{Kind: "Job", Name: "j"}, Message: fmt.Sprint("runs ", i)})
	}
	var text, detailed, page strings.Builder
	require.NoError(t, view.WritePlan(&text, false, plan, "here", false))
	assert.Contains(t, text.String(), "create.\nCaution: the Job has run\n\nReview first:\n  permission  Role r: gains `<b>`\\n- x\n  image       Job j: runs 0\n")
	assert.Contains(t, text.String(), "  image       ... and 12 more\n")
	require.NoError(t, view.WritePlan(&detailed, false, plan, "here", true))
	assert.Contains(t, detailed.String(), "runs 19")

	require.NoError(t, writeMarkdownPlans(&page, []view.PlacedPlan{{Place: "here", Plan: plan}}, false))
	assert.Contains(t, page.String(), "> **Caution:** `the Job has run`\n\n**Review first**\n\n- permission: `` Role r: gains `<b>`\\n- x ``\n")
	assert.Equal(t, 1, strings.Count(page.String(), "the Job has run"))
}
