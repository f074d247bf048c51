package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
)

const (
	mask         = "***"
	unknownValue = "(known after apply)"
	// Without --detail, a plan of more than manyChanges lists only the first perKind creates and updates of each kind,
	// and an object only its first fieldsShown fields. Deletions and replacements are always listed.
	manyChanges = 100
	perKind     = 10
	fieldsShown = 20
	// fewChanges is the size up to which a plan also lists the objects that have only changes which many share.
	fewChanges = 30
	// longValue is the length from which a value is cut, or compared word by word.
	longValue = 70
)

var actionSigns = map[engine.Action]string{
	engine.ActionCreate: "+", engine.ActionUpdate: "~", engine.ActionReplace: "!", engine.ActionDelete: "-",
	engine.ActionDeferred: "?", engine.ActionUnchanged: "=", engine.ActionKeep: "=",
}

// planView writes a plan for people.
type planView struct {
	out    io.Writer
	color  Palette
	detail bool
	// maxFields is how many fields of an object are shown without detail. everyObject turns perKind off.
	maxFields   int
	everyObject bool
	width       int
	text        strings.Builder
	// descriptions counts, for each CRD, the changes of descriptions that are left out.
	descriptions map[engine.Ref]int
	// abridged is true once something was left out.
	abridged bool
}

func newPlanView(out io.Writer, color Palette, detail bool) *planView {
	return &planView{out: out, color: color, detail: detail, maxFields: fieldsShown, width: WidthOf(out)}
}

// PlanBody returns a plan's changes and outputs as plain text. To fit a budget of bytes it shows fewer fields of each
// object, and only then fewer objects. The result is too long if even that does not suffice.
func PlanBody(plan *engine.Plan, detail bool, budget int) (text string) {
	var views []*planView
	if detail {
		views = append(views, &planView{detail: true})
	}
	for _, fields := range []int{fieldsShown, 8, 3, 1, 0} {
		views = append(views, &planView{maxFields: fields, everyObject: true})
	}
	for _, v := range append(views, &planView{}) {
		v.body(plan)
		text = strings.TrimLeft(v.text.String(), "\n")
		if len(text) <= budget {
			break
		}
	}
	return text
}

// ChangeDetail returns all that a plan says of one change below its heading, in colour.
func ChangeDetail(change engine.Change) string {
	v := planView{detail: true, color: true}
	v.particulars(change)
	return v.text.String()
}

// WritePlan writes a plan for people. place says where it would apply.
func WritePlan(out io.Writer, color Palette, plan *engine.Plan, place string, detail bool) error {
	v := newPlanView(out, color, detail)
	v.line("%s", v.color.Bold(wrap(PlanTitle(plan, place)+": "+PlanCounts(plan)+".", "", v.width)))
	for _, caution := range Cautions(plan) {
		v.line("%s", v.color.Red(wrap("Caution: "+caution, "", v.width)))
	}
	v.findings(plan.Findings)
	v.risks(plan)
	v.body(plan)
	_, err := io.WriteString(v.out, v.text.String())
	return err
}

func (v *planView) findings(findings []engine.Finding) {
	if len(findings) > 0 {
		v.line("\n%s", v.color.Bold("New findings:"))
	}
	for _, f := range findings {
		paint := v.color.Yellow
		if f.Severity == engine.SeverityError {
			paint = v.color.Red
		}
		v.line("%s", paint(wrap(FindingLine(f), "  ", v.width)))
	}
}

// FindingLine gives a finding with its severity and its rule.
func FindingLine(f engine.Finding) string {
	return OneLine(fmt.Sprintf("%s: %s [%s]", f.Severity, f, f.Rule))
}

func (v *planView) body(plan *engine.Plan) {
	v.changes(plan.Changes, plan.Sources)
	v.outputs(plan.Outputs, unknownValue)
	if v.abridged {
		v.line("\n%s", v.color.Dim("Some objects or fields are left out; --detail shows all."))
	}
}

func (v *planView) line(format string, args ...any) { fmt.Fprintf(&v.text, format+"\n", args...) }

func PlanTitle(plan *engine.Plan, place string) string {
	if plan.Name != "" {
		return fmt.Sprintf("Plan for %q on %s", plan.Name, OneLine(place))
	}
	return "Plan on " + OneLine(place)
}

func PlanCounts(plan *engine.Plan) string {
	counts := map[engine.Action]int{}
	for _, change := range plan.Changes {
		counts[change.Action]++
	}
	var parts []string
	if !plan.HasChanges() {
		parts = append(parts, "no changes")
	}
	for _, action := range []engine.Action{engine.ActionCreate, engine.ActionUpdate, engine.ActionReplace, engine.ActionDelete, engine.ActionKeep} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	for _, action := range []engine.Action{engine.ActionDeferred, engine.ActionUnchanged} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

func Removes(change engine.Change) bool {
	return change.Action == engine.ActionDelete || change.Action == engine.ActionReplace
}

func (v *planView) changes(changes []engine.Change, sources []engine.SourceChange) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c engine.Change) bool {
		// An object that stays although it was to go is worth a line.
		return c.Action == engine.ActionUnchanged && !v.detail && c.Source != ""
	})
	if len(changes) == 0 {
		return
	}
	var shared []sharedChange
	if !v.detail {
		changes, v.descriptions = withoutDescriptions(changes)
		changes, shared = withoutShared(changes)
	}
	v.shared(shared)
	v.line("")
	if all := len(changes); len(shared) > 0 && all > fewChanges {
		changes = slices.DeleteFunc(changes, func(c engine.Change) bool {
			return c.Action == engine.ActionUpdate && len(c.Diff) == 0 && c.Reason == "" && v.descriptions[c.Ref] == 0
		})
		if folded := all - len(changes); folded > 0 {
			defer v.line("%s %s with only the shared changes above", v.action(engine.ActionUpdate), Counted(folded, "object"))
		}
	}
	type bucket struct {
		action engine.Action
		kind   string
	}
	total, seen := map[bucket]int{}, map[bucket]int{}
	for _, change := range changes {
		total[bucket{change.Action, change.Kind}]++
	}
	titles := groupBySource(changes, sources)
	for i, change := range changes {
		if title := titles[change.SourceName]; title != "" && (i == 0 || changes[i-1].SourceName != change.SourceName) {
			v.line("%s%s", strings.Repeat("\n", min(i, 1)), v.color.Bold(title))
		}
		key := bucket{change.Action, change.Kind}
		seen[key]++
		switch {
		case v.detail || v.everyObject || len(changes) <= manyChanges || Removes(change) || change.Action == engine.ActionKeep || seen[key] <= perKind:
			v.change(change)
		case seen[key] == perKind+1:
			v.abridged = true
			v.line("%s %d more of kind %s", v.action(change.Action), total[key]-perKind, OneLine(change.Kind))
		}
	}
}

func (v *planView) action(action engine.Action) string {
	text := fmt.Sprintf("%s %-8s", actionSigns[action], action)
	switch action {
	case engine.ActionCreate:
		return v.color.Green(text)
	case engine.ActionUpdate:
		return v.color.Yellow(text)
	case engine.ActionDeferred, engine.ActionKeep:
		return v.color.Cyan(text)
	case engine.ActionUnchanged:
		return v.color.Dim(text)
	}
	return v.color.Red(text)
}

func (v *planView) change(change engine.Change) {
	var checked string
	if change.Source != "" && change.Checked != "server" && change.Action != engine.ActionUnchanged {
		checked = "  (checked: " + change.Checked + ")"
	}
	name := OneLine(change.String())
	if checked != "" && v.width > 0 && len("+ deferred "+name+checked) > v.width {
		checked = "\n  " + checked
	}
	v.line("%s %s%s", v.action(change.Action), name, v.color.Dim(checked))
	v.particulars(change)
}

func (v *planView) particulars(change engine.Change) {
	if change.Reason != "" {
		v.line("%s", v.color.Dim(wrap(OneLine(change.Reason), "    ", v.width)))
	}
	if len(change.TakesAlong) > 0 && v.detail {
		v.line("%s", v.color.Red(wrap("takes along "+OneLine(strings.Join(change.TakesAlong, ", ")), "    ", v.width)))
	}
	fields := change.Diff
	if !v.detail && (change.Action == engine.ActionCreate || change.Action == engine.ActionDeferred) {
		// A new object is its manifest; only what that cannot tell is news.
		fields = slices.DeleteFunc(slices.Clone(fields), func(f engine.FieldChange) bool { return !f.Unknown })
	}
	v.fields(fields)
	if count := v.descriptions[change.Ref]; count > 0 {
		v.abridged = true
		v.line("    %s %s", v.color.Yellow("~"), Counted(count, "description"))
	}
}

// Counted gives a number with its noun, as in "2 objects".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (v *planView) fields(fields []engine.FieldChange) {
	for i, field := range fields {
		if i == v.maxFields && !v.detail {
			v.abridged = true
			v.line("    ... and %s", Counted(len(fields)-i, "more field"))
			break
		}
		v.field(field)
	}
}

func (v *planView) field(field engine.FieldChange) {
	path, after := OneLine(field.Path), unknownValue
	var beforeText, afterText string
	bothText := json.Unmarshal(field.Before, &beforeText) == nil && json.Unmarshal(field.After, &afterText) == nil
	if bothText && len(beforeText)+len(afterText) > longValue {
		v.line("    %s %s:", v.color.Yellow("~"), path)
		v.words(beforeText, afterText)
		return
	}
	if !field.Unknown {
		after = v.value(field.After)
	}
	switch before := v.value(field.Before); {
	case field.Before == nil:
		v.line("    %s %s: %s", v.color.Green("+"), path, v.color.Green(after))
	case field.After == nil && !field.Unknown:
		v.line("    %s %s: %s", v.color.Red("-"), path, v.color.Red(before))
	case before == after && len(field.Before) <= longValue:
		v.line("    %s %s: %s (a secret value changes)", v.color.Yellow("~"), path, after)
	case len(field.Before)+len(field.After) > longValue && !field.Unknown:
		v.line("    %s %s:", v.color.Yellow("~"), path)
		v.words(string(field.Before), string(field.After))
	default:
		v.line("    %s %s: %s -> %s", v.color.Yellow("~"), path, v.color.Red(before), v.color.Green(after))
	}
}

func (v *planView) value(value json.RawMessage) string {
	return OneLine(v.cut(string(value), 2*longValue))
}

// cut shortens text to about that many bytes, unless detail is wanted.
func (v *planView) cut(text string, limit int) string {
	if v.detail || len(text) <= limit {
		return text
	}
	v.abridged = true
	return fmt.Sprintf("%s... (%d bytes)", strings.ToValidUTF8(text[:limit], ""), len(text))
}

func (v *planView) outputs(outputs map[string]engine.Output, unknown string) {
	if len(outputs) > 0 {
		v.line("\nOutputs:")
	}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		v.line("  %s = %s", OneLine(name), OutputValue(outputs[name], unknown))
	}
}

// OutputValue returns an output's value on one line, or what stands in its place.
func OutputValue(output engine.Output, unknown string) string {
	if output.Sensitive {
		return "(sensitive)"
	}
	return OneLine(cmp.Or(string(output.Value), unknown))
}
