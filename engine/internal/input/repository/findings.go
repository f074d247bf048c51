package repository

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const ruleNotChecked = "not-checked"

// These tell a unit that lacks what its user supplies from one that is broken.
var (
	needsValues   = regexp.MustCompile(`execution error at|do not fit the schema|nil pointer evaluating|invalid value; expected|wrong type for value`)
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
	return manifest.Finding{Rule: ruleNotChecked, Severity: manifest.Warning, Message: "not checked: " + u.Obstacle, Position: manifest.Position{File: u.Path}}
}

// placeholder matches what Flux, envsubst, Argo CD's plugins and scripts replace before the server sees it.
var placeholder = regexp.MustCompile(`\$\{\w|\$\(\w+\)|\$[A-Z_]{2}|\{\{.*\}\}|<[\w:/#. -]+>|__[A-Z][A-Z_]*__|ENC\[AES`)

// Adjust fits findings to a unit that another tool installs. It gives those on a kustomization's output their lines, and
// takes back the errors on values that such a tool fills in or decrypts.
func (u Unit) Adjust(findings manifest.Findings, objects []*manifest.Object, placer *Placer) (adjusted manifest.Findings) {
	byRef := make(map[object.Ref]*manifest.Object, len(objects))
	for _, o := range objects {
		byRef[o.Ref()] = o
	}
	for _, f := range findings {
		var o *manifest.Object
		if f.Object != nil {
			o = byRef[*f.Object]
		}
		switch {
		case f.Severity == manifest.Info && f.Step == "" && slices.Contains(aboutInstalling, f.Rule), f.Rule == "no-objects":
			continue
		case o == nil && u.Kind == Kustomization && f.Rule == source.Rule && f.Position.File == "":
			f = u.causeOf(f)
		case o == nil:
			f.Position.File = cmp.Or(f.Position.File, u.Path)
		case isEncrypted(o) && fieldpath.Within(f.Path, "sops"):
			continue
		case f.Severity == manifest.Error && judgesPlaceholder(f, o):
			f.Rule, f.Severity, f.Message = ruleNotChecked, manifest.Info, "not checked: the value holds a placeholder, or is encrypted"
		}
		if o != nil && u.Kind == Kustomization && f.Position.Line == 0 {
			f.Position = placer.Place(f, o, u)
		}
		adjusted = append(adjusted, f)
	}
	return adjusted
}

// aboutInstalling are the remarks on what kx would do to an object, if kx installed it.
var aboutInstalling = []string{"helm-hook-skipped", "crd-status-stripped", "annotation-trimmed", "name-generated"}

func judgesPlaceholder(f manifest.Finding, o *manifest.Object) bool {
	path := pathOf(f.Path, o)
	if f.Rule == "unknown-field" || len(path) == 0 {
		return false
	}
	value, _ := fieldpath.Get(o.Map(), path)
	text, _ := value.(string)
	key, _ := path[len(path)-1].(string)
	return placeholder.MatchString(text) || placeholder.MatchString(key)
}
