package planner

import (
	"context"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// decideImmutable handles a change that the server refuses to make in place.
func (p *planner) decideImmutable(ctx context.Context, it *item, d desire, refusal error) error {
	it.Action = plan.Replace
	p.describeReplacement(ctx, it, d)
	culprits := immutableChanges(it.Step, refusal)
	change := phrase.Some(culprits) + " is immutable"
	path, problem := ssa.PathIn(d.body, culprits[0]), change
	if len(culprits) == 1 && path.String() == culprits[0] {
		problem = "this field is immutable"
	}
	return p.replaceIfAllowed(ctx, it, d, path, change, problem)
}

// decideUnchangeable handles a change that the server would accept and not make.
func (p *planner) decideUnchangeable(ctx context.Context, it *item, d desire, fields []string) error {
	it.Action = plan.Replace
	p.describeReplacement(ctx, it, d)
	change := "an update would leave " + phrase.Some(fields) + " as it is"
	return p.replaceIfAllowed(ctx, it, d, ssa.PathIn(d.body, fields[0]), change, change+", unlike in a new object")
}

// replaceIfAllowed gives change as the reason for the replacement, or else reports problem at path.
func (p *planner) replaceIfAllowed(ctx context.Context, it *item, d desire, path fieldpath.Path, change, problem string) error {
	switch {
	case it.kept():
		it.fail("immutable-field", path, "%s, and kx/keep forbids replacing the object; undo the change", problem)
	case p.MayReplace(it.Step):
		return p.checkReplace(ctx, it, d, change)
	default:
		it.fail("immutable-field", path, "%s; to delete the object and create it again, annotate it with "+
			"kx/replace: on-immutable or pass --replace-immutable", problem)
	}
	it.Action = ""
	return nil
}

var (
	listIndex = regexp.MustCompile(`\[\d+\]`)
	fieldName = regexp.MustCompile(`[\w.\[\]*]+`)
)

// immutableChanges names the changed fields at fault. The server often names only a parent, such as spec, and lists the
// fields below it that may change.
func immutableChanges(step *plan.Step, refusal error) (culprits []string) {
	for _, cause := range kube.ImmutableFields(refusal) {
		exceptions := fieldName.FindAllString(cause.Message, -1)
		before := len(culprits)
		for _, change := range step.Diff {
			path := listIndex.ReplaceAllString(change.Path, "[*]")
			excepted := slices.ContainsFunc(exceptions, func(name string) bool {
				return name != cause.Field && (fieldpath.Within(path, name) || fieldpath.Within(path, cause.Field+"."+name))
			})
			if fieldpath.Within(change.Path, cause.Field) && !excepted {
				culprits = append(culprits, change.Path)
			}
		}
		if len(culprits) == before {
			culprits = append(culprits, cause.Field)
		}
	}
	return culprits
}

func (p *planner) decideReplace(ctx context.Context, it *item, d desire, why string) error {
	it.Action = plan.Replace
	p.describeReplacement(ctx, it, d)
	return p.checkReplace(ctx, it, d, why)
}

// describeReplacement has the server fill in its defaults, by a dry run under a name that is free, so that they do not
// show as removed. A Service's addresses would be taken.
func (p *planner) describeReplacement(ctx context.Context, it *item, d desire) {
	after := fieldpath.Clone(d.body)
	if _, hangs := p.slowWebhooks.Load(it.Target().Collection()); !hangs && (it.Group != "" || it.Ref.Kind != "Service") {
		if twin := ssa.Twin(ctx, p.Server, it.Target(), d.encoded, it.Live); twin != nil {
			after = ssa.OwnedValues(twin, nil)
			for _, path := range []fieldpath.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
				if value, present := fieldpath.Get(d.body, path); present {
					fieldpath.Put(after, path, value)
				}
			}
		}
	}
	p.describeLocally(it, d, after)
}

func (p *planner) checkReplace(ctx context.Context, it *item, d desire, why string) error {
	it.Entry.UID, it.Entry.Preexisting = "", false
	if it.Reason != why {
		it.because("%s", why)
	}
	if refusal := ssa.CheckReplacement(ctx, p.Server, it.Target(), d.encoded, it.Live); refusal != nil {
		return p.refused(ctx, it, d, refusal)
	}
	p.accepted(ctx, it, d)
	return nil
}
