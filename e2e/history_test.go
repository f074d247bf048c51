package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

// byName runs a command on the installation from a folder without its inputs.
func (s *scene) byName(args ...string) result {
	s.Helper()
	elsewhere := *s
	elsewhere.dir = s.TempDir()
	return elsewhere.kx(append(args, "--name", "app", "-n", "$NS")...)
}

// revisions expects the history, each revision as "number status".
func (s *scene) revisions(expected ...string) gjson.Result {
	s.Helper()
	history := gjson.Get(s.byName("history", "-o", "json").ok().stdout, "revisions")
	var found []string
	for _, revision := range history.Array() {
		found = append(found, revision.Get("revision").String()+" "+revision.Get("status").Str)
	}
	require.Equal(s, expected, found, history.Raw)
	return history
}

// storedIn returns the text of the history's Secrets in a namespace, uncompressed.
func (s *scene) storedIn(namespace string) (parts []string) {
	s.Helper()
	list := s.must(s.request("GET", "Secret/"+namespace+"/").Param("labelSelector", "kx/revision-part"))
	for _, data := range list.Get("items.#.data.revision").Array() {
		parts = append(parts, string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(base64.StdEncoding.DecodeString(data.Str)))))))))
	}
	return parts
}

func TestTheWholeNight(t *testing.T) {
	s := begin(t)
	const image = "spec.template.spec.containers.0.image"
	web := func(version string, patches ...string) {
		s.write("web.yaml", with(with(deployment("web"), container("image: 'app:"+version+"'")), patches...))
	}
	s.project("sources: [{name: web, path: web.yaml}, {name: settings, path: settings.yaml}]")
	s.write("settings.yaml", configMap("settings", "mode: one"))
	web("1")
	s.apply()
	web("2")
	s.apply()

	web("3", failing)
	s.write("settings.yaml", configMap("settings", "mode: two"), configMap("extra"))
	bad := s.tryApply("--atomic", shortTimeout).fails("rolled back to revision 2")
	assert.True(t, bad.summary().Get("rollback.ok").Bool(), bad)
	s.expect("Deployment/web", image, "app:2")
	s.expect("ConfigMap/settings", "data.mode", "one")
	s.absent("ConfigMap/extra")

	web("4")
	s.apply("--only", "web")
	s.expect("Deployment/web", image, "app:4")
	s.expect("ConfigMap/settings", "data.mode", "one")
	history := s.revisions("1 succeeded", "2 succeeded", "3 failed", "4 succeeded", "5 succeeded")
	if s.minorVersion() >= 28 { // an older server does not say who the user is
		assert.NotEmpty(t, history.Get("0.user").Str)
	}
	assert.Contains(t, history.Get("2.failure").Str, "Deployment")
	s.byName("history", "2", "5").ok().says("app:2", "app:4").omits("settings")

	s.byName("drift").ok()
	s.kubectl("-n", "$NS", "set", "env", "deployment/web", "DEBUG=1").ok()
	s.byName("drift").exits(2).says("DEBUG", "kubectl-set")

	s.byName(unattended("rollback", "1")...).ok()
	s.expect("Deployment/web", image, "app:1")
	s.present("ConfigMap/settings")

	s.uninstall().ok()
	assert.Empty(t, s.names("Secret"))
	assert.Empty(t, s.names("Lease"))
	s.absent("Deployment/web", "ConfigMap/settings")
}

func TestRunWithoutChangesStoresNothing(t *testing.T) {
	s := begin(t)
	s.install(configMap("a"))
	relay := s.proxied()
	s.apply()
	requests := relay.Take()
	assert.Empty(t, proxy.Writes(requests))
	assert.NotContains(t, fmt.Sprint(requests), ".history.")
	s.revisions("1 succeeded")
}

func TestHistoryKeepsTheNewestAndTheLastGood(t *testing.T) {
	s := begin(t)
	s.project("history: 2", "sources: [{name: app, path: app.yaml}]")
	s.install(configMap("a", "state: good"))
	for n := range 3 {
		s.manifests(configMap("a", fmt.Sprintf("state: bad%d", n)), with(job(fmt.Sprint("j", n)), failing))
		s.tryApply().fails()
	}
	s.revisions("1 succeeded", "3 failed", "4 failed")
	assert.Len(t, s.storedIn("$NS"), 3)
	s.byName(unattended("rollback", "2")...).fails("no revision 2", "1, 3, 4")

	s.byName(unattended("rollback")...).ok()
	s.expect("ConfigMap/a", "data.state", "good")
	assert.Empty(t, s.names("Job"))
	s.revisions("4 failed", "5 succeeded")
}

func TestRevisionKeepsASecretInItsOwnNamespace(t *testing.T) {
	s := begin(t)
	s.create(namespace("$NS-x"))
	s.install(in("$NS-x", secret("db", "password: "+oldPassword)), configMap("copy", "url: 'db://u:"+oldPassword+"@host'"))
	s.install(in("$NS-x", secret("db", "password: "+password)))

	home := strings.Join(s.storedIn("$NS"), "")
	assert.Contains(t, home, `"name":"db"`)
	for _, value := range []string{oldPassword, password} {
		assert.NotContains(t, home, value)
		assert.NotContains(t, home, encoded(value))
		s.byName("history", "1", "2", "--detail").ok().says("password").omits(value, encoded(value))
	}

	s.byName(unattended("rollback")...).ok()
	s.expect("Secret/$NS-x/db", "data.password", encoded(oldPassword))
	s.expect("ConfigMap/copy", "data.url", "db://u:"+oldPassword+"@host")
	s.uninstall().ok()
	assert.Empty(t, s.storedIn("$NS-x"))
}

func TestKilledRunLeavesAnInterruptedRevision(t *testing.T) {
	s := begin(t)
	s.install(configMap("a", "k: one"))
	s.manifests(configMap("a", "k: two"), with(deployment("web"), neverReady))
	run := s.startApply()
	run.untilEvent("applied", "Deployment/web")
	s.revisions("1 succeeded", "2 running")
	require.NoError(t, run.cmd.Process.Kill())
	run.wait()
	s.dropLock()
	s.revisions("1 succeeded", "2 interrupted")

	s.byName(unattended("rollback")...).ok()
	s.expect("ConfigMap/a", "data.k", "one")
	s.absent("Deployment/web")
}

func TestRunThatDoesNotWaitFinishesAnInterruptedRevisionButNoFailedOne(t *testing.T) {
	s := begin(t)
	s.manifests(with(deployment("web"), neverReady))
	run := s.startApply()
	run.untilEvent("applied", "Deployment/web")
	require.NoError(t, run.cmd.Process.Kill())
	run.wait()
	s.dropLock()
	s.apply("--wait=false")
	s.revisions("1 interrupted", "2 succeeded")

	s.manifests(with(deployment("web"), neverReady), configMap("a"))
	s.tryApply(shortTimeout).fails("timed out")
	s.apply("--wait=false")
	s.revisions("1 interrupted", "2 succeeded", "3 failed")
}

func TestFailedFirstInstallRemovesOnlyWhatItCreated(t *testing.T) {
	s := begin(t)
	s.create(configMap("theirs", "k: v"))
	s.manifests(configMap("theirs", "k: v"), configMap("mine"), with(configMap("precious"), kept), with(job("setup"), failing))
	s.tryApply("--rollback-on-failure").fails("Job", "rolled back")
	s.present("ConfigMap/theirs", "ConfigMap/precious")
	s.absent("ConfigMap/mine", "Job/setup", "Secret/kx-app")
}

func TestInstallationWithoutRevisionsGoesBackToWhatTheRunFound(t *testing.T) {
	s := begin(t)
	s.project("history: 0", "sources: [{name: app, path: app.yaml}]")
	s.install(configMap("a", "k: one"), configMap("b"))
	s.revisions()
	s.project("sources: [{name: app, path: app.yaml}]")
	s.manifests(configMap("a", "k: two"), with(job("setup"), failing))
	s.tryApply("--atomic").fails("rolled back")
	s.expect("ConfigMap/a", "data.k", "one")
	s.present("ConfigMap/b")
	s.absent("Job/setup")
}

func TestRollbackWarnsOfWhatItCannotUndo(t *testing.T) {
	s := begin(t)
	s.manifests(configMap("a"), claim("data"))
	s.apply("--wait=false")
	s.manifests(configMap("a"))
	s.apply("--allow-cascade")
	s.byName("rollback", "--dry-run").ok().says("PersistentVolumeClaim", "comes back empty")
	s.absent("PersistentVolumeClaim/data")
}

func TestPartialRunLeavesTheOtherSourcesAlone(t *testing.T) {
	s := begin(t)
	s.project("sources: [{name: db, path: db.yaml}, {name: web-a, path: a.yaml, dependsOn: [db]}, {name: web-b, path: b.yaml}]")
	release := func(version string, more ...string) {
		s.write("db.yaml", append(more, configMap("db", "v: "+version))...)
		s.write("a.yaml", configMap("a", "v: "+version))
		s.write("b.yaml", configMap("b", "v: "+version))
	}
	release("one", configMap("old"))
	s.kx("plan", "--only", "web-a").says("db")
	s.apply()

	release("two")
	s.plan("--only", "web-*").is("update ConfigMap/a", "update ConfigMap/b")
	s.plan("--skip", "web-*").is("update ConfigMap/db", "delete ConfigMap/old")
	s.kx("plan", "--only", "wep-a").fails(`no source matches "wep-a"`, "web-a")
	s.kx("plan", "--only", "").fails("empty")
	s.apply("--only", "web-*", "--skip", "web-b")
	s.plan().is("update ConfigMap/b", "update ConfigMap/db", "delete ConfigMap/old")

	s.apply()
	require.NoError(t, os.RemoveAll(s.dir))
	s.byName(unattended("rollback", "2")...).ok()
	s.expect("ConfigMap/a", "data.v", "two")
	s.expect("ConfigMap/db", "data.v", "one")
	s.present("ConfigMap/old")
}
