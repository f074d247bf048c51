package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/internal/fieldpath"
)

// MayReplace reports whether a change to an immutable field may replace the step's object.
func (p *Plan) MayReplace(step *Step) bool {
	return step.Options.Replace != "" || p.Options.ReplaceImmutable
}

// decideImmutable handles a change that the server refuses to make in place.
func (p *planner) decideImmutable(ctx context.Context, it *item, d desire, refusal error) error {
	it.Action = Replace
	p.describeReplacement(ctx, it, d)
	culprits := immutableChanges(it.Step, refusal)
	change := some(culprits) + " is immutable"
	path, problem := pathIn(d.body, culprits[0]), change
	if len(culprits) == 1 && path.String() == culprits[0] {
		problem = "this field is immutable"
	}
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
func immutableChanges(step *Step, refusal error) (culprits []string) {
	for _, cause := range cluster.ImmutableFields(refusal) {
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
	it.Action = Replace
	p.describeReplacement(ctx, it, d)
	return p.checkReplace(ctx, it, d, why)
}

// describeReplacement has the server fill in its defaults, by a dry run under a name that is free, so that they do not
// show as removed. A Service's addresses would be taken.
func (p *planner) describeReplacement(ctx context.Context, it *item, d desire) {
	after := clone(d.body)
	if _, hangs := p.slowWebhooks.Load(it.Target().Collection()); !hangs && (it.Group != "" || it.Ref.Kind != "Service") {
		const suffix = "kxdryrun"
		name, twin := manifest.Path{"metadata", "name"}, clone(d.body)
		target := it.Target()
		target.Name = target.Name[:max(1, len(target.Name)-len(suffix))] + suffix
		fields.Put(twin, name, target.Name)
		if reply, err := p.Client.Apply(ctx, target, cluster.Encode(twin), cluster.WriteOptions{DryRun: true}); err == nil {
			after = fields.OwnedValues(reply.Object, nil)
			for _, path := range []manifest.Path{{"apiVersion"}, {"kind"}, name, {"metadata", "namespace"}} {
				if value, present := fields.Get(d.body, path); present {
					fields.Put(after, path, value)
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
	if refusal := CheckReplacement(ctx, p.Client, it.Target(), d.encoded, it.Live); refusal != nil {
		return p.refused(ctx, it, d, refusal)
	}
	p.accepted(ctx, it, d)
	return nil
}

// CheckReplacement has the server validate a body as a new object while the live one still stands. A create finds the
// name taken only after validation and admission have passed.
func CheckReplacement(ctx context.Context, client *cluster.Client, target cluster.Target, body, live cluster.Object) error {
	// Only an apply checks the keys of lists.
	if _, err := client.Apply(ctx, target, body, cluster.WriteOptions{DryRun: true, Force: true}); cluster.IsSchemaError(err) {
		return err
	}
	_, err := client.Create(ctx, target, withoutHeldAddresses(body, live), cluster.WriteOptions{DryRun: true})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// withoutHeldAddresses drops the address and ports that the live Service holds, and so will free.
func withoutHeldAddresses(body, live cluster.Object) cluster.Object {
	if body.Field("kind").Str != "Service" || body.Field("apiVersion").Str != "v1" {
		return body
	}
	service := body.Map()
	if address := body.Field("spec.clusterIP").Str; address != "None" && address == live.Field("spec.clusterIP").Str {
		fields.Remove(service, manifest.Path{"spec", "clusterIP"}, manifest.Path{"spec", "clusterIPs"})
	}
	for i, port := range body.Field("spec.ports").Array() {
		if live.Field(fmt.Sprintf("spec.ports.#(nodePort==%d)", port.Get("nodePort").Int())).Exists() {
			fields.Remove(service, manifest.Path{"spec", "ports", i, "nodePort"})
		}
	}
	return cluster.Encode(service)
}
