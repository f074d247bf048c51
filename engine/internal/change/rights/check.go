package rights

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/phrase"
)

// MissingError lists all the rights that a plan needs and the user lacks.
type MissingError struct {
	// Rights are for the run's own requests.
	Rights []Right
	// Ungrantable are rights that the plan's roles and bindings give, and that the user would have to hold.
	Ungrantable []Right
}

func (e *MissingError) Error() string {
	lines := []string{"the run is forbidden, so nothing was written; the user lacks these rights:"}
	lines = append(lines, describe(e.Rights, "")...)
	lines = append(lines, describe(e.Ungrantable, ", to write the roles and bindings that grant it")...)
	return strings.Join(append(lines, "kx plan -o rbac prints roles with all that the plan needs"), "\n")
}

func describe(rights []Right, purpose string) (lines []string) {
	byNamespace := rulesOf(rights)
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		where := "in namespace " + namespace
		if namespace == "" {
			where = "in the whole cluster"
		}
		for _, r := range byNamespace[namespace] {
			what := strings.TrimSuffix(strings.Join(slices.Concat(r.URLs, r.Resources, r.Groups), "."), ".")
			if len(r.Names) > 0 {
				what += " (" + phrase.Some(r.Names) + ")"
			}
			lines = append(lines, fmt.Sprintf("%s %s %s%s", strings.Join(r.Verbs, ", "), what, where, purpose))
		}
	}
	return lines
}

// Check asks the server whether the user may apply the plan, and returns a *MissingError if not. It sends one request for an
// administrator, and none for a plan that writes nothing. A right of which the server will not say is left for the write
// itself to settle.
func Check(ctx context.Context, client kube.Objects, p *plan.Plan) error {
	if !p.Writes() {
		return nil
	}
	server := &reviewer{client: client}
	if !server.denies(ctx, Right{Group: "*", Resource: "*", Verb: "*"}) {
		return nil
	}
	needed := toRecord(p)
	for _, step := range p.Steps {
		// The plural of a kind that no CRD defines yet is only a guess, which could refuse a run that would work.
		if step.Resource != nil {
			needed = append(needed, toWrite(p, step)...)
		}
	}
	grants := grantsOf(p)
	missing := &MissingError{
		Rights:      gather(client, distinct(needed), func(right Right) []Right { return server.lacking(ctx, right) }),
		Ungrantable: gather(client, grants, func(g grant) []Right { return server.ungrantable(ctx, g) }),
	}
	if len(missing.Rights) > 0 {
		missing.Rights = withoutSelfGranted(missing.Rights, grants, server.user(ctx))
	}
	if len(missing.Rights)+len(missing.Ungrantable) == 0 {
		return nil
	}
	return missing
}

func gather[T any](client kube.Reader, questions []T, ask func(T) []Right) []Right {
	answers := make([][]Right, len(questions))
	var requests errgroup.Group
	requests.SetLimit(client.Concurrency())
	for i, question := range questions {
		requests.Go(func() error {
			answers[i] = ask(question)
			return nil
		})
	}
	_ = requests.Wait() // no question fails
	return withoutImplied(slices.Concat(answers...))
}

// lacking returns the right if the user lacks it. It asks about all names first, since one such answer serves many objects.
func (r *reviewer) lacking(ctx context.Context, right Right) []Right {
	unnamed := right
	unnamed.Name = ""
	if r.denies(ctx, unnamed) && r.denies(ctx, right) {
		return []Right{right}
	}
	return nil
}

// ungrantable returns what the user lacks to write a role or binding.
func (r *reviewer) ungrantable(ctx context.Context, g grant) []Right {
	if r.lacking(ctx, g.special) == nil {
		return nil
	}
	if !g.known && g.special.Verb == "escalate" {
		return []Right{g.special} // an aggregated role can come to hold anything
	}
	if !g.known {
		live, _ := r.client.Get(ctx, g.role) // a role that cannot be read is left for the write to settle
		g.rules = decodeAccess(live).Rules
	}
	held, answered := r.rules(ctx, g.step.Ref.Namespace)
	covers, uncovered := validation.Covers(held, g.rules)
	switch {
	case covers || !answered:
		return nil
	case !g.known:
		return []Right{g.special}
	}
	return rightsIn(g.step.Ref.Namespace, uncovered)
}

// withoutSelfGranted drops the rights that one of the plan's own bindings may give the user on the way.
func withoutSelfGranted(missing []Right, grants []grant, user identity) []Right {
	for _, g := range grants {
		if !slices.ContainsFunc(g.subjects, func(subject rbacv1.Subject) bool { return user.is(subject, g.step.Ref.Namespace) }) {
			continue
		}
		missing = slices.DeleteFunc(missing, func(right Right) bool {
			covers, _ := validation.Covers(g.rules, []rbacv1.PolicyRule{right.rule()})
			return (covers || !g.known) && (g.step.Ref.Namespace == "" || g.step.Ref.Namespace == right.Namespace)
		})
	}
	return missing
}
