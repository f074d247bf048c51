package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/proxy"
)

var faultSeeds = flag.Int("fault-seeds", 4, "how many seeds TestFaults and TestFaultsOfAFrontEnd run")

// releases are three versions of one installation. Between them objects are created, updated, replaced, filled from
// another and pruned, and whole kinds come and go.
func releases() [][]string {
	web := replaced(deployment("web"), "on-immutable")
	address := filled(configMap("address", "ip: placeholder"), "$.data.ip", gatewayRef, "$.status.loadBalancer.ingress[0].ip")
	return [][]string{
		{widgetCRD(), widget("a", "size: 1"), widget("b", "size: 1"), web, configMap("settings", "k: one", "old: x"), serviceAccount("first-only")},
		{
			widgetCRD("colour: {type: string}"), widget("a", "size: 2, colour: red"), with(web, newSelector), configMap("settings", "k: two"),
			secret("second-only", "k: "+password), role("ClusterRole", "$NS", `""`, "pods", "get"), service("gateway", "LoadBalancer"), address,
		},
		{
			with(web, container("image: app:3")), service("gateway", "LoadBalancer"), address, role("Role", "r", `""`, "pods", "get"),
			binding("Role", "r", "{kind: User, name: u}"), dependsOn(configMap("settings", "k: three"), "apps/namespaces/$NS/Deployment/web"),
		},
	}
}

// state describes all that the releases can leave behind, less what differs between two namespaces.
func (s *scene) state() map[string]string {
	s.Helper()
	state := map[string]string{}
	record := func(kind string, object gjson.Result) {
		name := object.Get("metadata.name").String()
		if name == "default" || name == "kube-root-ca.crt" || object.Get("metadata.labels.kx/history").Exists() {
			return
		}
		content := object.Get("{spec,data,rules,subjects,metadata.deletionTimestamp}").Raw
		switch {
		case kind == "Service":
			content = object.Get("spec.type").Raw
		case kind == "Secret" && name != "second-only":
			content = object.Get("metadata.annotations").Map()["applyset.kubernetes.io/contains-group-kinds"].Raw
		case name == "address":
			gateway, _ := s.find("Service/gateway")
			content = fmt.Sprint(object.Get("data.ip").Raw == gateway.Get("status.loadBalancer.ingress.0.ip").Raw)
		}
		anonymous := strings.NewReplacer(s.ns, "NS")
		state[anonymous.Replace(kind+"/"+name)] = anonymous.Replace(content)
	}
	for _, kind := range []string{"ConfigMap", "Secret", "Service", "ServiceAccount", "Deployment", "Role", "RoleBinding", "Widget"} {
		list, _ := s.find(kind + "/")
		for _, object := range list.Get("items").Array() {
			record(kind, object)
		}
	}
	for _, name := range []string{widgets, "ClusterRole/$NS"} {
		if object, found := s.find(name); found {
			record(object.Get("kind").String(), object)
		}
	}
	return state
}

// chaos runs kx through a proxy that breaks a tenth of its requests.
type chaos struct {
	*scene
	proxy  *proxy.Proxy
	random *rand.Rand
	faults func(proxy.Request) proxy.Fault
	tally  *tally
}

type tally struct{ requests, faults, kills atomic.Int64 }

// run kills kx at its nth write, which still reaches the server or not as the faults have it. With 0 it never does.
func (c chaos) run(args []string, killAt int64) result {
	var writes atomic.Int64
	started := make(chan *process, 1)
	c.proxy.Intercept(func(r proxy.Request) proxy.Fault {
		if r.Write() && writes.Add(1) == killAt {
			_ = (<-started).cmd.Process.Kill() // it may have ended by itself
			c.tally.kills.Add(1)
		}
		fault := c.faults(r)
		if fault != proxy.Pass {
			c.tally.faults.Add(1)
		}
		return fault
	})
	p := c.start(args...)
	started <- p
	r := p.wait().hides(password)
	c.tally.requests.Add(int64(len(c.proxy.Take())))
	if r.code == -1 {
		c.dropLock()
		return r
	}
	return r.ok()
}

func (c chaos) runAndKill(args []string) { c.run(args, 1+c.random.Int64N(12)) }

// cleanStates installs each release in turn with no faults, and returns the states that they lead to.
func cleanStates(s *scene) (states []map[string]string) {
	for _, release := range releases() {
		s.install(release...)
		states = append(states, s.state())
	}
	s.uninstall().ok()
	return states
}

func (s *scene) expectNothingLeft(because ...any) {
	s.Helper()
	require.Empty(s, s.state(), because...)
	assert.Empty(s, s.names("Secret"), because...)
}

func TestFaults(t *testing.T) {
	expected := cleanStates(begin(t))
	var sum tally
	t.Cleanup(func() {
		t.Logf("%d seeds: %d requests, %d faults, %d runs killed", *faultSeeds, sum.requests.Load(), sum.faults.Load(), sum.kills.Load())
	})
	for seed := range uint64(*faultSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := begin(t)
			c := chaos{s, s.proxied(), rand.New(rand.NewPCG(seed, 1)), proxy.Random(seed, 0.1), &sum}
			for range 2 {
				// The run that finishes may be of another release than those that were killed.
				for range 1 + c.random.IntN(2) {
					s.manifests(releases()[c.random.IntN(len(expected))]...)
					c.runAndKill(unattended("apply"))
				}
				release := c.random.IntN(len(expected))
				s.manifests(releases()[release]...)
				c.run(unattended("apply"), 0)
				require.Equal(t, expected[release], s.state(), "release %d", release)
				c.proxy.Intercept(nil)
				s.plan().is()
			}
			c.runAndKill(unattended("delete"))
			c.run(unattended("delete"), 0)
			s.expectNothingLeft()
			assert.Empty(t, s.names("Lease"))
		})
	}
}
