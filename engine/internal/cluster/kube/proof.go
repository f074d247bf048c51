package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// A proxy that has lost its route, a login page and an API server that is still starting all answer with something.
// So the client checks that each reply is about what it asked for, and takes an object for absent only on proof.

// unprovenError is a reply that says nothing about what was asked.
type unprovenError struct {
	message string
	// status is set where the reply's code still tells what to do next, as a proxy's 429 or 503 does.
	status error
}

func (e *unprovenError) Error() string { return e.message }
func (e *unprovenError) Unwrap() error { return e.status }

// IsUnproven reports whether the reply was not what was asked for, whatever its status code. The state of the object is
// then unknown. Such an error passes for NotFound only where Apply or Create met a custom kind that is not served.
func IsUnproven(err error) bool {
	_, unproven := errors.AsType[*unprovenError](err)
	return unproven
}

// unexpected describes a successful reply of the wrong sort. It does not quote the body, which may be another's Secret.
func unexpected(wanted string, body object.JSON) error {
	got := "something that is not JSON"
	switch text := strings.TrimSpace(string(body[:min(len(body), 64)])); {
	case text == "":
		got = "nothing"
	case strings.HasPrefix(text, "<"):
		got = "a web page"
	case !gjson.ValidBytes(body):
	case body.Query("kind").Str == "":
		got = "JSON that has no kind"
	default:
		got = fmt.Sprintf("%.200s", strings.TrimSpace(object.Ref{Kind: body.Query("kind").Str, Namespace: body.Namespace(), Name: body.Name()}.String()))
	}
	return &unprovenError{message: fmt.Sprintf("kx asked for %s and got %s; check what stands in front of the API server", wanted, got)}
}

func (t Target) describe() string {
	return strings.TrimSpace(object.Ref{Kind: t.Resource.Kind, Namespace: t.Namespace, Name: t.Name}.String())
}

// holds reports whether an object has the target's name and namespace, as far as the target gives them.
func (t Target) holds(obj object.JSON) bool {
	return (t.Name == "" || obj.Name() == t.Name) &&
		(t.Namespace == "" || !t.Resource.Namespaced || obj.Namespace() == t.Namespace)
}

// checkObject fails unless the body is the target's object.
func (t Target) checkObject(body object.JSON) error {
	if !gjson.ValidBytes(body) || body.Query("kind").Str != t.Resource.Kind ||
		kinds.Group(body.Query("apiVersion").Str) != t.Resource.Group || !t.holds(body) {
		return unexpected(t.describe(), body)
	}
	return nil
}

// checkList fails unless the body is a list of the target's kind, in full or as metadata.
func (t Target) checkList(body object.JSON) error {
	kind, group := body.Query("kind").Str, kinds.Group(body.Query("apiVersion").Str)
	// A CRD may give its lists any kind.
	renamed := t.Resource.custom() && kind != t.Resource.Kind && body.Query("items").IsArray()
	if gjson.ValidBytes(body) && (kind == "PartialObjectMetadataList" || group == t.Resource.Group && (kind == t.Resource.Kind+"List" || renamed)) {
		return nil
	}
	return unexpected("a list of "+t.Resource.Plural, body)
}

// isNamedBy reports whether a Status is about the target's object.
func (t Target) isNamedBy(name, kind string) bool {
	// An aggregated server may name the resource that it keeps its objects in.
	return t.Name != "" && name == t.Name && (kind == t.Resource.Plural || kind == t.Resource.Kind || t.Resource.custom())
}

// provesAbsence reports whether err is the API server's own NotFound for the object or for its namespace.
func (t Target) provesAbsence(err error) bool {
	status := statusOf(err)
	if IsUnproven(err) || status.Reason != "NotFound" || status.Details == nil {
		return false
	}
	name, kind := status.Details.Name, status.Details.Kind
	return t.isNamedBy(name, kind) || t.Resource.Namespaced && t.Namespace != "" && kind == Namespaces.Plural && name == t.Namespace
}

func (r *Resource) custom() bool { return !kinds.BuiltinGroup(r.Group) }

// rigour says what may count as absence where a custom kind's path is not served.
type rigour int

const (
	// strict takes only proof that the kind has no objects at all.
	strict rigour = iota
	// beforeInstall also takes a version that is not served yet, unless discovery said that it is. Such a resource
	// comes from a CRD that the run is about to install.
	beforeInstall
)

// judgeNotFound passes on every error but a 404. That stays NotFound if it is proven, and else becomes unproven.
func (c *Client) judgeNotFound(ctx context.Context, t Target, err error, level rigour) error {
	if statusOf(err).Code != http.StatusNotFound || t.provesAbsence(err) {
		return err
	}
	doubt := "check what stands in front of the API server"
	if t.Resource.custom() {
		doubt = c.doubtAboutKind(ctx, t.Resource, level)
		if doubt == "" {
			return apierrors.NewNotFound(schema.GroupResource{Group: t.Resource.Group, Resource: t.Resource.Plural}, t.Name)
		}
	}
	return &unprovenError{message: fmt.Sprintf("a 404 for %s does not prove that it is absent (%v); %s", t.describe(), err, doubt)}
}

// doubtAboutKind says why a custom kind whose path is not served may still have objects, or "" if it cannot.
func (c *Client) doubtAboutKind(ctx context.Context, r *Resource, level rigour) string {
	expected := level == beforeInstall && r.Verbs == nil
	crd, err := c.Get(ctx, r.Definition())
	switch {
	case expected && (err == nil && crd == nil || apierrors.IsForbidden(err) && !IsUnproven(err)):
		return ""
	case err != nil:
		return "its CRD cannot be read: " + err.Error()
	case crd == nil:
		return c.doubtAboutAggregation(ctx, r)
	// A CRD that was established once stays so.
	case crd.Query(`status.conditions.#(type=="Established").status`).Str != "True":
		return ""
	case slices.ContainsFunc(Defined(crd), func(served *Resource) bool { return served.Version == r.Version }):
		return "its CRD exists, so the API server may still be starting"
	case expected:
		return ""
	}
	return "its CRD exists and does not serve " + r.APIVersion()
}

// doubtAboutAggregation is doubtAboutKind for a kind that has no CRD. Another server may hold its objects.
func (c *Client) doubtAboutAggregation(ctx context.Context, r *Resource) string {
	const doubt = "it has no CRD because another server serves it; check `kubectl get apiservices`"
	service, err := c.Get(ctx, Target{Resource: APIServices, Name: r.Version + "." + r.Group})
	if err == nil && service.Query("spec.service").IsObject() {
		return doubt
	}
	if apierrors.IsForbidden(err) {
		var api *API
		if api, err = c.Discover(ctx); err == nil && (api.GroupFailed(r.Group) || api.Preferred(r.Group, r.Kind) != nil) {
			return doubt
		}
	}
	if err != nil {
		return "its APIService cannot be read: " + err.Error()
	}
	return ""
}

// judgeRefusedWrite is judgeNotFound for a write that can create its object. There a NotFound that names something
// else is a real refusal, as of a binding whose role is missing.
func (t Target) judgeRefusedWrite(err error) error {
	status := statusOf(err)
	if status.Code != http.StatusNotFound || status.Details != nil && status.Details.Name != "" {
		return err
	}
	unproven := &unprovenError{message: fmt.Sprintf("the path of %s is not served (%v)", t.describe(), err)}
	if t.Resource.custom() {
		// Callers wait for the kind, since discovery can be ahead of the handler.
		unproven.status = err
	}
	return unproven
}
