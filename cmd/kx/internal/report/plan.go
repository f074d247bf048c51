package report

import (
	"fmt"
	"time"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

// WritePlan writes one plan. place says where it would apply.
func WritePlan(t *view.Terminal, plan *engine.Plan, place, format string, detail bool) error {
	return WritePlans(t, []view.PlacedPlan{{Place: place, Plan: plan}}, false, format, detail)
}

// WritePlans writes the plans of one run. several says that JSON is to have a list, even of one.
func WritePlans(t *view.Terminal, plans []view.PlacedPlan, several bool, format string, detail bool) error {
	for _, p := range plans {
		flagname.InPlan(p.Plan)
	}
	switch format {
	case "json":
		return t.JSON(jsonPlans(plans, several))
	case "html":
		return writeHTMLPlans(t.Out, plans)
	case "markdown":
		return writeMarkdownPlans(t.Out, view.CommonFirst(plans), detail)
	}
	for i, p := range view.CommonFirst(plans) {
		if i > 0 {
			fmt.Fprintln(t.Out)
		}
		if err := view.WritePlan(t.Out, t.OutColor, p.Plan, p.Place, detail); err != nil {
			return err
		}
	}
	return nil
}

func jsonPlans(plans []view.PlacedPlan, several bool) any {
	if !several {
		return struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			*engine.Plan
		}{"kx/v1", "Plan", plans[0].Plan}
	}
	type item struct {
		Environment string `json:"environment"`
		*engine.Plan
	}
	items := make([]item, len(plans))
	for i, p := range plans {
		items[i] = item{p.Environment, p.Plan}
	}
	return map[string]any{"apiVersion": "kx/v1", "kind": "PlanList", "environments": items}
}

func JSONSummary(result *engine.Result, err error) any {
	summary := map[string]any{
		"event": "summary", "time": time.Now(), "ok": err == nil, "counts": view.CountOutcomes(result), "outputs": result.Outputs,
	}
	if len(result.Sources) > 0 {
		summary["sources"] = result.Sources
	}
	if result.Revision != 0 {
		summary["revision"] = result.Revision
	}
	if back := result.Rollback; back != nil {
		rollback := map[string]any{"ok": back.Err == nil}
		if back.Result != nil {
			rollback["to"], rollback["revision"], rollback["counts"] = back.Plan.RollbackTo, back.Result.Revision, view.CountOutcomes(back.Result)
		}
		summary["rollback"] = rollback
	}
	if err != nil {
		summary["message"] = flagname.Text(err.Error())
	}
	return summary
}
