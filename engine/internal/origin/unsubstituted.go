package origin

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// RuleUnsubstituted is the rule of a project's variable in a file where it stays as it is written.
const RuleUnsubstituted = "variable-not-substituted"

// eachVariableUse visits each ${name} in a value that names one of the variables.
func eachVariableUse(value object.JSON, variables []string, visit func(path fieldpath.Path, name string)) {
	if len(variables) == 0 || !bytes.Contains(value, []byte("${")) {
		return
	}
	eachLeaf(nil, value, func(path fieldpath.Path, leaf object.JSON) {
		var seen []string
		for _, match := range project.Reference.FindAllStringSubmatch(leaf.Text(), -1) {
			if name := match[1]; slices.Contains(variables, name) && !slices.Contains(seen, name) {
				seen = append(seen, name)
				visit(path, name)
			}
		}
	})
}

func unsubstituted(name, remedy string) string {
	return fmt.Sprintf("${%s} stays as it is written, since kx fills in variables only in kx.yaml; %s", name, remedy)
}

// Unsubstituted warns of each use of a project's variable that a manifest has, and that no step has replaced.
func Unsubstituted(o *manifest.Object, variables []string) (findings manifest.Findings) {
	eachVariableUse(o.Body(), variables, func(path fieldpath.Path, name string) {
		if f := o.Warnf(RuleUnsubstituted, path, "%s", unsubstituted(name, "set this field there, with a patch")); f.Step == "" {
			findings = append(findings, f)
		}
	})
	return findings
}

// Unsubstituted warns of each use of a project's variable in the chart's values files.
func (c *Chart) Unsubstituted(variables []string) (findings manifest.Findings) {
	for _, file := range c.Files {
		if !bytes.Contains(file.Text, []byte("${")) {
			continue
		}
		for _, document := range file.parse().documents {
			eachVariableUse(document.Value, variables, func(path fieldpath.Path, name string) {
				if given, _ := fieldpath.Get(c.Given, path); given == document.Value.Get(path...).Text() {
					findings = append(findings, manifest.Finding{
						Rule: RuleUnsubstituted, Severity: manifest.Warning, Position: document.Locate(path),
						Message: unsubstituted(name, "set "+path.String()+" there, under the source's values"),
					})
				}
			})
		}
	}
	return findings
}
