package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/internal/object"
)

func notFound(plural, name string) answer {
	return answer{404, fmt.Sprintf(`{"kind":"Status","reason":"NotFound","message":"not found","details":{"kind":%q,"name":%q}}`, plural, name)}
}

var (
	bareNotFound = answer{404, "404 page not found"}
	forbidden    = answer{403, `{"kind":"Status","reason":"Forbidden","message":"forbidden"}`}
)

func errorOf[T any](_ T, err error) error { return err }

func TestReplyThatWasNotAskedForIsUnproven(t *testing.T) {
	body := object.JSON(configMap("shop", "a", ""))
	verbs := map[string]func(context.Context, *Client) error{
		"get": func(ctx context.Context, c *Client) error { return errorOf(c.Get(ctx, settings)) },
		"list": func(ctx context.Context, c *Client) error {
			return errorOf(c.List(ctx, settings.Collection(), ListOptions{}))
		},
		"apply": func(ctx context.Context, c *Client) error {
			return errorOf(c.Apply(ctx, settings, body, WriteOptions{}))
		},
		"create": func(ctx context.Context, c *Client) error {
			return errorOf(c.Create(ctx, settings, body, WriteOptions{}))
		},
		"merge": func(ctx context.Context, c *Client) error {
			return errorOf(c.Merge(ctx, settings, body, WriteOptions{}))
		},
		"update": func(ctx context.Context, c *Client) error {
			return errorOf(c.Update(ctx, settings, body, WriteOptions{}))
		},
		"delete":    func(ctx context.Context, c *Client) error { return errorOf(c.Delete(ctx, settings, "u")) },
		"discovery": func(ctx context.Context, c *Client) error { return errorOf(c.Discover(ctx)) },
		"one group": func(ctx context.Context, c *Client) error { return errorOf(c.DiscoverVersion(ctx, "v1")) },
		"version":   func(ctx context.Context, c *Client) error { return errorOf(c.ServerVersion(ctx)) },
	}
	for name, reply := range map[string]answer{
		"a bare 404":                bareNotFound,
		"a path that is not served": {404, `{"kind":"Status","reason":"NotFound","message":"could not find the requested resource","details":{}}`},
		"a bare 409":                {409, "Precondition failed: UID in precondition"},
		"a bare 410":                {410, "gone"},
		"a login page":              {200, "<html>Sign in</html>"},
		"no body":                   {204, ""},
		"an empty object":           {200, "{}"},
		"a success about nothing":   {200, `{"kind":"Status","status":"Success"}`},
		"another name":              {200, configMap("shop", "b", "1")},
		"another namespace":         {200, configMap("other", "a", "1")},
		"another kind":              {200, strings.Replace(configMap("shop", "a", "1"), "ConfigMap", "Secret", 1)},
		"half an object":            {200, strings.TrimSuffix(configMap("shop", "a", "1"), "}")},
		"half a list":               {200, `{"kind":"ConfigMapList","apiVersion":"v1","items":[`},
		"a list of another kind":    {200, `{"kind":"SecretList","apiVersion":"v1","items":[]}`},
		"a list of numbers":         {200, `{"kind":"ConfigMapList","apiVersion":"v1","items":[1]}`},
		"another namespace's list":  {200, `{"kind":"ConfigMapList","apiVersion":"v1","items":[` + configMap("other", "a", "1") + `]}`},
		"discovery without groups":  {200, `{"kind":"APIGroupDiscoveryList","items":[]}`},
	} {
		for verb, send := range verbs {
			t.Run(name+"/"+verb, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					err := send(t.Context(), clientOf(t, func(w http.ResponseWriter, _ *http.Request) { reply.write(w) }))
					assert.True(t, IsUnproven(err), "%v", err)
					assert.False(t, apierrors.IsNotFound(err))
				})
			})
		}
	}
}

func TestWhatProvesAbsence(t *testing.T) {
	crd := func(version, established string) answer {
		return answer{200, fmt.Sprintf(`{"kind":"CustomResourceDefinition","apiVersion":"apiextensions.k8s.io/v1","metadata":{"name":"widgets.example.com"},`+
			`"spec":{"versions":[{"name":%q,"served":true}]},"status":{"conditions":[{"type":"Established","status":%q}]}}`, version, established)}
	}
	noCRD, noService := notFound("customresourcedefinitions", "widgets.example.com"), notFound("apiservices", "v1.example.com")
	aggregated := answer{200, `{"kind":"APIService","apiVersion":"apiregistration.k8s.io/v1","metadata":{"name":"v1.example.com"},"spec":{"service":{"name":"s"}}}`}
	for name, c := range map[string]struct {
		object, crd, service answer
		// proven holds for every verb. beforeInstall is for a Get of a kind that the input defines.
		proven, beforeInstall bool
	}{
		"its own NotFound":                  {object: notFound("widgets", "w"), proven: true, beforeInstall: true},
		"its namespace's":                   {object: notFound("namespaces", "shop"), proven: true, beforeInstall: true},
		"another object's":                  {object: notFound("widgets", "x"), crd: crd("v1", "True")},
		"a webhook's denial":                {object: answer{404, `{"kind":"Status","reason":"NotFound","message":"webhook denied the request","details":{"name":"w"}}`}},
		"its CRD's":                         {bareNotFound, noCRD, noService, true, true},
		"a CRD that was never established":  {bareNotFound, crd("v1", "False"), noService, true, true},
		"a CRD that serves it":              {bareNotFound, crd("v1", "True"), noService, false, false},
		"a CRD that serves another version": {bareNotFound, crd("v2", "True"), noService, false, true},
		"a CRD that the user may not read":  {bareNotFound, forbidden, noService, false, true},
		"a bare 404 for the CRD too":        {bareNotFound, bareNotFound, noService, false, false},
		"an aggregated API":                 {bareNotFound, noCRD, aggregated, false, true},
		"an API that is still in discovery": {bareNotFound, noCRD, forbidden, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.URL.Path == "/api" || r.URL.Path == "/apis":
						discoveryOf(`{"resource":"widgets","responseKind":{"kind":"Widget"}}`).write(w)
					case strings.Contains(r.URL.Path, "/customresourcedefinitions/"):
						c.crd.write(w)
					case strings.Contains(r.URL.Path, "/apiservices/"):
						c.service.write(w)
					default:
						c.object.write(w)
					}
				})
				widget := Target{&Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}, "shop", "w"}
				_, err := client.Get(t.Context(), widget)
				assert.Equal(t, c.beforeInstall, err == nil, "Get before the install: %v", err)
				gone, err := client.Delete(t.Context(), widget, "u")
				assert.Equal(t, c.proven, gone && err == nil, "Delete: %v", err)
				_, err = client.Merge(t.Context(), widget, object.JSON("{}"), WriteOptions{})
				assert.Equal(t, c.proven, apierrors.IsNotFound(err), "Merge: %v", err)

				widget.Resource.Verbs = []string{"get"}
				_, err = client.Get(t.Context(), widget)
				assert.Equal(t, c.proven, err == nil, "Get of a discovered kind: %v", err)
			})
		})
	}
}

func TestDeletionThatDidNotHappenIsUnproven(t *testing.T) {
	for name, deletion := range map[string]http.HandlerFunc{
		"acknowledged": func(w http.ResponseWriter, _ *http.Request) {
			answer{200, `{"kind":"Status","status":"Success"}`}.write(w)
		},
		"answered from a cache": func(w http.ResponseWriter, _ *http.Request) { answer{200, configMap("shop", "a", "1")}.write(w) },
		"redirected to a read":  func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gone, err := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
					if r.Method == http.MethodDelete {
						deletion(w, r)
					} else {
						answer{200, configMap("shop", "a", "1")}.write(w)
					}
				}).Delete(t.Context(), settings, "u")
				assert.False(t, gone)
				assert.True(t, IsUnproven(err), "%v", err)
			})
		})
	}
}

func TestDeleteOrphaning(t *testing.T) {
	gone, err := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.JSONEq(t, `{"propagationPolicy":"Orphan","preconditions":{"uid":"u"}}`, string(body))
		answer{202, strings.Replace(configMap("shop", "a", "1"), `"uid"`, `"deletionTimestamp":"2020-01-01T00:00:00Z","uid"`, 1)}.write(w)
	}).DeleteOrphaning(t.Context(), settings, "u")
	require.NoError(t, err)
	assert.False(t, gone)
}

func TestMemberThatAListLacksIsReadByName(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if _, name, named := strings.Cut(r.URL.Path, "/configmaps/"); named {
			answer{200, configMap("shop", name, "1")}.write(w)
		} else {
			answer{200, `{"kind":"ConfigMapList","apiVersion":"v1","items":[]}`}.write(w)
		}
	})
	var reads []*Read
	for i := range 2 * manyReads {
		reads = append(reads, &Read{Target: Target{settings.Resource, "shop", fmt.Sprint("c", i)}, Labelled: i%2 == 0})
	}
	ReadAll(t.Context(), client, "a=b", reads)
	for _, read := range reads {
		require.NoError(t, read.Err)
		assert.Equal(t, read.Labelled, read.Live != nil, read.Target.Name)
	}
}

func discoveryOf(resources ...string) answer {
	return answer{200, `{"kind":"APIGroupDiscoveryList","items":[{"metadata":{"name":"example.com"},"versions":[{"version":"v1","resources":[` +
		strings.Join(resources, ",") + `]}]}]}`}
}

func TestResourcesThatShareAKind(t *testing.T) {
	resource := func(plural, verbs string) string {
		return fmt.Sprintf(`{"resource":%q,"responseKind":{"kind":"Template"},"verbs":[%s]}`, plural, verbs)
	}
	const all = `"create","get","list","patch","delete"`
	for name, c := range map[string]struct{ first, second, want string }{
		"create-only first":       {resource("processedtemplates", `"create"`), resource("templates", all), "templates"},
		"create-only last":        {resource("templates", all), resource("processedtemplates", `"create"`), "templates"},
		"no verbs":                {resource("templates", ""), resource("stored", all), "stored"},
		"both stored":             {resource("aliases", all), resource("templates", all), "templates"},
		"an entry without a kind": {`{"resource":"proxies"}`, resource("templates", all), "templates"},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { discoveryOf(c.first, c.second).write(w) }).Discover(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, api.Find("example.com/v1", "Template").Plural)
			assert.Len(t, api.Versions("example.com", "Template"), 1)
		})
	}
}
