package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/internal/object"
)

// Manager is the field manager of everything that kx applies.
const Manager = "kx"

const (
	jsonType       = "application/json"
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

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, t Target) (object.JSON, error) {
	if !t.addressable() {
		return nil, nil
	}
	reply, err := c.do(ctx, request{method: http.MethodGet, path: t.path()})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return reply.Object, err
}

// ListOptions narrows a list.
type ListOptions struct {
	Labels, Fields string
	MetadataOnly   bool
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

// List returns a collection's objects, each with its apiVersion and kind unless only metadata was asked for.
func (c *Client) List(ctx context.Context, t Target, options ListOptions) ([]object.JSON, error) {
	r := request{method: http.MethodGet, path: t.path(), query: options.query()}
	r.query.Set("limit", strconv.Itoa(pageSize))
	if options.MetadataOnly {
		r.accept = acceptMetaList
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
		for _, item := range reply.Object.Query("items").Array() {
			if item.Get("kind").Exists() {
				items = append(items, object.JSON(item.Raw))
			} else {
				items = append(items, object.JSON(typed+item.Raw[1:]))
			}
		}
		next := reply.Object.Query("metadata.continue").Str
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
	return c.do(ctx, request{method: method, path: t.path(), query: query, contentType: contentType, body: body})
}

// Apply sends a server-side apply.
func (c *Client) Apply(ctx context.Context, t Target, body object.JSON, o WriteOptions) (Reply, error) {
	return c.write(ctx, http.MethodPatch, "application/apply-patch+yaml", t, body, o)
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

// Delete starts deleting the object with that UID, and reports whether it is gone already. Another object of the same
// name is left alone.
func (c *Client) Delete(ctx context.Context, t Target, uid string) (gone bool, err error) {
	// Without a name, the request would delete the whole collection.
	if !t.addressable() || uid == "" {
		return false, fmt.Errorf("refusing to delete %s without both a name and a UID", t.Resource.Plural)
	}
	// Jobs orphan their pods unless the policy is stated.
	options := object.Encode(map[string]any{"propagationPolicy": "Background", "preconditions": map[string]any{"uid": uid}})
	reply, err := c.do(ctx, request{method: http.MethodDelete, path: t.path(), contentType: jsonType, body: options})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err) && says(err, "UID in precondition", "UID in the precondition"):
		return true, nil
	case apierrors.IsConflict(err) && says(err, "The system is ensuring all content is removed"):
		return false, nil
	}
	return err == nil && reply.Object.Query("kind").Str == "Status", err
}
