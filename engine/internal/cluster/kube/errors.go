package kube

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status codes mislead: schema errors arrive as 500 and are final, a quota race as 409 and passes. So errors are
// told apart by their causes and words.

type connectionError struct {
	server string
	cause  error
}

func (e *connectionError) Error() string {
	return fmt.Sprintf("cannot reach the API server at %s: %v", e.server, e.cause)
}

func (e *connectionError) Unwrap() error { return e.cause }

// MayHaveLanded reports whether a request was sent and its reply lost.
func MayHaveLanded(err error) bool {
	lost := (*connectionError)(nil)
	return errors.As(err, &lost)
}

func statusOf(err error) metav1.Status {
	if statusErr := (*apierrors.StatusError)(nil); errors.As(err, &statusErr) {
		return statusErr.ErrStatus
	}
	return metav1.Status{}
}

func says(err error, phrases ...string) bool {
	message := statusOf(err).Message
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// transient reports whether the same request may succeed a moment later, with nothing in the cluster changed.
func (c *Client) transient(err error) bool {
	if MayHaveLanded(err) {
		return c.reached.Load() || !misconfigured(err)
	}
	if IsSchemaError(err) || IsWebhookDown(err) || IsDenied(err) || IsTooLarge(err) || DroppedVersion(err) != "" {
		return false
	}
	code := statusOf(err).Code
	return code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented ||
		code == http.StatusConflict && says(err, "Operation cannot be fulfilled on resourcequotas") ||
		code == http.StatusForbidden && says(err, "status unknown for quota")
}

// misconfigured reports a first contact that failed before any connection could be dropped: a wrong address, certificate
// or credential plugin is likelier then than a restart.
func misconfigured(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op != "read" && failed.Op != "write" {
		return true
	}
	return slices.ContainsFunc([]string{"tls: ", "x509: ", "getting credentials", "HTTP response to HTTPS", "TLS handshake timeout", "deadline exceeded"},
		func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// IsSchemaError reports whether server-side apply could not fit the object to its schema.
func IsSchemaError(err error) bool {
	return says(err, "failed to create typed patch object", "failed to create typed live object",
		"failed to convert new object", "failed to convert live object", "failed to convert merged object",
		"failed to prune fields", "failed to update ManagedFields", "failed to merge config")
}

// IsUnknownField reports whether the object has a field that the server's schema lacks.
func IsUnknownField(err error) bool {
	return says(err, "field not declared in schema", "strict decoding error: unknown field")
}

var invalidVersion = regexp.MustCompile(`convert CR (?:to|from) an invalid group/version: ([\w./-]+)`)

// DroppedVersion returns the API version that an object's managedFields name and its CRD no longer has, if that is why
// an apply failed.
func DroppedVersion(err error) string {
	if match := invalidVersion.FindStringSubmatch(statusOf(err).Message); match != nil {
		return match[1]
	}
	return ""
}

// IsTooLarge reports whether the server or its storage refused the object's size.
func IsTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		says(err, "request is too large", "trying to send message larger than max")
}

// IsDenied reports whether an admission webhook or policy rejected the object, whatever code it chose.
func IsDenied(err error) bool { return says(err, "denied the request", "denied request") }

// LimitedBy returns the kind of object that sets the limit for which the server refused another, or "".
func LimitedBy(err error) (kind string) {
	switch {
	case !apierrors.IsForbidden(err) || IsDenied(err):
	case says(err, "exceeded quota: ", "failed quota: "):
		return "ResourceQuota"
	case says(err, " usage per ", " max limit to request ratio per "):
		return "LimitRange"
	case says(err, "violates PodSecurity"):
		return "Namespace"
	}
	return ""
}

// IsWebhookDown reports whether an admission or conversion webhook could not be called.
func IsWebhookDown(err error) bool {
	return !IsDenied(err) && says(err, "failed calling webhook", "conversion webhook for")
}

// IsDryRunRefused reports whether a webhook with side effects rules out a dry run.
func IsDryRunRefused(err error) bool { return says(err, "does not support dry run") }

// IsNamespaceTerminating reports whether the object's namespace is being deleted.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, "NamespaceTerminating")
}

// IsDefinitionTerminating reports whether the object's CRD is being deleted.
func IsDefinitionTerminating(err error) bool {
	return says(err, "custom resource definition is terminating")
}

// IsNamespaceMissing reports whether the object's namespace does not exist.
func IsNamespaceMissing(err error) bool {
	details := statusOf(err).Details
	return apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces"
}

// Conflict is a field that another manager owns, with another value.
type Conflict struct{ Manager, Field string }

var conflictManager = regexp.MustCompile(`conflict with "((?:\\.|[^"])*)"`)

// Conflicts returns the ownership conflicts that an error reports.
func Conflicts(err error) []Conflict {
	var conflicts []Conflict
	for _, cause := range Causes(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); match != nil &&
			cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, Conflict{Manager: match[1], Field: strings.TrimPrefix(cause.Field, ".")})
		}
	}
	return conflicts
}

// Causes returns the per-field causes of an error.
func Causes(err error) []metav1.StatusCause {
	if details := statusOf(err).Details; details != nil {
		return details.Causes
	}
	return nil
}

var immutableWords = regexp.MustCompile(`(?i)immutable|cannot change|may not change|may not be changed|` +
	`cannot be changed|can ?not be updated|updates to .* forbidden|may not be (updated|modified)|may not add or remove|` +
	`can ?not be modified|(must|can) not (change|be changed)|write-once|must not update from|or equal to previous value`)

// A CEL rule without a message is quoted in the refusal. These are the usual ways to say that a field must stay as it is.
var (
	celEquality = regexp.MustCompile(`(has\()?\b(self|oldSelf)([\w.?\[\]'"]*)\)? *== *(has\()?(self|oldSelf)([\w.?\[\]'"]*)`)
	celPresence = regexp.MustCompile(`! *has\(oldSelf([\w.]+)\) *\|\| *has\(self([\w.]+)\)`)
)

func forbidsChange(verdict string) bool {
	_, rule, isRule := strings.Cut(verdict, "failed rule: ")
	if !isRule {
		return immutableWords.MatchString(verdict)
	}
	presence := celPresence.FindStringSubmatch(rule)
	return presence != nil && presence[1] == presence[2] || slices.ContainsFunc(celEquality.FindAllStringSubmatch(rule, -1),
		func(match []string) bool { return match[2] != match[5] && match[3] == match[6] })
}

// ImmutableFields returns the fields that the server refuses to change, each with the first line of its verdict. A typo
// or a denial yields none.
func ImmutableFields(err error) (immutable []metav1.StatusCause) {
	for _, cause := range Causes(err) {
		aboutChange := cause.Type == metav1.CauseTypeFieldValueInvalid || cause.Type == metav1.CauseTypeForbidden
		repeated := slices.ContainsFunc(immutable, func(other metav1.StatusCause) bool { return other.Field == cause.Field })
		if words := verdict(cause.Message); apierrors.IsInvalid(err) && aboutChange && forbidsChange(words) && !repeated {
			cause.Message, _, _ = strings.Cut(words, "\n")
			immutable = append(immutable, cause)
		}
	}
	return immutable
}

var echoedValue = regexp.MustCompile(`(?s)^Invalid value: (.*[}\]]|"(?:\\.|[^"])*"|\w+): `)

// verdict drops the rejected value from a cause, since a user's text may hold any word.
func verdict(message string) string { return echoedValue.ReplaceAllString(message, "") }

var notFoundWords = regexp.MustCompile(`not found|was found|does not exist`)

// SaysMissing reports whether admission refused an object for lack of another.
func SaysMissing(refusal error) bool { return notFoundWords.MatchString(refusal.Error()) }

var echoedObject = regexp.MustCompile(`(?s)(Invalid value: )(\{.*\}|[\w.]+\{.*\}):`)

// Abridge drops the whole struct that the server echoes with some errors.
func Abridge(message string) string { return echoedObject.ReplaceAllString(message, "${1}{...}:") }
