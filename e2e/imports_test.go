package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

const module = "github.com/kx-engine/kx"

func TestImportRules(t *testing.T) {
	t.Parallel()
	const (
		clients  = `^k8s\.io/client-go/`
		engine   = `^` + module + `/engine`
		testOnly = `^testing$|^` + module + `/internal/(testenv|testpki|controlplane|actors|proxy|reconcile)`
		// Libraries bring cobra and x/term along (client-go does), so terminal code is judged by direct imports.
		terminal = `cobra|pflag|^golang\.org/x/term$|lipgloss|^` + module + `/cmd/`
	)
	for _, rule := range []struct{ packages, through, never string }{
		{"./engine/...", "Imports", terminal},
		{"./engine", "Deps", testOnly},
		{"./wasm/...", "Deps", clients + "|" + engine},
		{"./wasm/sdk/...", "Deps", `k8s\.io/|wazero`},
		{"./transforms/...", "Deps", clients},
		{"./cmd/kx", "Deps", testOnly + "|wasmtime"},
	} {
		list := exec.Command("go", "list", "-f", `{{range .`+rule.through+`}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, rule.packages)
		list.Dir = testenv.Root(t)
		output, err := list.Output()
		require.NoError(t, err, rule.packages)
		require.NotEmpty(t, output, rule.packages)
		never := regexp.MustCompile(rule.never)
		for line := range strings.Lines(string(output)) {
			from, to, _ := strings.Cut(strings.TrimSpace(line), " ")
			assert.False(t, never.MatchString(to), "%s must not import %s", from, to)
		}
	}
}
