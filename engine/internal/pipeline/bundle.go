package pipeline

import (
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// Bundle holds a project's objects after all its transforms have run.
type Bundle struct {
	Name, Namespace string             // Namespace is "" unless the project set it
	Objects         []*manifest.Object // in input order, named, and each only once
	// Reserve has the charts' hooks that are not among the objects, such as those for deletion.
	Reserve []*manifest.Object
	// Tests has the hooks that only a test runs. It is empty without Options.ChartTests.
	Tests   []*manifest.Object
	Sources []Origin
	// Unread names the sources that a partial run left out and could not read.
	Unread    []string
	DependsOn map[string][]string
	Charts    map[string]bool // the sources that are Helm charts
	// Timeouts has the sources that set their own.
	Timeouts map[string]time.Duration
	Outputs  []project.Output
	Health   rule.Set
	Findings manifest.Findings // errors only with Options.KeepGoing
	LintOff  []string
	// Suppressed counts the findings that LintOff or an object's annotation turned off.
	Suppressed int
	// Environment is the name of the environment that was picked, if any.
	Environment string
	// History is how many revisions to keep. It is nil unless the project says.
	History *int
	Secrets *secret.Set
	// Releases has what a plan must know of each chart that was rendered for a cluster.
	Releases []installation.Chart
	// HasRandomValues says that a step asked for a named random value.
	HasRandomValues bool
	// Origins says where the objects' fields come from.
	Origins *origin.Index

	sensitive *origin.Sensitive
	edits     []edit
	ran       []stepEdits
}

// Describe returns what a project says of itself, with no source read.
func Describe(p *project.Project) *Bundle {
	b := &Bundle{
		Name: p.Name, Namespace: p.Namespace, Outputs: p.Outputs, Health: p.Health, LintOff: p.LintOff, Environment: p.Environment, History: p.History,
		DependsOn: map[string][]string{}, Charts: map[string]bool{}, Timeouts: map[string]time.Duration{}, Secrets: &secret.Set{},
		Origins: &origin.Index{Charts: map[string]*origin.Chart{}, Steps: map[*manifest.Object]*project.Step{}},
	}
	for _, s := range p.Sources {
		b.Sources = append(b.Sources, Origin{Name: s.Name, Path: s.Path, Position: s.Position})
		if len(s.DependsOn) > 0 {
			b.DependsOn[s.Name] = s.DependsOn
		}
		if s.Timeout > 0 {
			b.Timeouts[s.Name] = s.Timeout
		}
		if s.Helm != nil {
			b.Charts[s.Name] = true
		}
	}
	return b
}

// SourceNames names the bundle's sources.
func (b *Bundle) SourceNames() (names []string) {
	for _, s := range b.Sources {
		names = append(names, s.Name)
	}
	return names
}
