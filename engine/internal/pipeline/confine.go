package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/allow"
)

// maxBreaches is how many of a step's breaches are listed.
const maxBreaches = 10

// confinement is what holds a step. It is empty for a step that may do anything.
type confinement struct {
	policies []*allow.Policy
	// stated is the allow that someone wrote, if any, and by says who, as in "its allow".
	stated *project.Allow
	by     string
}

func (s *step) fetched() bool { return fetch.Remote(s.Use) || s.FetchedWith != "" }

// confinement gives the user's allow the last word. Without one, what a fetched step declares can only narrow the
// default.
func (s *step) confinement() (c confinement, _ error) {
	declared := s.Declared
	if s.declaration != nil {
		d, err := s.declaration()
		if err == nil {
			err = d.CheckSettings(s.settings())
		}
		if err != nil {
			return c, err
		}
		if declared == nil {
			declared = d.Allow
		}
	}
	switch {
	case s.Allow != nil:
		c.stated, c.by = s.Allow, "its allow"
	case s.fetched():
		c.policies, c.stated, c.by = []*allow.Policy{allow.ForFetched}, declared, "a fetched step with no allow"
		if declared != nil && (declared.Secrets || len(declared.Risks) > 0) {
			return c, fmt.Errorf("it declares that it needs more than a fetched step gets; if you trust it, give %s: %s", s.Grantee(), allow.Line(*declared))
		}
	default:
		c.stated, c.by = declared, "its declaration"
	}
	if c.stated == nil {
		return c, nil
	}
	policy, err := allow.New(*c.stated)
	c.policies = append(c.policies, policy)
	return c, err
}

// perform runs a step within its confinement. It returns the step's edits, or else the findings that refuse them.
func (r *run) perform(ctx context.Context, b *batch) (edits []edit, refusals manifest.Findings, _ error) {
	c, err := b.step.confinement()
	if err != nil {
		return nil, nil, err
	}
	var breaches []allow.Breach
	if slices.ContainsFunc(c.policies, func(p *allow.Policy) bool { return !p.Secrets }) {
		breaches, err = r.performWithoutSecrets(ctx, b)
	} else {
		err = b.step.action(ctx, b)
	}
	edits = b.edits()
	if err != nil || len(c.policies) == 0 {
		return edits, nil, err
	}
	judged := editsToJudge(edits)
	if b.step.check { // its changes are ignored anyway
		judged = nil
	}
	for _, policy := range c.policies {
		breaches = append(breaches, policy.Check(judged)...)
	}
	return edits, c.refusals(b.step, breaches, judged), nil
}

func editsToJudge(edits []edit) []allow.Edit {
	judged := make([]allow.Edit, len(edits))
	for i, e := range edits {
		judged[i] = allow.Edit{Before: e.before, After: e.after}
	}
	return judged
}

// refusals words the breaches. The last finding has the whole line that would allow them all.
func (c confinement) refusals(s *step, breaches []allow.Breach, edits []allow.Edit) (findings manifest.Findings) {
	if len(breaches) == 0 {
		return nil
	}
	for _, breach := range breaches[:min(len(breaches), maxBreaches)] {
		finding := breach.Object.Errorf(allow.Rule, breach.Path, "%s may not %s", s.title(), breach.Deed)
		finding.Step = ""
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	more := ""
	if len(breaches) > maxBreaches {
		more = fmt.Sprintf(", in %d more places too", len(breaches)-maxBreaches)
	}
	var base project.Allow
	if c.stated != nil {
		base = *c.stated
	} else {
		base = allow.Least(edits)
		breaches = slices.DeleteFunc(breaches, func(b allow.Breach) bool { return !b.Needs.Secrets })
	}
	return append(findings, s.Locate("allow").Errorf(allow.Rule, "%s went beyond what %s permits%s; if that is meant, give %s: %s",
		s.title(), c.by, more, s.Grantee(), allow.Line(allow.Granting(base, breaches))))
}

// StepNeeds is the least allow under which a step would have passed in this run.
type StepNeeds struct {
	Step  string
	Allow project.Allow
}

// Needs returns the needs of each of the project's steps that changed something, in order.
func (b *Bundle) Needs() (needs []StepNeeds) {
	for _, ran := range b.ran {
		needs = append(needs, StepNeeds{ran.step, allow.Least(editsToJudge(ran.edits))})
	}
	return needs
}

// stepEdits are the edits of one run of a step. Several steps may have one name.
type stepEdits struct {
	step  string
	edits []edit
}
