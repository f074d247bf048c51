package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kx-engine/kx/internal/object"
)

// handlerTransport serves requests without a socket, so that tests can run on synctest's clock.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, r.Context().Err()
}

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	client, err := New(&rest.Config{Host: "https://api.invalid", Transport: handlerTransport(handler)})
	require.NoError(t, err)
	return client
}

type answer struct {
	code int
	body string
}

func (a answer) write(w http.ResponseWriter) {
	w.WriteHeader(a.code)
	_, _ = io.WriteString(w, a.body)
}

var settings = Target{Resource: &Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}, Namespace: "shop", Name: "a"}

func configMap(namespace, name, version string) string {
	return fmt.Sprintf(`{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":%q,"namespace":%q,"uid":"u","resourceVersion":%q}}`, name, namespace, version)
}

func throttle(w http.ResponseWriter, retryAfter string) {
	w.Header().Set("Retry-After", retryAfter)
	answer{429, `{"kind":"Status","reason":"TooManyRequests","message":"slow down"}`}.write(w)
}

func TestRetryAfterIsObeyedUntilTheDeadline(t *testing.T) {
	for name, header := range map[string]func() string{
		"seconds": func() string { return "8" },
		"date":    func() string { return time.Now().Add(8 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requests := 0
				client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { requests++; throttle(w, header()) })
				ctx, cancel := context.WithTimeout(t.Context(), 164*time.Second)
				defer cancel()
				_, err := client.Get(ctx, settings)
				require.ErrorContains(t, err, "slow down; the server asks to try again in 8s")
				assert.Equal(t, 21, requests)
			})
		})
	}
}

func TestLongRetryAfterWithoutADeadlineFailsAtOnce(t *testing.T) {
	_, err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { throttle(w, "3600") }).Get(t.Context(), settings)
	require.ErrorContains(t, err, "try again in 1h0m0s")
}

func TestFollowReadsWhileItsWatchIsOfNoUse(t *testing.T) {
	for name, c := range map[string]struct {
		watch      func(http.ResponseWriter)
		maxWatches int32
	}{
		"Retry-After": {func(w http.ResponseWriter) { throttle(w, "8") }, 2},
		"Retry-After in an event": {func(w http.ResponseWriter) {
			answer{200, `{"type":"ERROR","object":{"kind":"Status","code":429,"details":{"retryAfterSeconds":8}}}` + "\n"}.write(w)
		}, 2},
		"503":        {answer{503, "no"}.write, 60},
		"a web page": {answer{200, "<html>"}.write, 60},
		"the deletion of another namespace's object": {answer{200, `{"type":"DELETED","object":` + configMap("other", "a", "9") + "}\n"}.write, 60},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var watches atomic.Int32
				start := time.Now()
				client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
					version := "1"
					if time.Since(start) > 9*time.Second {
						version = "2"
					}
					switch {
					case r.URL.Query().Has("watch"):
						watches.Add(1)
						c.watch(w)
					case r.URL.Path == settings.path():
						answer{200, configMap("shop", "a", version)}.write(w)
					default:
						answer{200, `{"kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"` + version + `"}}`}.write(w)
					}
				})
				ctx, cancel := context.WithTimeout(t.Context(), 13*time.Second)
				defer cancel()
				require.NoError(t, NewWatcher(ctx, client).Follow(ctx, settings, object.JSON(configMap("shop", "a", "1")), func(state State) bool {
					assert.False(t, state.Deleted)
					return state.Object.Version() == "2"
				}))
				assert.LessOrEqual(t, watches.Load(), c.maxWatches)
			})
		})
	}
}

func TestRequestTimeoutEndsARequestThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := New(&rest.Config{Host: "https://api.invalid", Timeout: 3 * time.Second,
			Transport: handlerTransport(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })})
		require.NoError(t, err)
		start := time.Now()
		_, err = client.Get(t.Context(), settings)
		require.ErrorContains(t, err, "no reply within 3s")
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

// guardedByToken serves the object to whoever has the token that the returned file holds at the moment.
func guardedByToken(t *testing.T) (config *rest.Config, tokenFile string) {
	tokenFile = filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte("one"), 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, _ := os.ReadFile(tokenFile); r.Header.Get("Authorization") != "Bearer "+string(token) {
			answer{401, `{"kind":"Status","reason":"Unauthorized","message":"Unauthorized"}`}.write(w)
			return
		}
		answer{200, configMap("shop", "a", "1")}.write(w)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}, tokenFile
}

// login is a credential plugin that runs a shell command, and then gives the token in the file.
func login(t *testing.T, first, tokenFile string) *clientcmdapi.ExecConfig {
	if runtime.GOOS == "windows" {
		t.Skip("the credential plugin is a shell script")
	}
	const version = "client.authentication.k8s.io/v1"
	return &clientcmdapi.ExecConfig{
		APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "sh", Args: []string{"-c", strings.Join([]string{
			first, `printf '{"apiVersion":"` + version + `","kind":"ExecCredential","status":{"token":"%s"}}' "$(cat "$0")"`,
		}, "\n"), tokenFile},
	}
}

func TestA401RefreshesTheCredential(t *testing.T) {
	for name, use := range map[string]func(*testing.T, *rest.Config, string){
		"plugin": func(t *testing.T, config *rest.Config, file string) { config.ExecProvider = login(t, "", file) },
		"token file": func(_ *testing.T, config *rest.Config, file string) {
			config.BearerToken, config.BearerTokenFile = "one", file
		},
	} {
		t.Run(name, func(t *testing.T) {
			config, tokenFile := guardedByToken(t)
			use(t, config, tokenFile)
			client, err := New(config)
			require.NoError(t, err)
			for _, token := range []string{"one", "two", "three"} {
				require.NoError(t, os.WriteFile(tokenFile, []byte(token), 0o600))
				_, err = client.Apply(t.Context(), settings, object.JSON("{}"), WriteOptions{})
				require.NoError(t, err, token)
			}
		})
	}
}

func TestLoginMayTakeLongerThanARequest(t *testing.T) {
	t.Parallel()
	config, tokenFile := guardedByToken(t)
	config.ExecProvider, config.Timeout = login(t, "sleep 1.5", tokenFile), time.Second
	client, err := New(config)
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = client.Get(ctx, settings)
	require.ErrorContains(t, err, "has not finished")
	assert.False(t, MayHaveLanded(err))

	live, err := client.Get(t.Context(), settings)
	require.NoError(t, err)
	assert.Equal(t, "a", live.Name())
}
