package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
)

// These forward to the package refusal.

type Conflict = refusal.Conflict

var (
	Conflicts   = refusal.Conflicts
	SaysMissing = refusal.LacksSomething
	Abridge     = refusal.Abridge
)

func IsSchemaError(err error) bool                   { return refusal.CauseOf(err).AboutSchema() }
func IsUnknownField(err error) bool                  { return refusal.Is(err, refusal.UnknownField) }
func IsTooLarge(err error) bool                      { return refusal.Is(err, refusal.TooLarge) }
func IsDenied(err error) bool                        { return refusal.Is(err, refusal.Denied) }
func IsWebhookDown(err error) bool                   { return refusal.Is(err, refusal.WebhookDown) }
func IsDryRunRefused(err error) bool                 { return refusal.Is(err, refusal.NoDryRun) }
func IsNamespaceTerminating(err error) bool          { return refusal.Is(err, refusal.NamespaceTerminating) }
func IsDefinitionTerminating(err error) bool         { return refusal.Is(err, refusal.DefinitionTerminating) }
func IsNamespaceMissing(err error) bool              { return refusal.Is(err, refusal.NamespaceMissing) }
func DroppedVersion(err error) string                { version, _ := refusal.Version(err); return version }
func LimitedBy(err error) string                     { kind, _ := refusal.CauseOf(err).LimitedBy(); return kind }
func Causes(err error) []metav1.StatusCause          { return asCauses(refusal.Fields(err)) }
func ImmutableFields(err error) []metav1.StatusCause { return asCauses(refusal.ImmutableFields(err)) }

func asCauses(fields []refusal.Field) (causes []metav1.StatusCause) {
	for _, field := range fields {
		causes = append(causes, metav1.StatusCause{Field: field.Path, Message: field.Message})
	}
	return causes
}
