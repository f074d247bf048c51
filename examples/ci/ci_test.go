// Package ci_test runs the kx commands of the CI examples. The services around them are not here to test.
package ci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const (
	project = `apiVersion: kx/v1
kind: Project
name: shop
vars: {stage: test}
sources: [{name: app, path: app.yaml}]
transforms: [{use: set-labels, with: {stage: "${stage}"}}]
`
	app = "apiVersion: v1\nkind: Secret\nmetadata: {name: database}\nstringData: {password: correct-horse}\n"
)

// checkout is a user's repository on a runner that has kx.
type checkout struct {
	*testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "kx.yaml"), []byte(project), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "app.yaml"), []byte(app), 0o644))
	t.Setenv("PATH", filepath.Dir(testenv.Kx(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("KUBECONFIG", filepath.Join(c.dir, "no-cluster"))
	return c
}

func (c checkout) sh(script string) string {
	require.NotEmpty(c, script)
	var stderr strings.Builder
	cmd := exec.CommandContext(c.Context(), testenv.Need(c, "sh"), "-ec", script)
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	stdout, err := cmd.Output()
	require.NoError(c, err, "%s\n%s", script, &stderr)
	return string(stdout)
}

func field(t *testing.T, file, path string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	data, err = yaml.YAMLToJSONStrict(data)
	require.NoError(t, err)
	return gjson.GetBytes(data, path).String()
}

func TestGitHubWorkflows(t *testing.T) {
	c := newCheckout(t)
	step := func(name string) string {
		return field(t, "github/workflows/"+name+".yml", "jobs."+name+`.steps.#(id=="`+name+`").run`)
	}
	c.sh(step("lint"))
	assert.Equal(t, "2.1.0", gjson.Get(c.sh("cat kx.sarif"), "version").Str)

	testenv.Need(t, "git")
	const commit = "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "
	t.Setenv("GITHUB_STEP_SUMMARY", "summary.md")
	c.sh("git init -q; " + commit + "base; echo 'immutable: true' >> app.yaml; " + commit + "merge; " + step("review"))
	assert.Contains(t, c.sh("cat summary.md"), "+ immutable: true")

	t.Setenv("KUBECONFIG", controlplane.New(t, controlplane.Options{APIServerOnly: true}).Kubeconfig())
	t.Setenv("KX_PLAN_KEY", "a passphrase for this test")
	c.sh(step("plan"))
	assert.Contains(t, c.sh("cat plan.md"), "database")
	assert.NotRegexp(t, "correct-horse|Y29ycmVjdC1ob3JzZQ", c.sh("cat plan.md kx.plan"))

	c.sh("mv app.yaml moved.yaml; " + step("apply") + "; mv moved.yaml app.yaml")
	c.sh("kx plan --detailed-exitcode")
}

func TestOneCommentIsKeptUpToDate(t *testing.T) {
	c := newCheckout(t)
	// The stand-in lists the ids in a file as the comments that have the mark, and prints any other call.
	const setUp = `gh() { if [ "$2" = --paginate ]; then cat ids; else echo "$@"; fi; }
		NUMBER=7 FILE=plan.md MARK='<!-- kx plan -->' RUNNER_TEMP=. GITHUB_REPOSITORY=shop/app; echo the plan > plan.md; `
	script := setUp + field(t, "github/actions/comment/action.yml", "runs.steps.0.run")
	assert.Contains(t, c.sh(": > ids; "+script), "POST repos/shop/app/issues/7/comments ")
	assert.Contains(t, c.sh(`printf '41\n42\n' > ids; `+script), "PATCH repos/shop/app/issues/comments/41 ")
	assert.Equal(t, "<!-- kx plan -->\nthe plan\n", c.sh("cat comment.md"))
}

func TestArgoCDPlugin(t *testing.T) {
	c := newCheckout(t)
	generate := field(t, "argocd/plugin.yaml", "spec.generate.args.0")
	assert.Contains(t, c.sh(generate), "stage: test")
	t.Setenv("ARGOCD_ENV_KX_VARS", "stage=live")
	assert.Contains(t, c.sh(generate), "stage: live")
}

func TestPreCommitHooks(t *testing.T) {
	c := newCheckout(t)
	for _, entry := range gjson.Parse(field(t, "../../.pre-commit-hooks.yaml", "#.entry")).Array() {
		assert.Contains(t, c.sh(entry.Str+" 2>&1"), "1 object checked")
		assert.Contains(t, c.sh("mv kx.yaml kx.off; "+entry.Str+" 2>&1; mv kx.off kx.yaml"), "1 set of manifests")
	}
}
