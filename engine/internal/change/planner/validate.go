package planner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// slowWebhook is how long a failed call to a webhook may take before the plan stops calling it for like objects.
const slowWebhook = 2 * time.Second

func (p *planner) dryRun(ctx context.Context, it *item, body object.JSON, force bool) (object.JSON, error) {
	collection := it.Target().Collection()
	if err, hangs := p.slowWebhooks.Load(collection); hangs {
		return nil, err.(error)
	}
	start := time.Now()
	reply, err := p.Server.Apply(ctx, it.Target(), body, kube.WriteOptions{DryRun: true, Force: force})
	if kube.IsWebhookDown(err) && time.Since(start) > slowWebhook {
		p.slowWebhooks.Store(collection, err)
	}
	it.passOn(reply.Warnings)
	return reply.Object, err
}

// passOn reports the server's warnings. Those about a CRD's schema are for its author, and come by the dozen.
func (it *item) passOn(warnings []string) {
	for _, warning := range warnings {
		if !it.IsDefinition() {
			it.warn("server-warning", "%s", warning)
		}
	}
}

// accepted records that a dry run passed, and checks what that run could not see.
func (p *planner) accepted(ctx context.Context, it *item, d desire) {
	it.Checked = plan.CheckedServer
	if p.definitionChanges(it) {
		p.checkLocally(ctx, it, d)
	}
	switch {
	case len(d.unknown) > 0:
		// The server saw placeholders, so only the shape is checked.
		it.Checked = plan.CheckedSchema
	case len(d.encoded) > storageLimit:
		// A dry run stops short of storage.
		p.checkLocally(ctx, it, d)
	}
}

// definitionChanges reports whether this run writes the object's CRD before the object.
func (p *planner) definitionChanges(it *item) bool {
	definition := it.node.Definition
	return definition != nil && it.node.Awaits(definition) && p.items[definition.Index].changing
}

// storageLimit is the size from which an object may be too large for etcd.
const storageLimit = 1 << 20

// refused sorts a failed dry run: a verdict on the object, a cluster that cannot judge it yet, or a broken request.
func (p *planner) refused(ctx context.Context, it *item, d desire, refusal error) error {
	var conflicts ssa.ConflictError
	var obstacles *ssa.ObstacleError
	var status apierrors.APIStatus
	switch {
	case errors.As(refusal, &conflicts):
		it.fail("field-conflict", ssa.PathIn(d.body, conflicts[0].Field), "%v", refusal)
		return nil
	case errors.As(refusal, &obstacles):
		it.fail("field-conflict", ssa.PathIn(d.body, obstacles.Fields[0].Field), "%v", refusal)
		return nil
	case !errors.As(refusal, &status):
		return fmt.Errorf("checking %s: %w", it.Ref, refusal)
	case kube.IsNamespaceMissing(refusal):
		p.missingNamespace(it)
	case kube.IsWebhookDown(refusal):
		it.because("no dry run: %v", refusal)
		it.refusal, it.wanted = refusal, d
	case kube.IsDryRunRefused(refusal) || kube.IsNamespaceTerminating(refusal) ||
		kube.IsDefinitionTerminating(refusal):
		it.because("no dry run: %v", refusal)
	case kube.DroppedVersion(refusal) != "" && it.Live != nil:
		it.because("no dry run: its field managers name %s, which its CRD has dropped, and are rewritten first", kube.DroppedVersion(refusal))
	case blames(refusal, d.unknown):
		it.because("no dry run: a value is not known yet")
	default:
		if prerequisite := p.missingPrerequisite(it, refusal); prerequisite != nil {
			it.because("no dry run before %s is applied", prerequisite.Ref)
		} else if p.awaitSchema(it, refusal) {
			if it.AwaitsSchema == plan.SchemaFromOperator {
				it.Checked = plan.CheckedNone
				return nil
			}
		} else {
			it.refusal, it.wanted = refusal, d
			return nil
		}
	}
	it.Checked = p.checkLocally(ctx, it, d)
	return nil
}

// blames reports whether the server's refusal is only about the given fields.
func blames(refusal error, paths []fieldpath.Path) bool {
	about := func(text string) bool {
		return slices.ContainsFunc(paths, func(path fieldpath.Path) bool {
			key := ""
			for _, step := range path {
				if name, isKey := step.(string); isKey {
					key = name
				}
			}
			return strings.Contains(text, key) || len(path) > 1 && path[1] == "template" && strings.HasPrefix(text, "spec.template")
		})
	}
	causes := kube.Causes(refusal)
	for _, cause := range causes {
		if !about(cause.Field) {
			return false
		}
	}
	return len(causes) > 0 || about(refusal.Error()) || len(paths) > 0 && strings.Contains(refusal.Error(), "illegal base64")
}

// missingPrerequisite returns the object, written earlier in this run, for lack of which, or by whose present
// limits, the server refused.
func (p *planner) missingPrerequisite(it *item, refusal error) *item {
	message, limit := refusal.Error(), kube.LimitedBy(refusal)
	for _, node := range it.node.Needs() {
		earlier := p.items[node.Index]
		if earlier.Role != plan.RoleObject || !earlier.changing {
			continue
		}
		// A new LimitRange's defaults may be what a quota asks for.
		limitsIt := earlier.Group == "" && (earlier.Ref.Kind == limit && earlier.Live != nil ||
			earlier.Ref.Kind == "LimitRange" && strings.Contains(message, "failed quota: "))
		lacksIt := earlier.Live == nil && !earlier.IsContainer() && strings.Contains(message, earlier.Ref.Name) && kube.SaysMissing(refusal)
		// Who may bind a role depends on the rules that it will have.
		bindsIt := graph.ClassOf(it.node.ID) == graph.ClassAccess && graph.ClassOf(earlier.node.ID) == graph.ClassAccess &&
			(apierrors.IsNotFound(refusal) || strings.Contains(message, "attempting to grant RBAC permissions"))
		if lacksIt || bindsIt || limitsIt {
			return earlier
		}
	}
	return nil
}

// awaitSchema defers a custom resource that the live CRD refuses, where this run upgrades that CRD.
func (p *planner) awaitSchema(it *item, refusal error) bool {
	if kinds.BuiltinGroup(it.Group) || kube.IsDenied(refusal) {
		return false
	}
	if definition := it.node.Definition; definition != nil {
		if p.definitionChanges(it) && (kube.IsSchemaError(refusal) || kube.IsUnknownField(refusal) || apierrors.IsInvalid(refusal) || apierrors.IsNotFound(refusal)) {
			it.AwaitsSchema = plan.SchemaFromInput
			it.because("waits for the new schema in %s", definition)
		}
	} else if kube.IsUnknownField(refusal) {
		if operator := p.changingProvider(it); operator != nil {
			it.AwaitsSchema = plan.SchemaFromOperator
			it.because("waits for a schema that %s may install: %v", operator, refusal)
			it.warn("inferred-provider", "the live CRD refuses it (%v); kx expects a newer CRD from %s", refusal, operator)
		}
	}
	if it.AwaitsSchema != "" {
		it.Action = plan.Deferred
		it.late()
	}
	return it.AwaitsSchema != ""
}

// changingProvider returns something that this run changes and that may bring a newer CRD for the object.
func (p *planner) changingProvider(it *item) *graph.Node {
	for _, provider := range it.node.Providers {
		// A provider has no edge to a kind that is served, so its decision may still be pending.
		operator := p.items[provider.Node.Index]
		if operator.node.Index < it.node.Index {
			if <-operator.decided; operator.changing {
				return provider.Node
			}
		}
	}
	for _, edge := range it.node.After {
		if edge.Declared && edge.Ready && mayInstall(edge.To) && p.items[edge.To.Index].upgrading {
			return edge.To
		}
	}
	return nil
}

// rejected turns the server's verdict into findings, each at its field.
func (p *planner) rejected(it *item, d desire, refusal error) {
	if kube.IsSchemaError(refusal) {
		// kx's own check knows the line and the nearest name.
		_, findings := p.checker.Check(it.node.Object, d.body)
		for _, finding := range findings {
			isMistake := finding.Severity == manifest.Error || finding.Severity == lint.Doubt
			if isMistake && strings.Contains(refusal.Error(), "."+lastKey(finding.Path)+":") {
				finding.Severity = manifest.Error
				it.findings = append(it.findings, finding)
			}
		}
		if it.failed() {
			return
		}
	}
	if apierrors.IsInvalid(refusal) && !kube.IsDenied(refusal) {
		for _, cause := range kube.Causes(refusal) {
			path := ssa.PathIn(d.body, cause.Field)
			message := strings.TrimPrefix(cause.Field+": "+cause.Message, path.String()+": ")
			it.fail("rejected", path, "the server rejects it: %s", kube.Abridge(message))
		}
	}
	if !it.failed() {
		field := append(schemaErrorField.FindStringSubmatch(refusal.Error()), "", "", "")
		it.fail("rejected", ssa.PathIn(d.body, field[1]+field[2]), "the server rejects it: %v", refusal)
	}
}

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

var schemaErrorField = regexp.MustCompile(`\s\.(\S+): |unknown field "([^"]+)"`)
