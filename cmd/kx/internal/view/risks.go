package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine"
)

const (
	// Without --detail, each category of risk gets at most riskLines lines of about riskLength bytes, and a line names
	// at most namesShown objects.
	riskLines  = 8
	riskLength = 240
	namesShown = 3
)

// cautionRules are the warnings that belong at the top of a plan.
var cautionRules = []string{"suspicious-prune", "irreversible", "crd-upgrade"}

// IsCaution reports whether a warning is among a plan's Cautions.
func IsCaution(warning engine.Finding) bool { return slices.Contains(cautionRules, warning.Rule) }

// Cautions calls out what may destroy data: the removals that take more than their own object, and the gravest warnings.
func Cautions(plan *engine.Plan) []string {
	var lines []string
	for _, kind := range []string{"Namespace", "CustomResourceDefinition", "PersistentVolumeClaim"} {
		var names []string
		for _, change := range plan.Changes {
			if Removes(change) && change.Kind == kind {
				names = append(names, strings.TrimPrefix(change.Namespace+"/"+change.Name, "/"))
			}
		}
		if len(names) > 0 {
			lines = append(lines, OneLine(fmt.Sprintf("this deletes %s %s, with what that holds.", kind, someOf(names, false))))
		}
	}
	for _, warning := range plan.Warnings {
		if IsCaution(warning) {
			lines = append(lines, OneLine(warning.String()))
		}
	}
	return lines
}

func someOf(names []string, all bool) string {
	if all || len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}

// RiskLine is what a plan says of the objects that share one risk.
type RiskLine struct {
	Category engine.RiskCategory
	Text     string
}

// RiskLines words a plan's risks, and reports whether it left anything out.
func RiskLines(plan *engine.Plan, detail bool) (lines []RiskLine, abridged bool) {
	objects, total := map[RiskLine][]string{}, map[engine.RiskCategory]int{}
	var distinct []RiskLine
	for _, risk := range plan.Risks {
		key := RiskLine{risk.Category, risk.Message}
		if objects[key] == nil {
			distinct = append(distinct, key)
			total[risk.Category]++
		}
		objects[key] = append(objects[key], risk.Object.String())
	}
	seen := map[engine.RiskCategory]int{}
	for _, key := range distinct {
		switch seen[key.Category]++; {
		case detail || seen[key.Category] <= riskLines:
			message := key.Text
			if !detail && len(message) > riskLength {
				message = strings.ToValidUTF8(message[:riskLength], "") + "..."
			}
			abridged = abridged || message != key.Text || !detail && len(objects[key]) > namesShown
			lines = append(lines, RiskLine{key.Category, OneLine(someOf(objects[key], detail) + ": " + message)})
		case seen[key.Category] == riskLines+1:
			lines, abridged = append(lines, RiskLine{key.Category, fmt.Sprintf("... and %d more", total[key.Category]-riskLines)}), true
		}
	}
	return lines, abridged
}

func (v *planView) risks(plan *engine.Plan) {
	lines, abridged := RiskLines(plan, v.detail)
	v.abridged = v.abridged || abridged
	if len(lines) > 0 {
		v.line("\n%s", v.color.Bold("Review first:"))
	}
	const labelWidth = len("  permission  ")
	for _, line := range lines {
		paint := v.color.Yellow
		if line.Category == engine.RiskDelete || line.Category == engine.RiskReplace {
			paint = v.color.Red
		}
		text := wrap(line.Text, strings.Repeat(" ", labelWidth), v.width)
		v.line("%s%s", paint(fmt.Sprintf("  %-*s", labelWidth-2, line.Category)), text[labelWidth:])
	}
}
