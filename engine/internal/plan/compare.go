package plan

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
)

// Owner names the other installation or tool that manages a live object, or is empty.
func (p *Plan) Owner(live cluster.Object) string {
	switch set := live.Label(inventory.PartOfLabel); {
	case p.Named() && set == p.Installation.ID():
		return ""
	case set != "" && fields.AppliedByKx(live):
		return "another kx installation (" + set + ")"
	case set != "":
		return "another ApplySet (" + set + ")"
	case fields.AppliedByKx(live) && !p.Named():
		// An earlier run adopted it, and some of the old marks may remain.
		return ""
	}
	for _, mark := range []struct{ owner, value string }{
		{"Flux HelmRelease", live.Label("helm.toolkit.fluxcd.io/name")},
		{"Flux Kustomization", live.Label("kustomize.toolkit.fluxcd.io/name")},
		{"Helm release", live.Annotation("meta.helm.sh/release-name")},
		{"Argo CD application", live.Annotation("argocd.argoproj.io/tracking-id")},
		{"Argo CD application", live.Label("argocd.argoproj.io/instance")},
		{"Argo CD, as manager", live.Field(`metadata.managedFields.#(manager%"argocd-*controller").manager`).Str},
		{"kapp app", live.Label("kapp.k14s.io/app")},
		{"inventory", live.Annotation("config.k8s.io/owning-inventory")},
	} {
		if mark.value != "" {
			name, _, _ := strings.Cut(mark.value, ":")
			return fmt.Sprintf("%s %q", mark.owner, name)
		}
	}
	return ""
}

// ownerOf is Owner, with another installation's name in place of its ID where the user may see that.
func (p *planner) ownerOf(it *item) string {
	owner := p.Owner(it.Live)
	if other := p.others[it.Live.Label(inventory.PartOfLabel)]; owner != "" && other.Name != "" {
		return fmt.Sprintf("the kx installation %q (--name %s -n %s)", other.Name, other.Name, other.Namespace)
	}
	return owner
}

// takeOver notes that the live object is not kx's yet, and reports whether kx may take it.
func (p *planner) takeOver(it *item) bool {
	switch owner := p.ownerOf(it); {
	case owner != "" && !p.Options.Adopt:
		it.fail("foreign-object", nil, "it belongs to %s; pass --adopt to take it over", owner)
		return false
	case owner != "":
		it.because("adopts it from %s", owner)
	case !fields.AppliedByKx(it.Live) && !onlyKxWrote(it.Live) || p.Named() && p.previous[it.ID()].Kind == "" && !p.IsMember(it.Live):
		it.because("takes over the existing object")
	}
	return true
}

// Handover is how a body goes onto a live object.
type Handover struct {
	// Body leaves the released fields as they are.
	Body map[string]any
	// Predecessors are the managers whose fields pass to kx first.
	Predecessors []string
}

// HandoverOf adjusts a body to the live object that it is about to be applied to.
func (p *Plan) HandoverOf(step *Step, body, live cluster.Object) Handover {
	liveMap := live.Map()
	h := Handover{Body: body.Map(), Predecessors: fields.Predecessors(liveMap, p.Options.Adopt && p.Owner(live) != "")}
	fields.Release(h.Body, liveMap, step.Released(), h.Predecessors)
	return h
}

// rereads bounds how often a comparison starts over because the object changed between the read and the dry run.
const rereads = 3

// compare decides between unchanged, update and replace by a dry run.
func (p *planner) compare(ctx context.Context, it *item, d desire) error {
	for attempt := 0; ; attempt++ {
		handover := p.HandoverOf(it.Step, d.encoded, it.Live)
		result, taken, err := p.preview(ctx, it, handover)
		if err != nil {
			return p.refusedUpdate(ctx, it, d, handover, err)
		}
		if result.Version() != it.Live.Version() && attempt < rereads {
			live, err := p.Client.Get(ctx, it.Target())
			if err != nil {
				return fmt.Errorf("reading %s: %w", it.Ref, err)
			}
			if it.Live = live; live == nil || live.Terminating() {
				it.Entry.UID = ""
				return p.decideCreate(ctx, it, d, nil)
			}
			if it.Entry.UID = live.UID(); live.Version() != result.Version() {
				continue
			}
		}
		if len(taken) > 0 {
			it.because("takes %s", describeConflicts(taken))
		}
		return p.conclude(ctx, it, d, handover, result)
	}
}

func (p *planner) conclude(ctx context.Context, it *item, d desire, handover Handover, result cluster.Object) error {
	live, after := it.Live.Map(), result.Map()
	sameOwnership := len(handover.Predecessors) == 0 && reflect.DeepEqual(fields.Ours(live), fields.Ours(after))
	p.describeUpdate(it, d, live, after)
	switch {
	case len(it.Diff) == 0 && sameOwnership:
		it.Action, it.Checked, it.Reason = Unchanged, CheckedServer, ""
		it.Settle(d.encoded, it.Live)
		return nil
	case it.Options.Replace == annotation.ReplaceOnChange && !it.kept() && p.changesContent(it):
		return p.decideReplace(ctx, it, d, "kx/replace is on-change")
	case len(handover.Predecessors) > 0:
		it.because("the fields of %s pass to kx", some(handover.Predecessors))
	case len(it.Diff) == 0:
		it.because("only the ownership of fields changes")
	}
	it.Action = Update
	p.accepted(ctx, it, d)
	return nil
}

// changesContent is false where an object only joins the installation.
func (p *planner) changesContent(it *item) bool {
	return len(it.Diff) > 1 || len(it.Diff) == 1 && it.Diff[0].Path != partOfPath.String()
}

// preview returns what the object becomes by all the writes that apply would send, and the conflicts that they force.
// A dry run sees none of an earlier one's effects, so those are added to its result.
func (p *planner) preview(ctx context.Context, it *item, handover Handover) (cluster.Object, []cluster.Conflict, error) {
	body := cluster.Encode(handover.Body)
	patch, switched := it.UnionPatch(body, it.Live)
	if patch != nil {
		if _, err := p.Client.Merge(ctx, it.Target(), patch, cluster.WriteOptions{DryRun: true}); err != nil {
			return nil, nil, err
		}
		unswitched := body.Map()
		current, _ := fields.Get(it.Live.Map(), switched)
		fields.Put(unswitched, switched, current)
		body = cluster.Encode(unswitched)
	}

	result, err := p.dryRun(ctx, it, body, false)
	conflicts := cluster.Conflicts(err)
	taken := slices.DeleteFunc(slices.Clone(conflicts), func(c cluster.Conflict) bool {
		return slices.Contains(handover.Predecessors, c.Manager)
	})
	replaces := it.Options.Replace == annotation.ReplaceOnChange && !it.kept()
	if len(taken) > 0 && !p.Options.ForceConflicts && !replaces {
		return nil, nil, ConflictError(taken)
	}
	if len(conflicts) > 0 {
		result, err = p.dryRun(ctx, it, body, true)
	}
	if err == nil && len(handover.Predecessors) > 0 {
		result, err = p.inherit(ctx, it, result, handover.Predecessors)
	}
	if err == nil && patch != nil {
		result, err = jsonpatch.MergePatch(result, patch)
	}
	return result, taken, err
}

// inherit removes the fields that only the predecessors own, and has the server fill its defaults back in.
func (p *planner) inherit(ctx context.Context, it *item, result cluster.Object, predecessors []string) (cluster.Object, error) {
	rest := cluster.Encode(fields.Inherit(result.Map(), predecessors))
	reply, err := p.Client.Update(ctx, it.Target(), rest, cluster.WriteOptions{DryRun: true})
	switch {
	case err == nil:
		return reply.Object, nil
	case apierrors.IsInvalid(err) || cluster.IsDenied(err):
		return nil, err
	}
	// Without the right to update, the diff also lists the defaults that will come back.
	return rest, nil
}

// ConflictError lists the fields that other managers own.
type ConflictError []cluster.Conflict

func (e ConflictError) Error() string {
	return fmt.Sprintf("conflict: kx would have to take %s; pass --force-conflicts to do so, or leave the fields to their "+
		"managers with the annotation kx/ignore-fields", describeConflicts(e))
}

func describeConflicts(conflicts []cluster.Conflict) string {
	byManager := map[string][]string{}
	for _, conflict := range conflicts {
		byManager[conflict.Manager] = append(byManager[conflict.Manager], conflict.Field)
	}
	var parts []string
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		parts = append(parts, fmt.Sprintf("%s from manager %q", some(byManager[manager]), manager))
	}
	return strings.Join(parts, ", and ")
}

// refusedUpdate handles a dry run that failed on an existing object.
func (p *planner) refusedUpdate(ctx context.Context, it *item, d desire, handover Handover, refusal error) error {
	if immutable := cluster.ImmutableFields(refusal); len(immutable) > 0 && !blames(refusal, d.unknown) {
		change := some(immutable) + " is immutable"
		switch path := pathIn(d.body, immutable[0]); {
		case it.kept():
			it.fail("immutable-field", path, "%s, and kx/keep forbids replacing the object; undo the change", change)
		case p.MayReplace(it.Step):
			return p.decideReplace(ctx, it, d, change)
		default:
			it.fail("immutable-field", path, "%s; to delete the object and create it again, annotate it with "+
				"kx/replace: on-immutable or pass --replace-immutable", change)
		}
		return nil
	}
	it.Action = Update
	if err := p.refused(ctx, it, d, refusal); err != nil || it.failed() {
		return err
	}
	p.describeLocally(it, desire{body: handover.Body, unknown: d.unknown})
	if it.Action == Update && len(it.Diff) == 0 && len(handover.Predecessors) == 0 {
		it.Action = Unchanged
		it.Settle(d.encoded, it.Live)
	}
	return nil
}

// MayReplace reports whether a change to an immutable field may replace the step's object.
func (p *Plan) MayReplace(step *Step) bool {
	return step.Options.Replace != "" || p.Options.ReplaceImmutable
}

func (p *planner) decideReplace(ctx context.Context, it *item, d desire, why string) error {
	it.Action, it.Entry.UID, it.Entry.Preexisting = Replace, "", false
	if it.Reason != why {
		it.because("%s", why)
	}
	if refusal := CheckReplacement(ctx, p.Client, it.Target(), d.encoded, it.Live); refusal == nil {
		p.accepted(ctx, it, d)
	} else if err := p.refused(ctx, it, d, refusal); err != nil {
		return err
	}
	p.describeLocally(it, d)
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
