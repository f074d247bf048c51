//go:build !race

package conformance

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/wasm"
)

// The module is 13 MB, and the race detector makes compiling it many times slower.
func TestKyamlFunctionRunsUnchanged(t *testing.T) {
	module, err := os.ReadFile(testenv.GoGuest(t, "examples/transforms/kyaml"))
	require.NoError(t, err)
	sandbox, err := wasm.New(wasm.Config{CacheDir: cacheDir(t, "kx")})
	require.NoError(t, err)
	defer sandbox.Close()
	function, err := sandbox.Load(t.Context(), "kyaml", module)
	require.NoError(t, err)
	require.False(t, function.Each())
	run := func(data string) (string, error) {
		output, err := function.Run(t.Context(), []byte(`{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList",
			"functionConfig":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"data":`+data+`},
			"items":[{"apiVersion":"v1","kind":"Service","metadata":{"name":"web"}}]}`), wasm.Limits{})
		return string(output.Stdout), err
	}

	output, err := run(`{"owner":"shop"}`)
	require.NoError(t, err)
	require.Regexp(t, `example.com/owner"?: ['"]?shop`, output)

	output, err = run(`{}`)
	require.EqualError(t, err, "the guest exited with status 1")
	require.Contains(t, output, "message: set owner")
}
