package clustertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// Cluster is an API server in memory. Tests name an object "Kind/name", which is in the namespace "default" if it has
// one, or "Kind/namespace/name".
type Cluster struct {
	Config *rest.Config
	Client *kube.Client

	t         testing.TB
	intercept atomic.Pointer[func(Request) error]

	mu         sync.Mutex
	objects    map[kube.Target]*unstructured.Unstructured
	version    int
	log        []Request
	hiddenKind string
}

// New starts a cluster that has the namespace "default", and stops it when the test ends.
func New(t testing.TB) *Cluster {
	c := &Cluster{t: t, objects: map[kube.Target]*unstructured.Unstructured{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	// The default keeps two connections, and a long test would use up the machine's ports.
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	c.Config = &rest.Config{Host: server.URL, Transport: transport}
	var err error
	c.Client, err = kube.New(c.Config)
	require.NoError(t, err)
	c.Edit("Namespace/default", "")
	return c
}

// Target addresses an object.
func Target(name string) kube.Target {
	parts := strings.Split(name, "/")
	target := kube.Target{Name: parts[len(parts)-1]}
	target.Resource = resources[slices.IndexFunc(resources, func(r *kube.Resource) bool { return r.Kind == parts[0] })]
	if len(parts) == 3 {
		target.Namespace = parts[1]
	} else if target.Resource.Namespaced {
		target.Namespace = "default"
	}
	return target
}

// Manifest returns an object as JSON. fields is YAML for all but its type and name, without the outer braces.
func Manifest(name, fields string) string {
	target, obj := Target(name), unstructured.Unstructured{Object: map[string]any{}}
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &obj.Object); err != nil {
		panic(fmt.Sprintf("%s: %v", fields, err))
	}
	obj.SetAPIVersion(target.Resource.APIVersion())
	obj.SetKind(target.Resource.Kind)
	obj.SetNamespace(target.Namespace)
	obj.SetName(target.Name)
	return string(object.Encode(obj.Object))
}

// Get returns an object, or nil.
func (c *Cluster) Get(name string) object.JSON {
	c.mu.Lock()
	defer c.mu.Unlock()
	if live := c.objects[Target(name)]; live != nil {
		return object.Encode(live.Object)
	}
	return nil
}

// Edit creates an object or merges fields into it, as the manager "outsider".
func (c *Cluster) Edit(name, fields string) { c.EditAs("outsider", name, fields) }

// EditAs is Edit for another manager.
func (c *Cluster) EditAs(manager, name, fields string) {
	r := Request{Verb: "write", Target: Target(name), manager: manager, byTest: true, method: http.MethodPost, body: []byte(Manifest(name, fields))}
	if c.Get(name) != nil {
		r.method, r.contentType = http.MethodPatch, string(types.MergePatchType)
	}
	_, err := c.answer(r)
	require.NoError(c.t, err)
}

// Own creates or edits an object so that it has the given owners. The first controls it.
func (c *Cluster) Own(name string, owners ...string) {
	var references []string
	for i, owner := range owners {
		target := Target(owner)
		references = append(references, fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: %t}",
			target.Resource.APIVersion(), target.Resource.Kind, target.Name, c.Get(owner).UID(), i == 0))
	}
	c.Edit(name, "metadata: {ownerReferences: ["+strings.Join(references, ", ")+"]}")
}

// Remove deletes an object.
func (c *Cluster) Remove(name string) {
	_, err := c.answer(Request{Verb: "delete", Target: Target(name), byTest: true})
	require.NoError(c.t, err)
}

// Intercept calls a function before each request about objects. An error from it is the answer.
func (c *Cluster) Intercept(decide func(Request) error) { c.intercept.Store(&decide) }

// Forbid refuses the requests whose String starts with a prefix.
func (c *Cluster) Forbid(prefix string) {
	c.Intercept(func(r Request) error {
		if strings.HasPrefix(r.String(), prefix) {
			return r.Forbidden()
		}
		return nil
	})
}

// HideKind leaves a kind out of discovery, as a server that has just started does.
func (c *Cluster) HideKind(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hiddenKind = kind
}

// TakeWrites returns the client's writes and deletions since the last call, in their order. It leaves out those of the
// lock and of the history's parts.
func (c *Cluster) TakeWrites() (writes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.log {
		if !r.byTest && r.Resource.Kind != "Lease" && !strings.Contains(r.Name, ".history.") {
			writes = append(writes, r.String())
		}
	}
	c.log = nil
	return writes
}
