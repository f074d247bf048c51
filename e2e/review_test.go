package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestPlanNamesLiveResourcesThatANewCRDBreaks(t *testing.T) {
	s := begin(t)
	const port = "port: {type: integer}"
	s.install(widgetCRD("color: {type: string}", port), widget("ours", "color: red"))
	s.create(widget("painted", "color: blue"), widget("wide", "port: 9000"), widget("fine", "port: 80"))

	s.manifests(widgetCRD("color: {type: string}", "shape: {type: string}", port), widget("ours", "color: red"))
	assert.Empty(t, gjson.Get(s.kx("plan", "-o", "json").ok().stdout, "warnings").Array())

	s.manifests(widgetCRD("port: {type: integer, maximum: 1024}"), widget("ours", "port: 1"))
	s.tryApply().fails("drops the field spec.color", "painted", "--allow-cascade").omits("/ours")
	s.expect("Widget/painted", "spec.color", "blue")
	text := s.kx("plan", "--allow-cascade").ok().stdout
	assert.Regexp(t, `Caution: .* drops the field spec.color, .*: Widget \S+/painted\n`, text)
	assert.Regexp(t, `Caution: .* tightens the rules for spec.port .*: Widget \S+/wide\n`, text)
}

func TestNewStorageVersionMayNotStripLiveResources(t *testing.T) {
	s := begin(t)
	const color = "color: {type: string}"
	s.install(widgetCRD(color))
	s.create(widget("painted", "color: blue"))
	s.manifests(with(widgetCRD(), "spec: {versions: ["+widgetVersion("v1", false, color)+", "+widgetVersion("v2", true)+"]}"))
	s.tryApply().fails("v2 drops the field spec.color", "painted")
}

func TestRisksIgnoreTheServersDefaultsAndSurviveSaving(t *testing.T) {
	s := begin(t)
	s.install(deployment("web"), role("Role", "reader", `""`, "pods", "get"))
	s.manifests(with(deployment("web"), "spec: {template: {spec: {hostPID: true}}}"), role("Role", "reader", `""`, "secrets, pods", "get"))
	risks := gjson.Get(s.kx("plan", "-o", "json", "--out", "plan.kx").ok().stdout, "risks.#.message").Value()
	assert.Equal(t, []any{"gains get on secrets", "gains hostPID", "restarts its pods"}, risks)
	s.kx("apply", "--plan", "plan.kx", "--yes", "--wait=false").ok().says("gains get on secrets")
}
