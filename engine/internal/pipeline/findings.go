package pipeline

import (
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// record files findings whose errors are beyond turning off.
func (r *run) record(findings manifest.Findings) {
	for _, f := range findings {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(f.Position.File)) &&
			(f.Rule == manifest.RuleMissingKind || f.Rule == ruleMissingName) {
			f.Message = "this is a kustomization; build it with Input.Kustomizations " + filepath.Dir(f.Position.File) + ", or as a kustomize source"
		}
		if f.Severity == manifest.Error {
			r.failures = append(r.failures, f)
		} else {
			r.bundle.Findings = append(r.bundle.Findings, f)
		}
	}
}

// valueFree are the rules whose messages hold no values, so that masking could only garble them.
var valueFree = []string{
	manifest.RuleSyntax, manifest.RuleEncoding, manifest.RuleLimit, manifest.RuleNotAnObject, manifest.RuleMissingKind,
	manifest.RuleDuplicateKey, manifest.RuleAmbiguousBoolean, manifest.RuleMergeOverride, manifest.RuleSwallowedValue,
	ruleMissingName, ruleRepeated, ruleDuplicate, ruleTooLarge, RuleStepNoChange, RuleNoObjects,
}

func (r *run) masked(findings manifest.Findings) manifest.Findings {
	for i, f := range findings {
		if !slices.Contains(valueFree, f.Rule) {
			findings[i].Message = r.bundle.Secrets.Text(f.Message)
		}
	}
	return findings
}

// wanted drops and counts the findings that the project or their object turns off. An enforced one always stays.
func (r *run) wanted(findings manifest.Findings) manifest.Findings {
	if len(findings) == 0 {
		return nil
	}
	ignored := map[object.ID][]string{}
	for _, o := range r.bundle.Objects {
		if rules := annotation.IgnoredRules(o); len(rules) > 0 {
			ignored[o.ID()], ignored[o.Original().ID()] = rules, rules
		}
	}
	kept := slices.DeleteFunc(findings, func(f manifest.Finding) bool {
		isOff := slices.Contains(r.bundle.LintOff, f.Rule) || f.Object != nil && slices.Contains(ignored[f.Object.ID()], f.Rule)
		return isOff && !f.Enforced
	})
	r.bundle.Suppressed += len(findings) - len(kept)
	return kept
}
