package report

import (
	"time"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

func WritePlan(t *view.Terminal, plan *engine.Plan, place, format string, detail bool) error {
	flagname.InPlan(plan)
	switch format {
	case "json":
		return t.JSON(struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			*engine.Plan
		}{"kx/v1", "Plan", plan})
	case "markdown":
		return writeMarkdownPlan(t.Out, plan, place, detail)
	}
	return view.WritePlan(t.Out, t.OutColor, plan, place, detail)
}

func JSONSummary(result *engine.Result, err error) any {
	summary := map[string]any{
		"event": "summary", "time": time.Now(), "ok": err == nil, "counts": view.CountOutcomes(result), "outputs": result.Outputs,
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
