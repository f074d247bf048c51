package render

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

func chartWith(text string) *helm.Chart {
	return &helm.Chart{
		Metadata:  &helm.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"},
		Templates: []*common.File{{Name: "templates/NOTES.txt", Data: []byte(text)}},
	}
}

func run(ctx context.Context, text string, values map[string]any) (string, error) {
	configured, err := (&Chart{Helm: chartWith(text)}).Configure(values)
	if err != nil {
		return "", err
	}
	out, err := configured.Render(ctx, Input{KubeVersion: common.DefaultCapabilities.KubeVersion})
	if err != nil {
		return "", err
	}
	return out.Notes, nil
}

func TestTemplatesRunAsInHelmsEngine(t *testing.T) {
	values := func() map[string]any {
		return map[string]any{"n": 3.0, "half": 0.5, "s": "text", "list": []any{1.0, "b", nil}, "map": map[string]any{"a": true, "b": []any{2.5}}}
	}
	templates := []string{
		`{{ .Values.missing }}|{{ .Values.missing | quote }}|{{ .Values.list }}|{{ .Values.map }}|{{ .Capabilities.KubeVersion }}|{{ .Chart.Name }}`,
		`{{ toYaml .Values }}{{ toYamlPretty .Values }}{{ toJson .Values }}{{ toToml .Values.map }}{{ toYaml .Values.missing }}`,
		`{{ (fromYaml "a: 1").a }}{{ fromYaml "- x" }}{{ fromYamlArray "[1]" }}{{ fromJson "{" }}{{ fromJsonArray "[]" }}{{ fromToml "a = 1" }}`,
		`{{ mustToDuration "90s" | durationMinutes }} {{ durationRoundTo "61s" "1m" }}`, `{{ mustToDuration "x" }}`, `{{ fromYaml 1 }}`,
		`{{ define "a" }}outer{{ end }}{{ tpl "{{ define \"a\" }}inner{{ end }}{{ include \"a\" . }}{{ tpl \"{{ template \\\"a\\\" }}\" . }}" . }}{{ include "a" . }}`,
		`{{ tpl "" . }}{{ tpl "{{/* */}}" . }}{{ tpl "{{ .x.y }}" (dict "x" dict) }}{{ tpl "{{ .Template.Name }}" . }}`, `{{ tpl "{{" . }}`, `{{ include "none" . }}`,
		`{{ required "m" 0 }}{{ required "m" false }}`, `{{ required "m" "" }}`, `{{ required "m" .Values.missing }}`, `{{ env "HOME" }}`, `{{ kxLeave }}`,
		`{{ eq .Values.missing "a" }}{{ eq .Values.missing nil }}{{ eq .Values.map nil }}{{ eq "a" "b" "a" }}{{ ne true false }}{{ eq .Values.n 3.0 }}`,
		`{{ eq .Values.s 1 }}`, `{{ eq .Values.s true }}`, `{{ eq .Values.map .Values.map }}`, `{{ lt .Values.missing 1 }}`, `{{ lt true false }}`, `{{ eq 1 }}`,
		`{{ lt "a" "b" }}{{ le 1 1 }}{{ gt .Values.half 0.25 }}{{ ge 1 2 }}`,
		`{{ printf "%v %.1f %g %s %5v|%T" .Values.n .Values.n .Values.half .Values.s .Values.n .Values.n }}{{ print 1 2 "a" nil }}{{ html "<" }}{{ join "," .Values.list }}`,
		`{{ printf "%T %s" (add 1 2) (add 1 2) | len | lt 0 }}{{ quote }}{{ cat .Values.n nil }}{{ toString .Values.missing }}{{ toStrings .Values.list }}`,
		`{{ $d := dict "a" 1 }}{{ $_ := set $d "self" $d }}{{ (merge (dict "b" 2) $d).self.self.a }}{{ hasKey $d "a" }}{{ len (list $d) }}{{ (default $d nil).a }}`,
		`{{ range $i, $v := until 4 }}{{ if eq $i 1 }}{{ continue }}{{ else if eq $i 3 }}{{ break }}{{ end }}{{ $v }}{{ else }}none{{ end }}{{ seq 3 }}{{ seq }}`,
		`{{ kindIs "float64" .Values.n }}{{ kindIs "float64" .Values.s }}{{ kindOf .Values.half }}{{ typeOf .Values.list }}{{ typeIs "string" "" }}`,
	}
	for _, text := range templates {
		files, wantErr := engine.Render(chartWith(text), common.Values{"Values": common.Values(values()), "Capabilities": common.DefaultCapabilities})
		got, err := run(t.Context(), text, values())
		assert.Equal(t, wantErr == nil, err == nil, "%s: Helm says %v, and kx %v", text, wantErr, err)
		assert.Equal(t, files["web/templates/NOTES.txt"], got, text)
	}
}

func TestWholeNumbersServeAsIntegersAndFloats(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .Values.n }} {{ quote .Values.n }} {{ toString .Values.n }} {{ print "v" .Values.n }} {{ join "," (list .Values.n) }}`: `45120931 "45120931" 45120931 v45120931 45120931`,
		`{{ printf "%d %v %.1f" .Values.n .Values.n .Values.n }} {{ (toYaml .Values | fromYaml).n }}`:                              "45120931 45120931 45120931.0 45120931",
		`{{ eq .Values.n 45120931 }} {{ gt .Values.n 1.5 }} {{ lt .Values.n 3 }}`:                                                  "true true false",
		`{{ kindIs "float64" .Values.n }} {{ eq (typeOf .Values.n) "float64" }}`:                                                   "true true",
	} {
		for _, n := range []any{int64(45120931), 45120931.0} {
			got, err := run(t.Context(), text, map[string]any{"n": n})
			require.NoError(t, err)
			assert.Equal(t, want, got, "%T", n)
		}
	}
	got, err := run(t.Context(), `{{ kindOf .Values.n }} {{ .Values.n }}`, map[string]any{"n": int64(1<<62 + 1)})
	require.NoError(t, err)
	assert.Equal(t, "int64 4611686018427387905", got)
}

func TestLimits(t *testing.T) {
	const endless = `{{ $d := dict }}{{ $_ := set $d "self" $d }}`
	const large = `{{ $s := repeat 1000000 "x" }}`
	want := map[string]string{
		endless + `{{ merge $d $d }}`:                                            "holds itself",
		`{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ $l }}`: "larger than the limit",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:          "call each other",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:        "call each other",
		large + `{{ replace "x" $s $s }}`:                                        "asks replace for",
		large + `{{ regexReplaceAll "x" (trunc 1000 $s) $s }}`:                   "asks regexReplaceAll for",
		large + `{{ join $s (until 1000) }}`:                                     "asks join for",
		large + `{{ wrapWith 1 $s $s }}`:                                         "asks wrapWith for",
		large + `{{ printf (repeat 1000 "%[1]s") $s }}`:                          "asks printf for",
		`{{ printf (repeat 1000 "%999999d") 1 }}`:                                "asks printf for",
		`{{ seq 1 1 2000000000 }}`:                                               "asks seq for",
		large + `{{ range 40 }}{{ $s = print $s $s }}{{ end }}`:                  "larger than the limit",
		large + `{{ range 100 }}{{ $s }}{{ end }}`:                               "its output is larger",
	}
	for _, use := range []string{"$d", "toYaml $d", "toYamlPretty $d", "toToml $d", "toJson $d", "deepCopy $d", "quote $d", `printf "%v" $d`, "dict $d 1", "list $d", "int $d"} {
		want[fmt.Sprintf("%s{{ %s }}", endless, use)] = "holds itself"
	}
	for text, message := range want {
		_, err := run(t.Context(), text, nil)
		require.ErrorAs(t, err, new(LimitError), text)
		assert.ErrorContains(t, err, message, text)
		assert.True(t, strings.HasPrefix(err.Error(), "web/templates/NOTES.txt: ") && len(err.Error()) < 300, err.Error())
	}
}

func TestMemoryLimitCountsOnlyTheChartsOwn(t *testing.T) {
	crowded := &limits{ctx: t.Context(), deadline: newLimits(t.Context()).deadline, heapSize: func() uint64 { return 4 * maxMemory }}
	crowded.count(maxMemory / 2)
	assert.NotPanics(t, func() { crowded.tick() })
	crowded.count(maxMemory)
	assert.PanicsWithError(t, "its templates use more than the limit of 1 GiB of memory", func() { crowded.tick() })

	wasteful := &limits{ctx: t.Context(), deadline: crowded.deadline, heapSize: func() uint64 { return 1 << 20 }}
	wasteful.count(maxMemory + 1)
	assert.NotPanics(t, func() { wasteful.tick() }, "garbage does not count")
}

func TestErrorNamesTheTemplateAndTheCause(t *testing.T) {
	_, err := run(t.Context(), "{{ define \"a\" }}{{ .x.y.z }}{{ end }}\n{{ include \"a\" dict }}", nil)
	assert.EqualError(t, err, `web/templates/NOTES.txt:2:3, by way of template: web/templates/NOTES.txt:1:21: executing "a" at <.x.y.z>: nil pointer evaluating interface {}.y`)
}
