package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/testing/chartvalues"
)

// costRow is the most CPU time that some work may take, as a multiple of other work.
type costRow struct {
	work, base string
	limit      float64
}

// compareCPU adds a row, and fails if the work is over its limit.
func (b *bench) compareCPU(row costRow, base, work []string, env ...string) error {
	command := func(name string, args []string) contender {
		return contender{name: name, run: func() (sample, error) { return b.execute(env, append([]string{b.kx}, args...)...) }}
	}
	figures, err := b.race(command(row.base, base), command(row.work, work))
	if err != nil {
		return err
	}
	seconds := func(f figure) string { return fmt.Sprintf("%.3g s", f.cpu.Seconds()) }
	ratio := figures[1].cpu.Seconds() / figures[0].cpu.Seconds()
	b.report.costs = append(b.report.costs, []string{row.work, seconds(figures[1]), row.base, seconds(figures[0]), fmt.Sprintf("%.1f×", ratio)})
	if ratio > row.limit {
		return fmt.Errorf("%s takes %.1f times the CPU of %s, and the limit is %.1f", row.work, ratio, row.base, row.limit)
	}
	return nil
}

const sensitiveTemplate = `{{- range until (int .Values.count) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app-{{ . }}}
data:
  header: Basic {{ printf "app-%d:%s" . $.Values.password | b64enc }}
  settings: {{ dict "index" . "password" $.Values.password | toYaml | quote }}
{{- end }}
`

// costOfSensitive plans a project in which every object depends on a variable, with and without declaring it sensitive.
func (b *bench) costOfSensitive() error {
	n := 2000 / b.divisor
	project := projectHeader + fmt.Sprintf("vars: {password: }\nsources: [{name: app, helm: {chart: ./secretive, values: {count: %d, password: '${password}'}}}]\n", n) +
		"transforms: [{use: set-labels, with: {team: shop}}]\n"
	err := errors.Join(
		b.write("secretive/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n"), b.write("secretive/templates/all.yaml", sensitiveTemplate),
		b.write("open.yaml", project), b.write("sensitive.yaml", project+"sensitive: [password]\n"))
	if err != nil {
		return err
	}
	row := costRow{fmt.Sprintf("Plan of %s objects that all depend on a sensitive value", count(n)), "the same value, not sensitive", 2.2}
	return b.compareCPU(row, []string{"plan", "--offline", "-c", "open.yaml"}, []string{"plan", "--offline", "-c", "sensitive.yaml"}, "KX_VAR_password=Xq93kdLwp27vb")
}

// costOfWhy asks about two fields of kube-prometheus-stack, given 100 values. No value sets the second, which is the
// costly case: every switch must then be ruled out.
func (b *bench) costOfWhy() error {
	chart, err := filepath.Abs(filepath.Join(b.charts, "kube-prometheus-stack"))
	defaults, readErr := chartvalues.Defaults(chart)
	if err := errors.Join(err, readErr); err != nil {
		return fmt.Errorf("name a folder with kube-prometheus-stack in it, with -charts or KX_CHARTS: %w", err)
	}
	// The values repeat the defaults, since a chart refuses many made-up ones.
	settings := chartvalues.Changed(defaults, rand.New(rand.NewPCG(1, 1)))[:99]
	for i := range settings {
		settings[i].Value, _ = fieldpath.Get(defaults, settings[i].Path)
	}
	settings = append(settings, chartvalues.Setting{Path: fieldpath.Path{"prometheusOperator", "image", "tag"}, Value: "v0.80.0"})
	project := projectHeader + fmt.Sprintf("sources: [{name: app, helm: {chart: %q, valuesFiles: [why-values.yaml]}}]\n", chart)
	if err := errors.Join(b.write("why.yaml", project), b.write("why-values.yaml", string(chartvalues.YAML(settings...)))); err != nil {
		return err
	}
	render, why := []string{"render", "-c", "why.yaml"}, []string{"why", "-c", "why.yaml", "Deployment/app-kube-prometheus-stack-operator"}
	return errors.Join(
		b.compareCPU(costRow{"kx why, for a field that one of 100 values sets", "kx render", 10}, render, slices.Concat(why, []string{"spec.template.spec.containers[0].image"})),
		b.compareCPU(costRow{"kx why, for a field that none of them sets", "kx render", 10}, render, slices.Concat(why, []string{"spec.replicas"})))
}
