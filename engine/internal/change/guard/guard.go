// Package guard decides whether kx may delete an object. Every deletion asks it: a prune, a replacement, a delete, a
// rollback and a hook's policy, when the plan is made and again just before the request. rules.go has the table.
package guard

import (
	"context"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
)

// Cause says why kx would delete an object.
type Cause int

// The causes.
const (
	// Removal is that of a member which leaves the installation.
	Removal Cause = 1 << iota
	// Replacement deletes an object in order to create it again.
	Replacement
	// HookPolicy follows a hook's hook-succeeded or hook-failed.
	HookPolicy
	// Superseded is that of a StatefulSet's pod which holds up a rollout.
	Superseded
	// Comparison is a removal as far as two sets of manifests show it, with no cluster.
	Comparison
)

// Outcome is what becomes of an object that leaves an installation. For the other causes, any outcome but Delete means
// that the object must not be deleted.
type Outcome int

// The outcomes.
const (
	Delete Outcome = iota
	// Forget drops the object from the inventory and does not touch it.
	Forget
	// Release takes kx's label and field ownership off the object, and leaves it in the cluster.
	Release
	// Postpone leaves it a member until a later run.
	Postpone
	// Keep leaves it in the cluster, and lists it in the inventory as kept data.
	Keep
	// Refuse stops the run before any write.
	Refuse
)

// Request is a deletion that kx has in mind.
type Request struct {
	*plan.Step
	Cause Cause
	// Live is the object as it is now, and Successor the body that replaces it, if any.
	Live, Successor object.JSON
	// Planned is true for the second look, when the step says what the user has agreed to.
	Planned bool
}

// Verdict is the table's answer.
type Verdict struct {
	Outcome Outcome
	// Rule and Reason say what objected, and Override names the option that deletes the object all the same, if any.
	Rule, Reason, Override string
	// Fallout is set where Judge allows the deletion.
	Fallout
}

// Guard answers for one plan. It lists each collection at most once, and is safe for concurrent use.
type Guard struct {
	plan   *plan.Plan
	client kube.Reader
	api    *kube.API
	// steps has the plan's own objects, by UID.
	steps map[string]*plan.Step
	// deleted has the identities of those that the plan removes.
	deleted map[object.ID]bool

	lists      *parallel.Memo[kube.Target, listing]
	wholeLists *parallel.Memo[object.ID, []object.JSON]
	families   *parallel.Memo[string, *family]
	users      *parallel.Memo[string, []*plan.Step]
}

// New returns the guard of a plan. Screen needs neither client nor api.
func New(p *plan.Plan, client kube.Reader, api *kube.API) *Guard {
	unread := Guard{client: client, api: api, lists: &parallel.Memo[kube.Target, listing]{}, wholeLists: &parallel.Memo[object.ID, []object.JSON]{}}
	return unread.For(p)
}

// For returns the guard of a plan whose steps have changed. It keeps what this one has listed.
func (g Guard) For(p *plan.Plan) *Guard {
	g.plan, g.steps, g.deleted = p, map[string]*plan.Step{}, map[object.ID]bool{}
	g.families, g.users = &parallel.Memo[string, *family]{}, &parallel.Memo[string, []*plan.Step]{}
	for _, step := range p.Steps {
		if step.Role != plan.RoleExternal && step.Live != nil && !step.Repeat {
			g.steps[step.Live.UID()] = step
			g.deleted[step.ID()] = g.deleted[step.ID()] || step.Action == plan.Delete
		}
	}
	return &g
}

// Afresh returns a guard that lists a container's contents anew.
func (g Guard) Afresh() *Guard {
	g.lists = &parallel.Memo[kube.Target, listing]{}
	return &g
}

// Screen applies the rules that need no request. If it says Delete, Judge may still object.
func (g *Guard) Screen(request Request) Verdict {
	return (&subject{Guard: g, Request: request, fallout: func() Fallout { return Fallout{} }}).verdict()
}

// Judge applies all the rules, and looks at what the deletion would take along.
func (g *Guard) Judge(ctx context.Context, request Request) (Verdict, error) {
	s := &subject{Guard: g, Request: request, ctx: ctx}
	s.fallout = sync.OnceValue(s.inspect)
	return s.verdict(), ctx.Err()
}

// subject is what a rule looks at.
type subject struct {
	*Guard
	Request
	// ctx is nil while screening.
	ctx     context.Context
	fallout func() Fallout
}

func (s *subject) screening() bool { return s.ctx == nil }

func (s *subject) verdict() Verdict {
	for _, r := range rules {
		if r.causes&s.Cause == 0 {
			continue
		}
		if reason := r.objects(s); reason != "" {
			return Verdict{Outcome: r.outcome, Rule: r.name, Reason: reason, Override: r.override}
		}
	}
	return Verdict{Outcome: Delete, Fallout: s.fallout()}
}

// contains reports whether the subject is the Namespace or CRD of an object.
func (s *subject) contains(id object.ID) bool {
	if s.IsNamespace() {
		return id.Namespace == s.Ref.Name
	}
	_, group, _ := strings.Cut(s.Ref.Name, ".")
	return s.IsDefinition() && id.Group == group && id.Kind == s.Live.Query("spec.names.kind").Str
}

// isDoomed reports whether the plan itself deletes an object, for good or to replace it.
func (g *Guard) isDoomed(uid string) bool {
	step := g.steps[uid]
	return step != nil && (step.Action == plan.Delete || step.Action == plan.Replace)
}

// isMarkedKeep reports whether an object's annotations, or those of its manifest, forbid deleting it.
func (g *Guard) isMarkedKeep(o *found) bool {
	step := g.steps[o.uid]
	return !g.isDoomed(o.uid) && (o.markedKeep && !o.isDerived() || step != nil && step.Options.Keep)
}
