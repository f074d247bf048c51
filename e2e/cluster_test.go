package e2e

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// The methods here act on the cluster without kx. They name an object "Kind/name", which is in the scene's namespace
// if it has one, or "Kind/namespace/name".

// collections gives each kind's path. A * stands for the namespace.
var collections = map[string]string{
	"Namespace":                      "api/v1/namespaces",
	"ConfigMap":                      "api/v1/*/configmaps",
	"Secret":                         "api/v1/*/secrets",
	"Service":                        "api/v1/*/services",
	"Endpoints":                      "api/v1/*/endpoints",
	"ServiceAccount":                 "api/v1/*/serviceaccounts",
	"PersistentVolumeClaim":          "api/v1/*/persistentvolumeclaims",
	"Pod":                            "api/v1/*/pods",
	"Event":                          "api/v1/*/events",
	"ResourceQuota":                  "api/v1/*/resourcequotas",
	"Deployment":                     "apis/apps/v1/*/deployments",
	"StatefulSet":                    "apis/apps/v1/*/statefulsets",
	"Job":                            "apis/batch/v1/*/jobs",
	"HorizontalPodAutoscaler":        "apis/autoscaling/v2/*/horizontalpodautoscalers",
	"Lease":                          "apis/coordination.k8s.io/v1/*/leases",
	"Role":                           "apis/rbac.authorization.k8s.io/v1/*/roles",
	"RoleBinding":                    "apis/rbac.authorization.k8s.io/v1/*/rolebindings",
	"ClusterRole":                    "apis/rbac.authorization.k8s.io/v1/clusterroles",
	"ClusterRoleBinding":             "apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
	"CustomResourceDefinition":       "apis/apiextensions.k8s.io/v1/customresourcedefinitions",
	"ValidatingWebhookConfiguration": "apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
	"MutatingWebhookConfiguration":   "apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
	"APIService":                     "apis/apiregistration.k8s.io/v1/apiservices",
	"Widget":                         "apis/$GROUP/v1/*/widgets",
	"Rule":                           "apis/$GROUP/v1/*/rules",
	"Mesh":                           "apis/$GROUP/v1/*/meshes",
	"AccessPolicy":                   "apis/security.$GROUP/v1/*/accesspolicies",
}

// request addresses an object, or with an empty name its collection.
func (s *scene) request(verb, object string, subresource ...string) *rest.Request {
	s.Helper()
	kind, name, _ := strings.Cut(object, "/")
	namespace, name, found := strings.Cut(name, "/")
	if !found {
		namespace, name = s.ns, namespace
	}
	require.Contains(s, collections, kind)
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(s.cp.Config()))
	require.NoError(s, err)
	collection := strings.Replace(collections[kind], "*", "namespaces/"+namespace, 1)
	return client.Verb(verb).AbsPath(s.expand(path.Join(collection, name, path.Join(subresource...))))
}

func (s *scene) send(request *rest.Request) (gjson.Result, error) {
	// Clean-ups run after the test's own context has ended.
	response := request.Do(context.WithoutCancel(s.Context()))
	body, _ := response.Raw()
	return gjson.ParseBytes(body), response.Error()
}

func (s *scene) must(request *rest.Request) gjson.Result {
	s.Helper()
	body, err := s.send(request)
	require.NoError(s, err, request.URL().Path)
	return body
}

func (s *scene) json(document string) []byte {
	s.Helper()
	data, err := yaml.YAMLToJSON([]byte(s.expand(document)))
	require.NoError(s, err, document)
	return data
}

func (s *scene) get(object string) gjson.Result {
	s.Helper()
	return s.must(s.request("GET", object))
}

// field reads a gjson path.
func (s *scene) field(object, path string) string {
	s.Helper()
	return s.get(object).Get(path).String()
}

func (s *scene) uid(object string) string {
	s.Helper()
	return s.field(object, "metadata.uid")
}

func (s *scene) expect(object, path, value string) {
	s.Helper()
	assert.Equal(s, s.expand(value), s.field(object, path), "%s of %s", path, object)
}

// alive reports whether the object exists and nobody has asked to delete it.
func (s *scene) alive(object string) bool {
	s.Helper()
	body, found := s.find(object)
	return found && !body.Get("metadata.deletionTimestamp").Exists()
}

func (s *scene) find(object string) (gjson.Result, bool) {
	s.Helper()
	body, err := s.send(s.request("GET", object))
	if apierrors.IsNotFound(err) {
		return body, false
	}
	require.NoError(s, err)
	return body, true
}

func (s *scene) exists(object string) bool {
	s.Helper()
	_, found := s.find(object)
	return found
}

func (s *scene) present(objects ...string) {
	s.Helper()
	for _, object := range objects {
		assert.True(s, s.alive(object), "%s is missing or being deleted", object)
	}
}

func (s *scene) absent(objects ...string) {
	s.Helper()
	for _, object := range objects {
		assert.False(s, s.exists(object), "%s exists", object)
	}
}

// create makes objects as someone else would. It waits for a kind that has only just been defined.
func (s *scene) create(documents ...string) {
	s.Helper()
	for _, document := range documents {
		body := s.json(document)
		collection := gjson.GetBytes(body, "kind").String() + "/"
		if namespace := gjson.GetBytes(body, "metadata.namespace"); namespace.Exists() {
			collection += namespace.String() + "/"
		}
		var err error
		s.eventually("a place for "+collection, func() bool {
			_, err = s.send(s.request("POST", collection).Param("fieldManager", "outsider").Body(body))
			return !apierrors.IsNotFound(err)
		})
		require.NoError(s, err)
	}
}

// edit merges YAML into an object, as the field manager "outsider".
func (s *scene) edit(object, patch string, subresource ...string) {
	s.Helper()
	s.must(s.request("PATCH", object, subresource...).Param("fieldManager", "outsider").
		SetHeader("Content-Type", string(types.MergePatchType)).Body(s.json(patch)))
}

// remove asks for an object's deletion, and does not wait.
func (s *scene) remove(object string) {
	s.Helper()
	s.must(s.request("DELETE", object).Param("propagationPolicy", "Background"))
}

func (s *scene) eventually(what string, happened func() bool) {
	s.Helper()
	err := wait.PollUntilContextTimeout(s.Context(), 50*time.Millisecond, *patience, true, func(context.Context) (bool, error) {
		return happened(), nil
	})
	require.NoError(s, err, "waiting for %s", what)
}

func (s *scene) awaitField(object, path, value string) {
	s.Helper()
	s.eventually(object+" to have "+path+"="+value, func() bool {
		body, _ := s.find(object)
		return body.Get(path).String() == value
	})
}

func (s *scene) awaitGone(object string) {
	s.Helper()
	s.eventually(object+" to go", func() bool { return !s.exists(object) })
}

// names lists a kind in the scene's namespace.
func (s *scene) names(kind string) []string {
	s.Helper()
	var names []string
	for _, name := range s.get(kind + "/").Get("items.#.metadata.name").Array() {
		names = append(names, name.String())
	}
	return names
}

// staysAbsent may miss an object made too early on a slow machine, but it never reports one that was not.
func (s *scene) staysAbsent(objects ...string) {
	s.Helper()
	time.Sleep(moment)
	s.absent(objects...)
}

// moment is the time that a running kx is given to make a mistake.
const moment = 700 * time.Millisecond

func (s *scene) minorVersion() int64 {
	s.Helper()
	return gjson.Get(s.kubectl("get", "--raw", "/version").ok().stdout, "minor").Int()
}
