// Package refusal turns an error of the API server into a typed cause. It is the only place that reads the text of such an
// error. Status codes alone mislead: a schema error arrives as 500 and is final, and a race for a quota as 409 and passes.
package refusal

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cause is why the server refused a request.
type Cause string

// The causes. Where the status code says enough, as for a missing object, the cause is Other; use the functions of
// k8s.io/apimachinery/pkg/api/errors for those.
const (
	// None is the cause of a nil error, and of one that is no answer from the server.
	None  Cause = "none"
	Other Cause = "other"

	// Invalid is the verdict of the server's own validation.
	Invalid Cause = "invalid"
	// UnknownField means that the object has a field that the server's schema lacks.
	UnknownField Cause = "unknown field"
	// SchemaMismatch means that server-side apply could not fit the object to its schema for another reason.
	SchemaMismatch Cause = "schema mismatch"
	// TooLarge comes from the server or from its storage.
	TooLarge Cause = "too large"
	// FieldConflict means that another manager owns a field, with another value.
	FieldConflict Cause = "field conflict"
	// DroppedVersion means that the object's managedFields name an API version that its CRD no longer has.
	DroppedVersion Cause = "dropped version"

	// Denied is the verdict of an admission webhook or policy, whatever code that chose.
	Denied Cause = "denied"
	// WebhookDown means that an admission or conversion webhook could not be called.
	WebhookDown Cause = "webhook down"
	// NoDryRun means that a webhook with side effects rules out a dry run.
	NoDryRun Cause = "no dry run"
	// QuotaExceeded means that a ResourceQuota has no room for the object.
	QuotaExceeded Cause = "quota exceeded"
	// QuotaNeedsAmounts means that a ResourceQuota counts a request or limit that the object does not state.
	QuotaNeedsAmounts Cause = "quota needs amounts"
	// OutsideLimitRange is the verdict of a LimitRange.
	OutsideLimitRange Cause = "outside limit range"
	// PodSecurity is the verdict of a namespace's Pod Security level.
	PodSecurity Cause = "pod security"
	// MissingRight means that the user may not make the request.
	MissingRight Cause = "missing right"
	// Escalation means that a role or binding would grant rights that the user lacks.
	Escalation Cause = "escalation"
	// NoResize means that a claim's StorageClass does not let it grow.
	NoResize Cause = "no resize"

	// NamespaceMissing and the next two are about what holds the object.
	NamespaceMissing      Cause = "namespace missing"
	NamespaceTerminating  Cause = "namespace terminating"
	DefinitionTerminating Cause = "definition terminating"

	// Modified means that the object has changed since the version that the request names.
	Modified Cause = "modified"
	// OtherUID means that another object has the name now.
	OtherUID Cause = "other UID"
	// StillEmptying answers the deletion of a namespace that is being deleted already.
	StillEmptying Cause = "still emptying"
	// QuotaBusy means that a quota's usage is not counted yet, or that another request was counted at the same moment.
	QuotaBusy Cause = "quota busy"
	// StorageStarting means that the server has not read the kind's objects yet. With a dead conversion webhook, it never will.
	StorageStarting Cause = "storage starting"
)

// Is reports whether the cause is one of the given ones.
func (c Cause) Is(causes ...Cause) bool { return slices.Contains(causes, c) }

// AboutSchema reports an object that does not fit the server's schema.
func (c Cause) AboutSchema() bool { return c.Is(UnknownField, SchemaMismatch) }

// LimitedBy returns the kind of object that sets the limit, if the cause is a limit.
func (c Cause) LimitedBy() (kind string, limited bool) {
	switch c {
	case QuotaExceeded, QuotaNeedsAmounts:
		return "ResourceQuota", true
	case OutsideLimitRange:
		return "LimitRange", true
	case PodSecurity:
		return "Namespace", true
	}
	return "", false
}

// rules recognise the causes. The first match counts. Verdicts that may quote a user's text come before the rules that look
// for words, since that text can hold any word.
var rules = []struct {
	cause   Cause
	matches func(metav1.Status) bool
}{
	{Denied, func(s metav1.Status) bool {
		return strings.HasPrefix(s.Message, "admission webhook ") && strings.Contains(s.Message, `" denied the request`)
	}},
	{Invalid, func(s metav1.Status) bool {
		return s.Reason == metav1.StatusReasonInvalid && slices.ContainsFunc(causesIn(s), func(c metav1.StatusCause) bool { return c.Type != "" })
	}},
	{FieldConflict, hasCause(metav1.CauseTypeFieldManagerConflict)},
	{Denied, says(anyCode, "denied the request", "denied request")},
	{WebhookDown, says(anyCode, "failed calling webhook", "conversion webhook for")},
	{NoDryRun, says(anyCode, "does not support dry run")},
	{DroppedVersion, func(s metav1.Status) bool { return invalidVersion.MatchString(s.Message) }},
	{UnknownField, says(anyCode, "field not declared in schema", "strict decoding error: unknown field")},
	{SchemaMismatch, says(anyCode, "failed to create typed patch object", "failed to create typed live object",
		"failed to convert new object", "failed to convert live object", "failed to convert merged object",
		"failed to prune fields", "failed to update ManagedFields", "failed to merge config")},
	{TooLarge, func(s metav1.Status) bool { return s.Code == http.StatusRequestEntityTooLarge }},
	{TooLarge, says(anyCode, "request is too large", "trying to send message larger than max")},
	{NamespaceTerminating, hasCause("NamespaceTerminating")},
	{NamespaceMissing, func(s metav1.Status) bool {
		return s.Reason == metav1.StatusReasonNotFound && s.Details != nil && s.Details.Kind == "namespaces"
	}},
	{DefinitionTerminating, says(anyCode, "custom resource definition is terminating")},
	{QuotaExceeded, says(http.StatusForbidden, "exceeded quota: ")},
	{QuotaNeedsAmounts, says(http.StatusForbidden, "failed quota: ")},
	{OutsideLimitRange, says(http.StatusForbidden, " usage per ", " max limit to request ratio per ")},
	{PodSecurity, says(http.StatusForbidden, "violates PodSecurity")},
	{Escalation, says(http.StatusForbidden, "attempting to grant RBAC permissions")},
	{MissingRight, says(http.StatusForbidden, `" cannot `)},
	{NoResize, says(anyCode, "must support resize")},
	{QuotaBusy, says(http.StatusForbidden, "status unknown for quota")},
	{QuotaBusy, says(http.StatusConflict, "Operation cannot be fulfilled on resourcequotas")},
	{Modified, says(http.StatusConflict, "the object has been modified")},
	{OtherUID, says(http.StatusConflict, "UID in precondition", "UID in the precondition")},
	{StillEmptying, says(http.StatusConflict, "The system is ensuring all content is removed")},
	{StorageStarting, says(anyCode, "storage is (re)initializing")},
	{Invalid, func(s metav1.Status) bool { return s.Reason == metav1.StatusReasonInvalid }},
}

const anyCode = 0

func says(code int32, phrases ...string) func(metav1.Status) bool {
	return func(s metav1.Status) bool {
		return (code == anyCode || code == s.Code) &&
			slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s.Message, phrase) })
	}
}

func hasCause(wanted metav1.CauseType) func(metav1.Status) bool {
	return func(s metav1.Status) bool {
		return slices.ContainsFunc(causesIn(s), func(c metav1.StatusCause) bool { return c.Type == wanted })
	}
}

func causesIn(s metav1.Status) []metav1.StatusCause {
	if s.Details == nil {
		return nil
	}
	return s.Details.Causes
}

func statusOf(err error) (status metav1.Status, answered bool) {
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refused.ErrStatus, true
	}
	return metav1.Status{}, false
}

// CauseOf returns why the server refused a request.
func CauseOf(err error) Cause {
	status, answered := statusOf(err)
	if !answered {
		return None
	}
	for _, rule := range rules {
		if rule.matches(status) {
			return rule.cause
		}
	}
	return Other
}

// Is reports whether the server refused a request for one of the given causes.
func Is(err error, causes ...Cause) bool { return CauseOf(err).Is(causes...) }

// Transient reports whether the same request may succeed a moment later, with nothing in the cluster changed.
func Transient(err error) bool {
	status, _ := statusOf(err)
	switch CauseOf(err) {
	case QuotaBusy, StorageStarting:
		return true
	case Other:
		return status.Code == http.StatusTooManyRequests || status.Code >= 500 && status.Code != http.StatusNotImplemented
	}
	return false
}
