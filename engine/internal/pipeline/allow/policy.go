// Package allow confines a step in what it does to objects. It judges the step's result, so it holds for every language
// and protocol.
package allow

import (
	"bytes"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/change/risk"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/parallel"
)

// Rule is the rule of every breach. Nothing turns it off.
const Rule = "not-allowed"

// Edit is what a step did to one object. Before is nil if it created the object, and After if it dropped it.
type Edit struct{ Before, After *manifest.Object }

// Breach is something that a step did and may not do.
type Breach struct {
	Object *manifest.Object
	Path   fieldpath.Path
	// Deed goes on from "it may not".
	Deed string
	// Needs is what would allow it.
	Needs project.Allow
}

// Policy is an allow that is ready to be enforced.
type Policy struct {
	project.Allow
	write fieldpath.Matcher
	// sparesSecrets keeps the step from dropping a Secret, or changing more than its labels and annotations.
	sparesSecrets bool
}

// New returns the policy of an allow.
func New(a project.Allow) (*Policy, error) {
	if _, err := a.Check(); err != nil {
		return nil, err
	}
	write, err := fieldpath.NewMatcher(a.Write)
	return &Policy{Allow: a, write: write}, err
}

// ForFetched is the policy of a fetched step that has no allow.
var ForFetched = &Policy{
	Allow: project.Allow{Write: []string{"**"}, Create: []string{"*"}, Drop: []string{"*"}}, write: constantMatcher("**"), sparesSecrets: true,
}

var labelsAndAnnotations = constantMatcher("metadata.labels", "metadata.annotations")

func constantMatcher(patterns ...string) fieldpath.Matcher {
	m, _ := fieldpath.NewMatcher(patterns) // they are well-formed
	return m
}

// Check returns the breaches among a step's edits.
func (p *Policy) Check(edits []Edit) []Breach {
	edits = withoutDisguises(edits)
	breaches, risky := make([][]Breach, len(edits)), make([]bool, len(edits))
	parallel.For(len(edits), func(i int) { breaches[i], risky[i] = p.checkLists(edits[i]) })
	var suspects []Edit
	for i, e := range edits {
		if risky[i] {
			suspects = append(suspects, e)
		}
	}
	return append(slices.Concat(breaches...), p.checkRisks(suspects)...)
}

// withoutDisguises turns a change of kind into a drop and a creation. It also counts the new items of a list as created,
// since kubectl would install them.
func withoutDisguises(edits []Edit) []Edit {
	plain := make([]Edit, 0, len(edits))
	for _, e := range edits {
		if e.Before != nil && e.After != nil && !sameKind(e.Before, e.After) {
			plain, e.Before = append(plain, Edit{Before: e.Before}), nil
		}
		plain = append(plain, e)
		if e.After != nil {
			plain = append(plain, withoutDisguises(newItems(e))...)
		}
	}
	return plain
}

func sameKind(a, b *manifest.Object) bool {
	return a.Ref().Kind == b.Ref().Kind && (a.Ref().APIVersion == b.Ref().APIVersion || a.ID().Group == b.ID().Group)
}

func newItems(e Edit) (created []Edit) {
	if !bytes.Contains(e.After.Body(), []byte(`"items":[{`)) {
		return nil
	}
	items := e.After.Body().Field("items")
	if e.Before != nil && object.Equal(items, e.Before.Body().Field("items")) {
		return nil
	}
	for _, item := range items.Elements() {
		if o, err := manifest.Create("", item, e.After.Position(), e.After.Source()); err == nil {
			created = append(created, Edit{After: o})
		}
	}
	return created
}

// checkLists holds an edit against write, create, drop and secrets. It also reports whether the edit could add a risk.
func (p *Policy) checkLists(e Edit) (breaches []Breach, risky bool) {
	switch {
	case e.After == nil:
		if !hasKind(p.Drop, e.Before) || p.sparesSecrets && e.Before.IsSecret() {
			breaches = append(breaches, Breach{Object: e.Before, Deed: "drop this object", Needs: project.Allow{Drop: []string{e.Before.Ref().Kind}}})
		}
		return breaches, false
	case e.Before == nil:
		risky = true
		if !hasKind(p.Create, e.After) {
			breaches = append(breaches, Breach{Object: e.After, Deed: "create this object", Needs: project.Allow{Create: []string{e.After.Ref().Kind}}})
		}
	default:
		write := p.write
		if p.sparesSecrets && e.Before.IsSecret() {
			write = labelsAndAnnotations
		}
		// Most edits are simple and allowed, and one quick pass shows that.
		if object.SimpleEdits(e.Before.Body(), e.After.Body(), func(path []object.Level) bool {
			risky = risky || risk.CanGain(e.After.ID(), path)
			return write.Names(path)
		}) {
			break
		}
		risky = true
		for _, path := range unallowedWrites(write, e.Before.Body(), e.After.Body()) {
			breaches = append(breaches, Breach{Object: e.After, Path: path, Deed: "write this field", Needs: project.Allow{Write: []string{path.AsPattern()}}})
		}
	}
	if !p.Secrets && addsMutation(e) {
		breaches = append(breaches, Breach{
			Object: e.After, Path: fieldpath.Path{"metadata", "annotations", annotation.MutationKey},
			Deed: "have a field filled from a live object, which could be a Secret", Needs: project.Allow{Secrets: true},
		})
	}
	return breaches, risky
}

func hasKind(patterns []string, o *manifest.Object) bool {
	id := o.ID()
	return glob.MatchAny(patterns, id.Kind) || id.Group != "" && glob.MatchAny(patterns, id.Kind+"."+id.Group)
}

func addsMutation(e Edit) bool {
	after, has := e.After.Annotation(annotation.MutationKey)
	if !has || e.Before == nil {
		return has
	}
	before, _ := e.Before.Annotation(annotation.MutationKey)
	return before != after
}

func (p *Policy) checkRisks(edits []Edit) (breaches []Breach) {
	sides := make([]risk.Edit, len(edits))
	for i, e := range edits {
		sides[i] = risk.Edit{Is: e.After.Ref(), After: e.After.Body()}
		if e.Before != nil {
			sides[i].Was, sides[i].Before = e.Before.Ref(), e.Before.Body()
		}
	}
	for i, gains := range risk.Gains(sides) {
		for _, gain := range gains {
			if !p.grants(gain.Category, edits[i]) {
				breaches = append(breaches, Breach{
					Object: edits[i].After, Deed: "add a " + gain.Category + ": the object " + gain.Message, Needs: project.Allow{Risks: []string{gain.Category}},
				})
			}
		}
	}
	return breaches
}

// grants reports whether the policy consents to a risk. Whoever names a kind such as RoleBinding under create, with no
// wildcard, consents to what that kind is for. Naming Deployment says nothing about privileges.
func (p *Policy) grants(category string, e Edit) bool {
	id := e.After.ID()
	named := slices.Contains(p.Create, id.Kind) || slices.Contains(p.Create, id.Kind+"."+id.Group)
	return slices.Contains(p.Risks, category) || named && e.Before == nil && category != "privilege"
}
