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

// importRule forbids some packages to import others. Both are regular expressions, in which the paths of this module
// start with "./".
type importRule struct {
	reason      string
	from, never string
	// except matches the packages among from that the rule leaves out.
	except string
	// direct judges only a package's own imports, for what libraries bring along anyway.
	direct bool
}

func stages(names string) string {
	return `^\./engine/internal/((input|change|cluster)/)?(` + names + `)(/|$)`
}

var importRules = []importRule{
	{
		reason: "only the command deals with the terminal", direct: true,
		from: `^\./(engine|wasm|transforms|internal)`, except: `^\./internal/testing/`, never: `cobra|pflag|^golang\.org/x/term$|^\./cmd/`,
	},
	{reason: "test rigs stay out of the product", from: `^\./(engine|cmd/kx|wasm|transforms)$`, never: `^\./internal/testing/`},
	{
		reason: "only tests and their rigs use the testing package", direct: true,
		from: `^\./(engine|cmd|wasm|transforms|internal)`, except: `/testing/|/clustertest$|^\./wasm/conformance`, never: `^testing$`,
	},
	{reason: "the default build needs no C compiler", from: `^\./cmd/kx$`, never: `wasmtime`},
	{reason: "the sandbox knows nothing of clusters", from: `^\./wasm`, never: `^k8s\.io/client-go/|^\./engine`},
	{reason: "guests stay small", from: `^\./wasm/sdk`, never: `k8s\.io/|wazero`},
	{reason: "transforms never reach a cluster", from: `^\./transforms`, never: `^k8s\.io/client-go/|^\./engine`},
	{reason: "objects are below everything else", from: `^\./internal/object`, never: `^\./(engine|wasm|transforms|cmd)|^k8s\.io/client-go/`},
	{
		reason: "the stages before the plan work without a cluster", direct: true,
		from: stages("project|fetch|source|manifest|pipeline|lint|graph|secret"), never: stages("kube|plan|planner|guard|apply"),
	},
	{reason: "a chart may read the cluster, but has no part in planning", from: stages("chart"), never: stages("plan|planner|guard|apply")},
	{reason: "a plan is a value, apart from what makes or runs it", from: stages("plan"), never: stages("planner|guard|apply")},
	{reason: "planning never executes", from: stages("planner|guard|installation"), never: stages("apply")},
	{reason: "apply needs only the plan, so a saved one runs the same", direct: true, from: stages("apply"), never: stages("planner|pipeline|source|project|fetch|chart")},
	{reason: "the client knows nothing of installations", from: stages("kube"), never: stages("installation|plan|planner|guard|apply|pipeline")},
}

func TestImportRules(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	list.Dir = testenv.Root(t)
	output, err := list.Output()
	require.NoError(t, err)
	packages := strings.ReplaceAll(string(output), module+"/", "./")

	for _, rule := range importRules {
		from, never, judged := regexp.MustCompile(rule.from), regexp.MustCompile(rule.never), 0
		for line := range strings.Lines(packages) {
			parts := strings.Split(line, "|")
			name, imports := parts[0], parts[2]
			if !from.MatchString(name) || rule.except != "" && regexp.MustCompile(rule.except).MatchString(name) {
				continue
			}
			judged++
			if rule.direct {
				imports = parts[1]
			}
			for _, imported := range strings.Fields(imports) {
				assert.False(t, never.MatchString(imported), "%s must not import %s: %s", name, imported, rule.reason)
			}
		}
		assert.NotZero(t, judged, "no package matches %s", rule.from)
	}
}
