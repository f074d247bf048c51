package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const gatewayRef = "{kind: Service, name: gateway}"

func TestLoadBalancerAddressIsUnknownThenPassedOn(t *testing.T) {
	s := begin(t)
	s.example("service-address")
	p := s.plan()
	assert.Equal(t, map[string]output{"address": {}, "port": {Known: true, Value: 443.0}}, p.Outputs)
	assert.True(t, p.diff("ConfigMap/endpoints", "data.url").Unknown)
	s.kx("plan").ok().says("(known after apply)")

	// The address is waited for even when nothing else is.
	release := s.cp.Hold(s.ns+"-x", "gateway")
	run := s.startApply("--wait=false")
	run.untilEvent("applied", "Service/gateway")
	s.staysAbsent("ConfigMap/$NS-x/endpoints")
	release()
	r := run.wait().ok()

	address := s.field("Service/$NS-x/gateway", "status.loadBalancer.ingress.0.ip")
	require.NotEmpty(t, address)
	s.expect("ConfigMap/$NS-x/endpoints", "data.url", "https://"+address+"/")
	assert.Contains(t, r.summary().Get("outputs.address").Raw, address)
	assert.Equal(t, address+"\n", s.kx("output", "address").ok().stdout)
	s.kx("output").ok().says("address", address, "443")
	assert.Contains(t, gjson.Parse(s.kx("output", "-o", "json").ok().stdout).Raw, address)
	s.kx("output", "addr").fails("address")
	assert.Equal(t, output{Known: true, Value: address}, s.plan().Outputs["address"])
	s.settled()

	s.edit("Service/$NS-x/gateway", "status: {loadBalancer: {ingress: [{ip: 127.98.0.1}]}}", "status")
	assert.Equal(t, "https://127.98.0.1/", s.plan().is("update ConfigMap/endpoints").diff("ConfigMap/endpoints", "data.url").After)
}

func TestWhatTheServerFillsInIsNeverGuessed(t *testing.T) {
	s := begin(t)
	outputs := []string{"sources: [{name: app, path: app.yaml}]", "outputs:"}
	for name, path := range map[string]string{
		"uid": ".metadata.uid", "ip": ".spec.clusterIP", "node": ".spec.ports[0].nodePort", "address": ".status.loadBalancer.ingress[0].ip",
	} {
		outputs = append(outputs, "  "+name+": {from: {kind: Service, namespace: $NS, name: gateway}, jsonpath: '{"+path+"}'}")
	}
	known := func(args ...string) (names []string) {
		for name, o := range s.plan(args...).Outputs {
			if o.Known {
				names = append(names, name)
			}
		}
		return names
	}
	s.install(service("gateway", "ClusterIP"))
	s.project(outputs...)

	s.manifests(service("gateway", "LoadBalancer"))
	assert.ElementsMatch(t, []string{"uid", "ip"}, known(), "an update that allocates")
	for _, d := range s.plan().change("Service/gateway").Diff {
		if strings.Contains(d.Path, "nodePort") {
			assert.True(t, d.Unknown && d.After == nil, d)
		}
	}
	s.apply()
	assert.Len(t, known(), 4)

	s.manifests(annotated(service("gateway", "LoadBalancer"), "kx/replace", "always"))
	assert.Empty(t, known(), "a replacement")
	s.uninstall().ok()
	assert.Empty(t, known(), "a creation")
	s.kx("plan", "-o", "json").ok().omits("127.96.")
}

func TestMutationKeepsTheSourcesType(t *testing.T) {
	s := begin(t)
	s.install(widgetCRD(), service("gateway", "NodePort"), filled(widget("w", "size: 1"), "$.spec.size", gatewayRef, "$.spec.ports[?(@.port==80)].nodePort"))
	assert.Equal(t, s.get("Service/gateway").Get("spec.ports.0.nodePort").Raw, s.get("Widget/w").Get("spec.size").Raw)
	s.settled()
}

func TestMutationFollowsItsSourceInTheSameRun(t *testing.T) {
	s := begin(t)
	copied := filled(configMap("copy", "v: placeholder"), "$.data.v", "{kind: ConfigMap, name: source}", "$.data.v")
	s.install(configMap("source", "v: one"), copied)
	s.manifests(configMap("source", "v: two"), copied)
	s.plan().is("update ConfigMap/source", "update ConfigMap/copy")
	s.apply()
	s.expect("ConfigMap/copy", "data.v", "two")
}

func TestMutationMistakesAreErrors(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ target, source, word string }{
		"no such target field": {"$.data.missing", gatewayRef, "missing"},
		"no such source":       {"$.data.v", "{kind: Service, name: nowhere}", "nowhere"},
		"itself":               {"$.data.v", "{kind: ConfigMap, name: a}", "app.yaml:3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.manifests(service("gateway", "ClusterIP"), filled(configMap("a", "v: x"), c.target, c.source, "$.spec.clusterIP"))
			s.tryApply(shortTimeout).fails(c.word)
			s.absent("Service/gateway")
		})
	}
}
