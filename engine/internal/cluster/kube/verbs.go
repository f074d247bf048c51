package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
)

// Manager is the field manager of everything that kx applies.
const Manager = "kx"

const (
	jsonType       = "application/json"
	applyType      = "application/apply-patch+yaml"
	acceptMetaList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
	pageSize       = 2000
)

// Target addresses one object, or without a name all of a namespace's, or without either all of a resource's.
type Target struct {
	Resource        *Resource
	Namespace, Name string
}

func (t Target) path() string {
	path := t.Resource.prefix()
	if t.Resource.Namespaced && t.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(t.Namespace)
	}
	path += "/" + t.Resource.Plural
	if t.Name != "" {
		path += "/" + url.PathEscape(t.Name)
	}
	return path
}

// addressable is false for a name that no object can have, and whose path would lead elsewhere.
func (t Target) addressable() bool {
	return t.Name != "" && !slices.ContainsFunc([]string{t.Namespace, t.Name}, func(part string) bool {
		return part == "." || part == ".." || strings.ContainsAny(part, "/%")
	})
}

// Collection addresses the target's kind in the target's namespace.
func (t Target) Collection() Target { return Target{Resource: t.Resource, Namespace: t.Namespace} }

// Get returns an object, or nil if the API server says that it, its namespace or its CRD does not exist. Any other 404
// is an error that IsUnproven recognises. For a resource that comes from Defined rather than from discovery, a version
// that is not served yet also gives nil.
func (c *Client) Get(ctx context.Context, t Target) (object.JSON, error) {
	return c.get(ctx, t, beforeInstall)
}

func (c *Client) get(ctx context.Context, t Target, level rigour) (object.JSON, error) {
	if !t.addressable() {
		return nil, nil
	}
	reply, err := c.do(ctx, request{method: http.MethodGet, path: t.path(), check: func(body object.JSON, err error) error {
		if err != nil {
			return c.judgeNotFound(ctx, t, err, level)
		}
		return t.checkObject(body)
	}})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return reply.Object, err
}

// ListOptions narrows a list.
type ListOptions struct {
	Labels, Fields string
	// MetadataOnly leaves out all but the type and metadata, and from that the managers' fields and annotations of over 4 KiB.
	MetadataOnly bool
	// Wanted, if set, picks the objects that come in full. The others keep only their name and namespace.
	Wanted func(name string) bool
}

func (o ListOptions) query() url.Values {
	query := url.Values{}
	if o.Labels != "" {
		query.Set("labelSelector", o.Labels)
	}
	if o.Fields != "" {
		query.Set("fieldSelector", o.Fields)
	}
	return query
}

// List returns a collection's objects, each with its apiVersion and kind. A 404
// counts as an empty list on the same proof as in Get.
func (c *Client) List(ctx context.Context, t Target, options ListOptions) ([]object.JSON, error) {
	r := request{method: http.MethodGet, path: t.path(), query: options.query()}
	r.check = func(body object.JSON, err error) error {
		if err != nil {
			return c.judgeNotFound(ctx, t, err, beforeInstall)
		}
		return t.checkList(body)
	}
	r.query.Set("limit", strconv.Itoa(pageSize))
	if options.MetadataOnly {
		r.accept = acceptMetaList
	}
	if options.MetadataOnly || options.Wanted != nil {
		r.read = func(body io.Reader) ([]byte, error) { return thinList(body, options.thin) }
	}
	// Items of built-in kinds come without their type.
	typed := `{"kind":"` + t.Resource.Kind + `","apiVersion":"` + t.Resource.APIVersion() + `",`
	var items []object.JSON
	for {
		reply, err := c.do(ctx, r)
		switch {
		case apierrors.IsResourceExpired(err) && r.query.Has("continue"):
			items = nil
			r.query.Del("continue")
			r.query.Del("limit")
			continue
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		}
		// The check has found the reply to be valid JSON.
		var page, metadata object.JSON
		for key, value := range object.JSON(bytes.TrimSpace(reply.Object)).Members() {
			if key.Is("items") {
				page = value
			} else if key.Is("metadata") {
				metadata = value
			}
		}
		if !page.Unset() && page.Type() != object.Array {
			return nil, unexpected("a list of "+t.Resource.Plural, reply.Object)
		}
		for _, item := range page.Elements() {
			if item.Type() != object.Mapping || item.Name() == "" {
				return nil, unexpected("a list of "+t.Resource.Plural, item)
			}
			// Each gets bytes of its own, so that one that is kept does not keep the whole page.
			var obj object.JSON
			if item.Field("kind") == nil {
				obj = slices.Concat(object.JSON(typed), item[1:])
			} else {
				obj = slices.Clone(item)
			}
			if !t.holds(obj) {
				return nil, unexpected(fmt.Sprintf("the %s of namespace %s", t.Resource.Plural, t.Namespace), obj)
			}
			items = append(items, obj)
		}
		next := metadata.Field("continue").Text()
		if next == "" {
			return items, nil
		}
		r.query.Set("continue", next)
	}
}

// WriteOptions qualifies a write.
type WriteOptions struct {
	DryRun, Force bool
	// Manager replaces the usual field manager.
	Manager string
}

func (c *Client) write(ctx context.Context, method, contentType string, t Target, body object.JSON, o WriteOptions) (Reply, error) {
	if method != http.MethodPost && !t.addressable() {
		return Reply{}, apierrors.NewBadRequest(`a name or namespace cannot be empty, "." or "..", or hold "/" or "%"`)
	}
	query := url.Values{"fieldManager": {Manager}}
	if o.Manager != "" {
		query.Set("fieldManager", o.Manager)
	}
	if o.DryRun {
		query.Set("dryRun", "All")
	}
	if o.Force {
		query.Set("force", "true")
	}
	// An apply refuses unknown fields whatever this says, and parses the body a second time to look for repeated
	// keys unless told not to. Bodies are encoded from maps, which have none.
	query.Set("fieldValidation", "Ignore")
	if method == http.MethodPost {
		query.Set("fieldValidation", "Strict")
	}
	written := t
	if method == http.MethodPost {
		written.Name = body.Name()
	}
	check := func(reply object.JSON, err error) error {
		switch {
		case err == nil:
			return written.checkObject(reply)
		case method == http.MethodPost || contentType == applyType:
			return written.judgeRefusedWrite(err)
		}
		return c.judgeNotFound(ctx, t, err, strict)
	}
	return c.do(ctx, request{method: method, path: t.path(), query: query, contentType: contentType, body: body, check: check})
}

// Apply sends a server-side apply.
func (c *Client) Apply(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error) {
	return c.write(ctx, http.MethodPatch, applyType, t, body, o)
}

// Merge sends a JSON merge patch.
func (c *Client) Merge(ctx context.Context, t Target, patch object.JSON, o WriteOptions) (Reply, error) {
	return c.write(ctx, http.MethodPatch, "application/merge-patch+json", t, patch, o)
}

// Create makes an object that must not exist yet.
func (c *Client) Create(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error) {
	return c.write(ctx, http.MethodPost, jsonType, t.Collection(), body, o)
}

// Update overwrites an object.
func (c *Client) Update(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error) {
	return c.write(ctx, http.MethodPut, jsonType, t, body, o)
}

// Delete starts deleting the object with that UID, and reports whether the API server says that it is gone already.
// Another object of the same name is left alone. The garbage collector then deletes the object's dependents.
func (c *Client) Delete(ctx context.Context, t Target, uid string) (gone bool, err error) {
	// Jobs orphan their pods unless the policy is stated.
	return c.delete(ctx, t, uid, metav1.DeletePropagationBackground)
}

// DeleteOrphaning is Delete, except that the object's dependents stay. The object itself stays until the garbage
// collector has taken its name off them.
func (c *Client) DeleteOrphaning(ctx context.Context, t Target, uid string) (gone bool, err error) {
	return c.delete(ctx, t, uid, metav1.DeletePropagationOrphan)
}

func (c *Client) delete(ctx context.Context, t Target, uid string, policy metav1.DeletionPropagation) (gone bool, err error) {
	// Without a name, the request would delete the whole collection.
	if !t.addressable() || uid == "" {
		return false, fmt.Errorf("refusing to delete %s without both a name and a UID", t.Resource.Plural)
	}
	check := func(body object.JSON, err error) error {
		if err != nil {
			return c.judgeNotFound(ctx, t, err, strict)
		}
		gone, err = c.confirmDeletion(ctx, t, uid, body)
		return err
	}
	options := object.Encode(map[string]any{"propagationPolicy": string(policy), "preconditions": map[string]any{"uid": uid}})
	_, err = c.do(ctx, request{method: http.MethodDelete, path: t.path(), contentType: jsonType, body: options, check: check})
	switch {
	case apierrors.IsNotFound(err), refusal.Is(err, refusal.OtherUID):
		return true, nil
	case refusal.Is(err, refusal.StillEmptying):
		return false, nil
	}
	return gone, err
}

// confirmDeletion reads the successful reply to a deletion. Where that leaves a doubt, it reads the object.
func (c *Client) confirmDeletion(ctx context.Context, t Target, uid string, reply object.JSON) (gone bool, err error) {
	if reply.Query("kind").Str != "Status" || reply.Query("status").Str != metav1.StatusSuccess {
		// Some kinds answer with the object even when it is gone.
		if err := t.checkObject(reply); err != nil || reply.UID() == uid && reply.Terminating() {
			return false, err
		}
	} else if t.isNamedBy(reply.Query("details.name").Str, reply.Query("details.kind").Str) {
		return true, nil
	}
	live, err := c.get(ctx, t, strict)
	switch {
	case err != nil || live.UID() == uid && live.Terminating():
		return false, err
	case live.UID() != uid:
		return true, nil
	}
	return false, &unprovenError{message: fmt.Sprintf("the deletion of %s was acknowledged, but it is still there", t.describe())}
}

// LogOptions chooses the end of a container's log.
type LogOptions struct {
	Container string
	// Previous reads the container's last run rather than the present one.
	Previous bool
	Lines    int
}

// logLimit bounds a log whose lines are very long.
const logLimit = 64 << 10

// Log returns the last whole lines of a container's log. It tries once, since a node that is down stays so for a while.
func (c *Client) Log(ctx context.Context, pod Target, o LogOptions) (string, error) {
	reply, err := c.do(ctx, request{method: http.MethodGet, path: pod.path() + "/log", accept: "*/*,", once: true, query: url.Values{
		"container": {o.Container}, "previous": {strconv.FormatBool(o.Previous)},
		"tailLines": {strconv.Itoa(o.Lines)}, "limitBytes": {strconv.Itoa(logLimit)},
	}})
	text := string(reply.Object)
	if len(text) >= logLimit {
		// Half of a secret value would not be masked.
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	return text, err
}
