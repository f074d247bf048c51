package planner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// validator has an object checked, by the server where that can judge it and else by kx's own rules.
type validator struct{ describer }

// slowWebhook is how long a failed call to a webhook may take before the plan stops calling it for like objects.
const slowWebhook = 2 * time.Second

func (v validator) dryRun(ctx context.Context, body object.JSON, force bool) (object.JSON, error) {
	collection := v.Target().Collection()
	if err, hangs := v.slowWebhooks.Load(collection); hangs {
		return nil, err.(error)
	}
	start := time.Now()
	reply, err := v.Server.Apply(ctx, v.Target(), body, kube.WriteOptions{DryRun: true, Force: force})
	if refusal.Is(err, refusal.WebhookDown) && time.Since(start) > slowWebhook {
		v.slowWebhooks.Store(collection, err)
	}
	v.passOn(reply.Warnings)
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
func (v validator) accepted(ctx context.Context) {
	v.Checked = plan.CheckedServer
	if v.definitionChanges() {
		v.checkLocally(ctx)
	}
	switch {
	case len(v.wanted.unknown) > 0:
		// The server saw placeholders, so only the shape is checked.
		v.Checked = plan.CheckedSchema
	case len(v.wanted.encoded) > storageLimit:
		// A dry run stops short of storage.
		v.checkLocally(ctx)
	}
}

// definitionChanges reports whether this run writes the object's CRD before the object.
func (v validator) definitionChanges() bool {
	definition := v.node.Definition
	return definition != nil && v.node.Awaits(definition) && v.items[definition.Index].changing
}

// storageLimit is the size from which an object may be too large for etcd.
const storageLimit = 1 << 20

// refused sorts a failed dry run: a verdict on the object, a cluster that cannot judge it yet, or a broken request.
func (v validator) refused(ctx context.Context, rejection error) error {
	var conflicts ssa.ConflictError
	var obstacles *ssa.ObstacleError
	switch cause := refusal.CauseOf(rejection); {
	case errors.As(rejection, &conflicts):
		v.fail("field-conflict", ssa.PathIn(v.wanted.body, conflicts[0].Field), "%v", rejection)
		return nil
	case errors.As(rejection, &obstacles):
		v.fail("field-conflict", ssa.PathIn(v.wanted.body, obstacles.Fields[0].Field), "%v", rejection)
		return nil
	case cause == refusal.None:
		return fmt.Errorf("checking %s: %w", v.Ref, rejection)
	case cause == refusal.NamespaceMissing:
		v.missingNamespace()
	case cause == refusal.WebhookDown:
		v.because("no dry run: %v", rejection)
		v.refusal = rejection
	case cause.Is(refusal.NoDryRun, refusal.NamespaceTerminating, refusal.DefinitionTerminating):
		v.because("no dry run: %v", rejection)
	case cause == refusal.DroppedVersion && v.Live != nil:
		version, _ := refusal.Version(rejection)
		v.because("no dry run: its field managers name %s, which its CRD has dropped, and are rewritten first", version)
	case refusal.OnlyAbout(rejection, v.wanted.unknown):
		v.because("no dry run: a value is not known yet")
	default:
		if prerequisite := v.missingPrerequisite(rejection); prerequisite != nil {
			v.because("no dry run before %s is applied", prerequisite.Ref)
		} else if v.awaitSchema(rejection) {
			if v.AwaitsSchema == plan.SchemaFromOperator {
				v.Checked = plan.CheckedNone
				return nil
			}
		} else {
			v.refusal = rejection
			return nil
		}
	}
	v.Checked = v.checkLocally(ctx)
	return nil
}

// missingPrerequisite returns the object, written earlier in this run, for lack of which, or by whose present
// limits, the server refused.
func (v validator) missingPrerequisite(rejection error) *item {
	cause := refusal.CauseOf(rejection)
	limit, _ := cause.LimitedBy()
	for _, node := range v.node.Needs() {
		earlier := v.items[node.Index]
		if earlier.Role != plan.RoleObject || !earlier.changing {
			continue
		}
		// A new LimitRange's defaults may be what a quota asks for.
		limitsIt := earlier.Group == "" && (earlier.Ref.Kind == limit && earlier.Live != nil ||
			earlier.Ref.Kind == "LimitRange" && cause == refusal.QuotaNeedsAmounts)
		lacksIt := earlier.Live == nil && !earlier.IsContainer() && refusal.Lacks(rejection, earlier.Ref.Name)
		// Who may bind a role depends on the rules that it will have.
		bindsIt := graph.ClassOf(v.node.ID) == graph.ClassAccess && graph.ClassOf(earlier.node.ID) == graph.ClassAccess &&
			(apierrors.IsNotFound(rejection) || cause == refusal.Escalation)
		if lacksIt || bindsIt || limitsIt {
			return earlier
		}
	}
	return nil
}

// awaitSchema defers a custom resource that the live CRD refuses, where this run upgrades that CRD.
func (v validator) awaitSchema(rejection error) bool {
	if kinds.BuiltinGroup(v.Group) || refusal.Is(rejection, refusal.Denied) {
		return false
	}
	if definition := v.node.Definition; definition != nil {
		if v.definitionChanges() && (refusal.Is(rejection, refusal.SchemaMismatch, refusal.UnknownField, refusal.Invalid) || apierrors.IsNotFound(rejection)) {
			v.AwaitsSchema = plan.SchemaFromInput
			v.because("waits for the new schema in %s", definition)
		}
	} else if refusal.Is(rejection, refusal.UnknownField) {
		if operator := v.changingProvider(); operator != nil {
			v.AwaitsSchema = plan.SchemaFromOperator
			v.because("waits for a schema that %s may install: %v", operator, rejection)
			v.warn("inferred-provider", "the live CRD refuses it (%v); kx expects a newer CRD from %s", rejection, operator)
		}
	}
	if v.AwaitsSchema != "" {
		v.Action = plan.Deferred
		v.late()
	}
	return v.AwaitsSchema != ""
}

// changingProvider returns something that this run changes and that may bring a newer CRD for the object.
func (v validator) changingProvider() *graph.Node {
	for _, provider := range v.node.Providers {
		// A provider has no edge to a kind that is served, so its decision may still be pending.
		operator := v.items[provider.Node.Index]
		if operator.node.Index < v.node.Index {
			<-operator.decided
			if operator.changing {
				return provider.Node
			}
		}
	}
	for _, edge := range v.node.After {
		if edge.Declared && edge.Ready && mayInstall(edge.To) && v.items[edge.To.Index].upgrading {
			return edge.To
		}
	}
	return nil
}

// rejected turns the server's verdict into findings, each at its field.
func (v validator) rejected(rejection error) {
	if refusal.CauseOf(rejection).AboutSchema() {
		// kx's own check knows the line and the nearest name.
		_, findings := v.checker.Check(v.node.Object, v.wanted.body)
		for _, finding := range findings {
			isMistake := finding.Severity == manifest.Error || finding.Severity == lint.Doubt
			if isMistake && refusal.NamesKey(rejection, finding.Path) {
				finding.Severity = manifest.Error
				v.findings = append(v.findings, finding)
			}
		}
		if v.failed() {
			return
		}
	}
	if refusal.Is(rejection, refusal.Invalid) {
		for _, field := range refusal.Fields(rejection) {
			path := ssa.PathIn(v.wanted.body, field.Path)
			message := strings.TrimPrefix(field.Path+": "+field.Message, path.String()+": ")
			v.fail("rejected", path, "the server rejects it: %s", refusal.Abridge(message))
		}
	}
	if !v.failed() {
		var path fieldpath.Path
		if fields := refusal.SchemaFields(rejection); len(fields) > 0 {
			path = ssa.PathIn(v.wanted.body, fields[0])
		}
		v.fail("rejected", path, "the server rejects it: %v", rejection)
	}
}
