// Package clustertest gives the planner, the guard and apply a cluster in memory, so that their decisions can be tested
// in milliseconds. It stores objects and tracks field ownership with Kubernetes' own library. It has no validation,
// defaults, watches or controllers: what a real server does is for the tests in e2e to judge.
package clustertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// Request is what a client asked for.
type Request struct {
	// Verb is "get", "list", "write", "delete" or "orphan".
	Verb string
	kube.Target
	DryRun bool

	method, contentType, manager, selector string
	force, byTest                          bool
	body                                   []byte
}

// String gives a form such as "write ConfigMap/a".
func (r Request) String() string { return r.Verb + " " + r.Resource.Kind + "/" + r.Name }

// IsPatch tells a patch or an apply from a plain create.
func (r Request) IsPatch() bool { return r.method == http.MethodPatch }

func (r Request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Resource.Group, Resource: r.Resource.Plural}
}

// Forbidden returns the refusal of a user who lacks the right.
func (r Request) Forbidden() error {
	return apierrors.NewForbidden(r.groupResource(), r.Name, errors.New("no such right"))
}

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request) {
	reply, err := c.route(r)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		status := apierrors.NewBadRequest(err.Error()).Status()
		if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
			status = known.Status()
		}
		status.Kind, reply = "Status", &status
		w.WriteHeader(int(status.Code))
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

func (c *Cluster) route(r *http.Request) (any, error) {
	if document := c.discovery(r.URL.Path); document != nil {
		return document, nil
	}
	query := r.URL.Query()
	request := Request{
		Verb: "write", Target: targetOf(r.URL.Path), DryRun: query.Has("dryRun"), method: r.Method, contentType: r.Header.Get("Content-Type"),
		manager: query.Get("fieldManager"), selector: query.Get("labelSelector"), force: query.Get("force") == "true",
	}
	var err error
	if request.body, err = io.ReadAll(r.Body); err != nil || request.Resource == nil {
		return nil, errors.Join(err, fmt.Errorf("%s is not served", r.URL.Path))
	}
	switch body := object.JSON(request.body); {
	case query.Has("watch"):
		return nil, request.Forbidden() // the client then polls
	case r.Method == http.MethodGet && request.Name == "":
		request.Verb = "list"
	case r.Method == http.MethodGet:
		request.Verb = "get"
	case r.Method == http.MethodPost:
		request.Name = body.Name()
	case r.Method == http.MethodDelete && body.Query("propagationPolicy").Str == "Orphan":
		request.Verb = "orphan"
	case r.Method == http.MethodDelete:
		request.Verb = "delete"
	}
	if intercept := c.intercept.Load(); intercept != nil {
		if err := (*intercept)(request); err != nil {
			return nil, err
		}
	}
	return c.answer(request)
}

func (c *Cluster) answer(r Request) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	live := c.objects[r.Target]
	switch uid := object.JSON(r.body).Query("preconditions.uid").Str; {
	case r.Verb == "list":
		return c.list(r)
	case live == nil && r.method != http.MethodPost && r.contentType != string(types.ApplyYAMLPatchType):
		return nil, apierrors.NewNotFound(r.groupResource(), r.Name)
	case r.Verb == "get":
		return live, nil
	case r.Verb == "write":
		return c.write(r, live)
	case uid != "" && uid != string(live.GetUID()):
		return nil, apierrors.NewConflict(r.groupResource(), r.Name, fmt.Errorf("Precondition failed: UID in precondition: %s", uid)) //nolint:staticcheck // the server's words
	}
	delete(c.objects, r.Target)
	c.log = append(c.log, r)
	return &metav1.Status{TypeMeta: metav1.TypeMeta{Kind: "Status"}, Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{
		Name: r.Name, Kind: r.Resource.Plural, UID: live.GetUID(),
	}}, nil
}

func (c *Cluster) list(r Request) (any, error) {
	selector, err := labels.Parse(r.selector)
	if err != nil {
		return nil, err
	}
	items := []*unstructured.Unstructured{}
	for _, target := range slices.SortedFunc(maps.Keys(c.objects), func(a, b kube.Target) int { return strings.Compare(a.Name, b.Name) }) {
		obj := c.objects[target]
		if target.Resource == r.Resource && (r.Namespace == "" || r.Namespace == target.Namespace) && selector.Matches(labels.Set(obj.GetLabels())) {
			items = append(items, obj)
		}
	}
	return map[string]any{
		"apiVersion": r.Resource.APIVersion(), "kind": r.Resource.Kind + "List", "items": items,
		"metadata": map[string]any{"resourceVersion": strconv.Itoa(c.version)},
	}, nil
}

func (c *Cluster) write(r Request, live *unstructured.Unstructured) (any, error) {
	if live != nil && r.method == http.MethodPost {
		return nil, apierrors.NewAlreadyExists(r.groupResource(), r.Name)
	}
	kind := schema.GroupVersionKind{Group: r.Resource.Group, Version: r.Resource.Version, Kind: r.Resource.Kind}
	if live == nil {
		live = &unstructured.Unstructured{}
		live.SetGroupVersionKind(kind)
		live.SetUID(types.UID(fmt.Sprint("uid-", c.version)))
	}
	sent, err := r.sent(live)
	if err != nil {
		return nil, err
	}
	if version := sent.GetResourceVersion(); version != "" && version != live.GetResourceVersion() {
		return nil, apierrors.NewConflict(r.groupResource(), r.Name, errors.New("the object has been modified"))
	}
	var merged runtime.Object
	if ownership := managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), kind); r.contentType == string(types.ApplyYAMLPatchType) {
		merged, err = ownership.Apply(live.DeepCopy(), sent, r.manager, r.force)
	} else {
		merged, err = ownership.Update(live.DeepCopy(), sent, r.manager)
	}
	if err != nil {
		return nil, err
	}
	stored := merged.(*unstructured.Unstructured)
	stored.SetName(r.Name)
	stored.SetNamespace(r.Namespace)
	stored.SetUID(live.GetUID())
	stored.SetResourceVersion(live.GetResourceVersion())
	if !r.DryRun {
		c.version++
		stored.SetResourceVersion(strconv.Itoa(c.version))
		c.objects[r.Target], c.log = stored, append(c.log, r)
	}
	return stored, nil
}

// sent returns the object that a write carries.
func (r Request) sent(live *unstructured.Unstructured) (sent *unstructured.Unstructured, err error) {
	sent = (&unstructured.Unstructured{})
	if r.contentType == string(types.MergePatchType) {
		if r.body, err = jsonpatch.MergePatch(object.Encode(live.Object), r.body); err != nil {
			return nil, err
		}
	}
	return sent, sent.UnmarshalJSON(r.body)
}
