package engine_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/input/fetch"
)

// versionedUpstream has a chart, a base and a module in several versions. The chart's 2.0.0 breaks things.
func versionedUpstream(t *testing.T) *upstream {
	u := startUpstream(t)
	const old = `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {n: "{{ .Values.replicaCount }}", tag: "{{ .Values.tag }}", mode: "{{ .Values.mode }}"}}`
	const binding = "\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: web, namespace: default}]}"
	index := "apiVersion: v1\nentries:\n  web:\n"
	for version, files := range map[string][2]string{
		"1.0.0":        {"{replicaCount: 1, tag: a, mode: x, unread: 1}", old},
		"1.10.0":       {"{replicaCount: 1, tag: b, mode: x, unread: 1}", old},
		"2.0.0":        {"{replicasCount: 1, tag: c, mode: y2, unread: 2}", strings.NewReplacer("replicaCount", "replicasCount", "name: web", "name: site").Replace(old) + binding},
		"3.0.0-broken": {"{}", `{{ fail "broken" }}`},
	} {
		dir := t.TempDir()
		putFiles(t, dir, map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}", "values.yaml": files[0], "templates/a.yaml": files[1]})
		chart, err := loader.LoadDir(dir)
		require.NoError(t, err)
		_, err = chartutil.Save(chart, filepath.Join(u.dir, "charts"))
		require.NoError(t, err)
		index += fmt.Sprintf("  - {version: %s, urls: [web-%[1]s.tgz]}\n", version)
	}
	putFiles(t, u.dir, map[string]string{"charts/index.yaml": index})
	for _, tag := range []string{"v1.0.0", "other/v9.0.0", "v1.2.0"} {
		putFiles(t, u.dir, map[string]string{"git/app/base/kustomization.yaml": "resources: [a.yaml]", "git/app/base/a.yaml": versioned("base", filepath.Base(tag))})
		for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "."}, {"commit", "-m", tag}, {"tag", tag}} {
			output, err := exec.Command("git", append([]string{"-C", filepath.Join(u.dir, "git/app"), "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
	}
	for _, tag := range []string{"1.0.0", "1.1.0", "20240101"} {
		_, err := fetch.Publish(t.Context(), listingModule(tag), u.Listener.Addr().String()+"/policy:"+tag)
		require.NoError(t, err)
	}
	return u
}

func listingModule(version string) []byte {
	return printingModule(`{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [` + versioned("module", version) + `]}`)
}

func (u *upstream) expand(text string) string {
	return strings.NewReplacer("$REPO", u.URL+"/charts", "$GIT", u.URL+"/git/app", "$OCI", strings.Replace(u.URL, "http", "oci", 1)).Replace(text)
}

func contentOf(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

func TestOutdated(t *testing.T) {
	u := versionedUpstream(t)
	in := inFolder(t, map[string]string{
		"overlay/kustomization.yaml": u.expand("resources: ['$GIT//base?ref=main']"),
		"kx.yaml": kxHeader + u.expand(`environments: {dev: {}, prod: {}}
sources:
  - {name: exact, helm: {repo: $REPO, chart: web, version: 1.0.0}}
  - {name: range, helm: {repo: $REPO, chart: web, version: ^1}, environments: prod}
  - {name: base, kustomize: "$GIT//base?ref=v1.0.0"}
  - {name: overlay, kustomize: overlay}
  - {name: lost, helm: {repo: $REPO, chart: wbe, version: 1.0.0}}
transforms: [{use: "$OCI/policy:1.1.0"}]
`),
	})
	all, err := engine.Outdated(t.Context(), in)
	require.NoError(t, err)
	var rows []string
	for _, d := range all {
		rows = append(rows, fmt.Sprintf("%s %s %d: %s %s %s %t %t", d.Name, d.Kind, d.Line, d.Pinned, d.Allowed, d.Newest, d.Outdated, d.Error != ""))
	}
	assert.ElementsMatch(t, []string{
		"exact chart 5: 1.0.0 1.0.0 2.0.0 true false", "range chart 6: 1.10.0 1.10.0 2.0.0 true false",
		"base base 7: v1.0.0 v1.0.0 v1.2.0 true false", "overlay base 0: main main v1.2.0 false false",
		"lost chart 9: 1.0.0 1.0.0  false true", "policy module 10: 1.1.0 1.1.0 1.1.0 false false",
	}, rows)
}

func TestUpdateChangesOnlyTheVersion(t *testing.T) {
	u := versionedUpstream(t)
	sum := func(version string) string { return fmt.Sprintf("%x", sha256.Sum256(listingModule(version))) }
	// Each project has its old text and its new one between « and », with a bar between them.
	for name, c := range map[string]struct{ project, name, version, environment, err string }{
		"in a block":       {project: "sources:\n  - name: web   # 1.0.0\n    helm:\n      version:   '«1.0.0|2.0.0»' # was 1.0.0\n      repo: $REPO\n\n      chart: web\n"},
		"in braces":        {project: "sources: [{name: web, helm: {release: r1.0.0, repo: $REPO, chart: web, version: «1.0.0|1.10.0»}}]", version: "v1.10.0"},
		"on the next line": {project: "sources:\r\n- helm:\r\n    repo: $REPO\r\n    chart: web\r\n    version: # 1.0.0\r\n      «1.0.0|2.0.0»\r\n"},
		"none, in a block": {project: "sources:\n  - helm:\n      chart: web\n«|      version: 1.0.0\n»      repo: $REPO\n", version: "1.0.0"},
		"none, in braces":  {project: "sources: [{helm: {repo: $REPO, «|version: 1.0.0, »chart: web}}]", version: "1.0.0"},
		"beyond a range":   {project: "sources: [{helm: {repo: $REPO, chart: web, version: '«^1|2.0.0»'}}]", version: "2.0.0"},
		"current":          {project: "sources: [{helm: {repo: $REPO, chart: web, version: 2.0.0}}]"},
		"a base":           {project: "vars: {base: «1.0.0|1.2.0»}\nsources: [{kustomize: '$GIT//base?ref=v${base}'}]", name: "app"},
		"a module": {name: "policy", project: "sources: [{path: app.yaml}]\nchecks:\n- use: $OCI/policy:«1.0.0|1.1.0»\n  protocol: krm\n" +
			"  sha256: «" + sum("1.0.0") + "|" + sum("1.1.0") + "»\n"},
		"one environment": {environment: "dev", project: "vars: {v: }\nenvironments: {prod: {vars: {v: 1.0.0}}, dev: {vars: {v: «1.0.0|2.0.0»}}}\n" +
			"sources: [{helm: {repo: $REPO, chart: web, version: '${v}'}}]"},
		"which environment": {err: "pick one with UpdateOptions.Environments", project: "vars: {v: }\nenvironments: {prod: {vars: {v: 1.0.0}}, dev: {vars: {v: 1.0.0}}}\n" +
			"sources: [{helm: {repo: $REPO, chart: web, version: '${v}'}}]"},
		"a version that fails": {project: "sources: [{helm: {repo: $REPO, chart: web, version: 1.0.0}}]", version: "3.0.0-broken", err: "nothing was changed"},
		"no such version":      {project: "sources: [{helm: {repo: $REPO, chart: web, version: 1.0.0}}]", version: "7", err: "has no version 7; the versions are 3.0.0-broken, 2.0.0"},
		"a branch":             {project: "sources: [{name: b, kustomize: '$GIT//base?ref=main'}]", name: "b", err: "name one, as in b@v1.2.0"},
		"no such name":         {project: "sources: [{helm: {repo: $REPO, chart: web}}]", name: "wep", err: `is named "wep"`},
	} {
		t.Run(name, func(t *testing.T) {
			text := kxHeader + u.expand(c.project)
			before, after := alternatives.ReplaceAllString(text, "$1"), alternatives.ReplaceAllString(text, "$2")
			in := inFolder(t, map[string]string{"kx.yaml": before, "app.yaml": configMap})
			in.Environment = c.environment
			_, err := engine.Update(t.Context(), in, engine.UpdateOptions{Name: cmp.Or(c.name, "web"), Version: c.version})
			if c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, after, contentOf(t, "kx.yaml"))
			assert.NoFileExists(t, "kx.lock")
		})
	}
}

var alternatives = regexp.MustCompile(`«([^|]*)\|([^»]*)»`)

func TestUpdateReviewsAndKeepsTheLock(t *testing.T) {
	u := versionedUpstream(t)
	project := kxHeader + u.expand(`sources:
  - {name: web, helm: {repo: $REPO, chart: web, version: ^1, valuesFiles: [values.yaml]}}
  - {name: base, kustomize: "$GIT//base?ref=main"}
transforms:
  - {use: set-labels, select: {name: web, kind: ConfigMap}, with: {team: shop}}
`)
	in := inFolder(t, map[string]string{"kx.yaml": project, "values.yaml": "mode: mine\nreplicaCount: 3\nneverRead: true\n"})
	_, err := engine.Vendor(t.Context(), in, engine.LockOptions{})
	require.NoError(t, err)
	update := func(options engine.UpdateOptions) *engine.UpdateResult {
		options.Name = "web"
		result, err := engine.Update(t.Context(), in, options)
		require.NoError(t, err)
		checked, err := engine.Vendor(t.Context(), in, engine.LockOptions{Check: true})
		require.NoError(t, err)
		require.True(t, checked.Current)
		return result
	}

	// Inside the range only the lock moves, in either direction.
	assert.Equal(t, []string{"kx.lock", "kx.vendor"}, update(engine.UpdateOptions{Version: "1.0.0"}).Files)
	assert.Equal(t, project, contentOf(t, "kx.yaml"))
	lock := contentOf(t, "kx.lock")
	require.Contains(t, lock, "version: 1.0.0")

	dry := update(engine.UpdateOptions{Version: "2.0.0", DryRun: true})
	assert.Equal(t, []string{project, lock}, []string{contentOf(t, "kx.yaml"), contentOf(t, "kx.lock")})
	require.Len(t, dry.Reviews, 1)
	review := dry.Reviews[0]
	assert.EqualError(t, review.LostEffect, `values.yaml:2: the value replicaCount no longer has an effect; did you mean "replicasCount"?`+"\n"+
		"kx.yaml:7: step set-labels: its select matches no object")
	assert.Equal(t, []engine.ChangedDefault{{Source: "web", Path: "tag", Before: []byte(`"a"`), After: []byte(`"c"`)}}, review.ChangedDefaults)
	assert.Contains(t, fmt.Sprint(review.Plan.Risks), "cluster-admin")

	assert.Equal(t, "1.10.0", update(engine.UpdateOptions{}).To)
	assert.Empty(t, update(engine.UpdateOptions{}).Files)
	assert.Equal(t, []string{"kx.yaml", "kx.lock", "kx.vendor"}, update(engine.UpdateOptions{Version: "2.0.0"}).Files)
	_, unchanged, _ := strings.Cut(lock, "kind: git")
	assert.True(t, strings.HasSuffix(contentOf(t, "kx.lock"), unchanged))
	in.Offline = true
	names, _ := renderIn(t, in, "")
	assert.Contains(t, names, "site")
}
