// Package ci_test runs the kx commands of the CI examples. The services around them are not here to test.
package ci_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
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
	// environments is added to the project to give it two.
	environments = `environments:
  staging: {context: staging, vars: {stage: staging}}
  prod: {context: prod, vars: {stage: prod}}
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

func (c checkout) addEnvironments() {
	require.NoError(c, os.WriteFile(filepath.Join(c.dir, "kx.yaml"), []byte(project+environments), 0o644))
}

// connect starts a cluster, and gives it the context that the environment prod names.
func (c checkout) connect() {
	config, err := clientcmd.LoadFromFile(controlplane.New(c.T, controlplane.Options{APIServerOnly: true}).Kubeconfig())
	require.NoError(c, err)
	config.Contexts["prod"] = config.Contexts[config.CurrentContext]
	path := filepath.Join(c.TempDir(), "kubeconfig")
	require.NoError(c, clientcmd.WriteToFile(*config, path))
	c.Setenv("KUBECONFIG", path)
	c.Setenv("KX_PLAN_KEY", "a passphrase for this test")
}

const commit = "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm "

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
	t.Setenv("GITHUB_STEP_SUMMARY", "summary.md")
	t.Setenv("GITHUB_OUTPUT", "outputs")
	c.sh("git init -q; " + commit + "base; echo 'immutable: true' >> app.yaml; " + commit + "merge; " + step("review"))
	assert.Contains(t, c.sh("cat summary.md"), "+ immutable: true")

	// A new error fails the step, and leaves the plan to be posted.
	c.sh("rm outputs; echo 'dta: {}' >> app.yaml; " + commit + "typo; if (" + step("review") + "); then exit 1; fi; git checkout -q HEAD^ app.yaml")
	assert.Contains(t, c.sh("cat plan.md"), "unknown-field")
	assert.Contains(t, c.sh("cat plan.html"), "unknown-field")
	assert.Equal(t, "planned=true\n", c.sh("cat outputs"))

	c.connect()
	c.sh(step("plan"))
	assert.Contains(t, c.sh("cat plan.md"), "database")
	assert.NotRegexp(t, "correct-horse|Y29ycmVjdC1ob3JzZQ", c.sh("cat plan.md kx.plan"))

	c.sh("mv app.yaml moved.yaml; " + step("apply") + "; mv moved.yaml app.yaml")
	c.sh("kx plan --detailed-exitcode")

	c.addEnvironments()
	t.Setenv("KX_ENV", "prod")
	c.sh(step("plan") + "; " + step("apply") + "; kx plan --env prod --detailed-exitcode")
	assert.Contains(t, c.sh("cat plan.md"), `"test" -> "prod"`)
}

func TestGitLabPipeline(t *testing.T) {
	testenv.Need(t, "git")
	testenv.Need(t, "curl")
	origin := newCheckout(t)
	lines := func(path string) string {
		var script strings.Builder
		for _, line := range gjson.Parse(field(t, "gitlab/gitlab-ci.yml", path)).Array() {
			script.WriteString(line.Str + "\n")
		}
		return script.String()
	}
	origin.addEnvironments()
	t.Setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", strings.TrimSpace(origin.sh("git init -q; "+commit+"base; git rev-parse HEAD")))
	origin.sh("sed 's/stage: prod/stage: live/' kx.yaml > next; mv next kx.yaml; " + commit + "change")
	// A runner's clone is shallow, and lacks the base.
	c := checkout{t, t.TempDir()}
	c.sh("git clone -q --depth 1 file://" + origin.dir + " .")

	c.sh(lines("lint.script"))
	assert.Contains(t, c.sh("cat kx-lint.xml"), `failures="0"`)

	notes := make(chan string, 1)
	gitlab := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		notes <- r.Method + " " + r.URL.Path + " " + r.Header.Get("Private-Token") + "\n" + r.FormValue("body")
	}))
	defer gitlab.Close()
	t.Setenv("CI_API_V4_URL", gitlab.URL)
	c.sh("export CI_PROJECT_ID=3 CI_MERGE_REQUEST_IID=7 KX_GITLAB_TOKEN=token no_proxy=127.0.0.1\n" + lines("review.script") + lines("review.after_script"))
	require.Len(t, notes, 1)
	assert.Regexp(t, `(?s)^POST /projects/3/merge_requests/7/notes token\n.*no changes.*staging.*"prod" -> "live"`, <-notes)

	c.connect()
	t.Setenv("KX_ENV", "prod")
	c.sh(lines("plan.script") + lines("apply.script") + "kx plan --env prod --detailed-exitcode")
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

	c.addEnvironments()
	t.Setenv("ARGOCD_APP_NAME", "shop")
	t.Setenv("ARGOCD_ENV_KX_VARS", "")
	assert.Contains(t, c.sh("if ("+generate+") 2>&1; then exit 1; fi"), "set KX_ENV in the Application's plugin.env")
	t.Setenv("ARGOCD_ENV_KX_ENV", "prod")
	assert.Contains(t, c.sh(generate), "stage: prod")
}

func TestPreCommitHooks(t *testing.T) {
	c := newCheckout(t)
	for _, entry := range gjson.Parse(field(t, "../../.pre-commit-hooks.yaml", "#.entry")).Array() {
		assert.Contains(t, c.sh(entry.Str+" 2>&1"), "1 object checked")
		assert.Contains(t, c.sh("mv kx.yaml kx.off; "+entry.Str+" 2>&1; mv kx.off kx.yaml"), "1 set of manifests")
	}
}
