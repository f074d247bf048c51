package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
)

var (
	//go:embed html/plan.html
	htmlLayout string
	//go:embed html/plan.css
	htmlStyle string
	//go:embed html/plan.js
	htmlScript string
)

// htmlPlan is one plan, arranged for html/plan.html. Its texts have their control characters spelled out.
type htmlPlan struct {
	ID, Title, Counts            string
	Cautions, Findings, Warnings []string
	Risks                        []htmlRisk
	Sources, Stages              []htmlGroup
	Outputs                      []string
}

type htmlRisk struct {
	Category                engine.RiskCategory
	Object, Message, Target string
}

// htmlGroup holds the changes of one source, or those of one stage of the order.
type htmlGroup struct {
	Name, Counts string
	Changes      []*htmlChange
}

type htmlChange struct {
	ID, Name, Place, Summary string
	Action                   engine.Action
	Lines                    []htmlLine
}

// htmlLine is a line of a diff, in parts that are each "added", "removed" or plain.
type (
	htmlLine []htmlPart
	htmlPart struct{ Class, Text string }
)

// writeHTMLPlans writes whole plans as one page. Its policy lets the browser load nothing, and run no script but kx's own.
func writeHTMLPlans(out io.Writer, plans []view.PlacedPlan) error {
	layout, err := template.New("").Parse(htmlLayout)
	if err != nil {
		return err
	}
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	arranged := make([]htmlPlan, len(plans))
	for i, p := range plans {
		arranged[i] = arrange(p, fmt.Sprint("plan", i))
	}
	return layout.Execute(out, map[string]any{
		"Policy": fmt.Sprintf("default-src 'none'; base-uri 'none'; style-src %s; script-src %s", hash(htmlStyle), hash(htmlScript)),
		"Style":  template.CSS(htmlStyle), "Script": template.JS(htmlScript), "Plans": arranged,
	})
}

func arrange(p view.PlacedPlan, id string) htmlPlan {
	plan := p.Plan
	page := htmlPlan{ID: id, Title: view.PlanTitle(plan, p.Place), Counts: view.PlanCounts(plan), Cautions: view.Cautions(plan)}
	for _, f := range plan.Findings {
		page.Findings = append(page.Findings, view.FindingLine(f))
	}
	for _, f := range plan.Warnings {
		if !view.IsCaution(f) {
			page.Warnings = append(page.Warnings, view.OneLine(f.String()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Outputs)) {
		page.Outputs = append(page.Outputs, view.OneLine(name)+" = "+view.OutputValue(plan.Outputs[name], "(known after apply)"))
	}

	// Removals come after every write.
	const removals = 1 << 30
	bySource, byStage, targets := map[string][]int{}, map[int][]int{}, map[engine.Ref]string{}
	changes := make([]*htmlChange, len(plan.Changes))
	for i, c := range plan.Changes {
		changes[i] = arrangeChange(c, fmt.Sprint(id, "-", i))
		targets[c.Ref] = changes[i].ID
		bySource[c.SourceName] = append(bySource[c.SourceName], i)
		if c.Action == engine.ActionDelete {
			byStage[removals] = append(byStage[removals], i)
		} else if c.Action != engine.ActionUnchanged {
			byStage[c.Stage] = append(byStage[c.Stage], i)
		}
	}
	group := func(name string, indexes []int) htmlGroup {
		g, part := htmlGroup{Name: view.OneLine(name)}, &engine.Plan{}
		for _, i := range indexes {
			g.Changes, part.Changes = append(g.Changes, changes[i]), append(part.Changes, plan.Changes[i])
		}
		g.Counts = view.PlanCounts(part)
		return g
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		page.Sources = append(page.Sources, group(cmp.Or(source, "other objects"), bySource[source]))
	}
	for n, stage := range slices.Sorted(maps.Keys(byStage)) {
		page.Stages = append(page.Stages, group(fmt.Sprint("Stage ", n+1), byStage[stage]))
	}
	for _, risk := range plan.Risks {
		page.Risks = append(page.Risks, htmlRisk{risk.Category, view.OneLine(risk.Object.String()), view.OneLine(risk.Message), targets[risk.Object]})
	}
	return page
}

func arrangeChange(c engine.Change, id string) *htmlChange {
	change := &htmlChange{ID: id, Action: c.Action, Name: view.OneLine(c.String()), Place: view.OneLine(c.Source)}
	if c.Action != engine.ActionUnchanged && c.Source != "" {
		change.Summary = fmt.Sprintf("%s, checked: %s", view.Counted(len(c.Diff), "field"), c.Checked)
	}
	for line := range strings.Lines(view.ChangeDetail(c)) {
		change.Lines = append(change.Lines, coloredParts(strings.TrimPrefix(line, "    ")))
	}
	return change
}

// coloredParts splits a line at the terminal's colour codes. Users' text holds none, since it has been made printable.
func coloredParts(line string) (parts htmlLine) {
	classes := map[string]string{"31": "removed", "32": "added"}
	for piece := range strings.SplitSeq("0m"+line, "\x1b[") {
		if code, text, _ := strings.Cut(piece, "m"); text != "" {
			parts = append(parts, htmlPart{classes[code], text})
		}
	}
	return parts
}
