package repository

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// RuleNotChecked is the rule of what was left unchecked.
const RuleNotChecked = "not-checked"

// These tell a unit that lacks what its user supplies from one that is broken.
var (
	// A chart asks for a value with required or fail, or with its schema. Any other failure is a mistake in the chart.
	needsValues   = regexp.MustCompile(`execution error at|do not fit the schema`)
	needsVariable = regexp.MustCompile(`has no default`)
	needsPlugin   = regexp.MustCompile(`external plugins disabled|unable to load external plugin|unable to find plugin root`)
)

// ObstacleIn returns the reason why a unit cannot be checked, if the findings of loading it give one.
func (u Unit) ObstacleIn(findings manifest.Findings) string {
	for _, f := range findings {
		switch {
		case f.Severity != manifest.Error:
		case f.Rule == source.RuleNeedsNetwork:
			return f.Message
		case u.Kind == Chart && f.Object == nil && needsValues.MatchString(f.Message):
			return "it needs values: " + f.Message
		case u.Kind == Chart && f.Object == nil && strings.Contains(f.Message, "it needs Kubernetes"):
			return f.Message
		case u.Kind == Project && f.Rule == project.Rule && needsVariable.MatchString(f.Message):
			return f.Message
		case u.Kind == Kustomization && f.Rule == source.Rule && needsPlugin.MatchString(f.Message):
			return "it needs a kustomize plugin, which kx does not run"
		}
	}
	return ""
}

// NotChecked is the warning for a unit that has an obstacle.
func (u Unit) NotChecked() manifest.Finding {
	return manifest.Finding{Rule: RuleNotChecked, Severity: manifest.Warning, Message: "not checked: " + u.Obstacle, Position: manifest.Position{File: u.Path}}
}

// placeholder matches what Flux, envsubst, Argo CD's plugins and scripts replace before the server sees it.
var placeholder = regexp.MustCompile(`\$\{\w|\$\(\w+\)|\$[A-Z_]{2}|\{\{.*\}\}|<[\w:/#. -]+>|__[A-Z][A-Z_]*__|ENC\[AES|` + sops.StandIn)

// Adjust fits a finding to a unit that another tool installs, and reports whether it still holds. It gives one on a
// kustomization's output its line, and takes back an error on a value that such a tool fills in or decrypts. o is the
// finding's object, if it has one.
func (u Unit) Adjust(f manifest.Finding, o *manifest.Object, placer *Placer) (_ manifest.Finding, holds bool) {
	switch {
	case f.Severity == manifest.Info && f.Step == "" && slices.Contains(aboutInstalling, f.Rule), f.Rule == "no-objects":
		return f, false
	case o == nil && u.Kind == Kustomization && f.Rule == source.Rule && strings.HasPrefix(f.Message, "kustomize cannot build"):
		f = u.causeOf(f)
	case o == nil:
		f.Position.File = cmp.Or(f.Position.File, u.Path)
	case isEncrypted(o) && fieldpath.Within(f.Path, "sops"):
		return f, false
	case f.Severity == manifest.Error && f.Rule != source.Rule && judgesPlaceholder(f, o):
		f.Rule, f.Severity, f.Message = RuleNotChecked, manifest.Info, "not checked: the value holds a placeholder, or is encrypted"
	}
	if o != nil && u.Kind == Kustomization && f.Position.Line == 0 {
		f.Position = placer.Place(o, PathOf(f.Path, o), u)
	}
	return f, true
}

// aboutInstalling are the remarks on what kx would do to an object, if kx installed it.
var aboutInstalling = []string{"helm-hook-skipped", "crd-status-stripped", "annotation-trimmed", "name-generated"}

func judgesPlaceholder(f manifest.Finding, o *manifest.Object) bool {
	path := PathOf(f.Path, o)
	if f.Rule == "unknown-field" || len(path) == 0 {
		return false
	}
	value := o.Body().Get(path...)
	key, _ := path[len(path)-1].(string)
	// A CEL rule is reported on the value that has the rule, which may have read any field below.
	return placeholder.MatchString(value.Text()) || placeholder.MatchString(key) || f.Rule == "cel-rule" && placeholder.Match(value)
}
