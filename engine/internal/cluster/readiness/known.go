package readiness

import (
	_ "embed"
	"path"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/internal/object"
)

//go:embed known.yaml
var knownYAML []byte

// knownKind is an entry of known.yaml, which explains the fields.
type knownKind struct {
	Kinds []string `json:"kinds"`
	rule.Expressions
	Held           string `json:"held"`
	Cure           string `json:"cure"`
	StatusOptional bool   `json:"statusOptional"`
}

var knownKinds = sync.OnceValue(func() (table []knownKind) {
	if err := yaml.UnmarshalStrict(knownYAML, &table); err != nil {
		panic(err) // the file is compiled in, and tested
	}
	return table
})

// knownKindOf returns the table's entry for a kind, or one that leaves everything to the general rules.
func knownKindOf(group, kind string) knownKind {
	for _, known := range knownKinds() {
		for _, pattern := range known.Kinds {
			if matches, _ := path.Match(pattern, kind+"."+group); matches {
				return known
			}
		}
	}
	return knownKind{}
}

// judge corrects the verdict of the general rules.
func (k knownKind) judge(live object.JSON, general Verdict) Verdict {
	if k.StatusOptional && general == nothingUnderstood {
		return Verdict{State: Inert}
	}
	if k.Expressions == (rule.Expressions{}) && k.Held == "" {
		return general
	}
	obj := live.Map()
	if k.Held != "" {
		if held, _ := rule.Holds(k.Held, obj); held && general.State != Failed {
			return Verdict{Unknown, k.Cure}
		}
	}
	outcome, err := evaluate(k.Expressions, obj)
	switch {
	// An error says that this version of the operator writes another status than the rule knows.
	case err != nil, !outcome.decided:
		return general
	case outcome.state == general.State, outcome.state == Pending && general.State == Failed:
		return Verdict{outcome.state, general.Message}
	case outcome.state == Ready:
		return Verdict{Ready, "ready"}
	}
	return outcome.verdict("kx's rule for the kind", general)
}
