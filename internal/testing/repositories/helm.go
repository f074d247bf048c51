package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kx-engine/kx/internal/object"
)

func (j judgement) helmRelease(o object.JSON) ([]byte, error) {
	spec, wanted := o.Get("spec"), o.Get("spec", "chart", "spec")
	chart := j.archive(wanted.Get("chart").Text(), wanted.Get("version").Text())
	if source := j.find(spec.Get("chartRef"), o); source != nil {
		chart = j.archive(path.Base(source.Get("spec", "url").Text()), cmp.Or(source.Get("spec", "ref", "semver").Text(), source.Get("spec", "ref", "tag").Text()))
	} else if wanted.Get("sourceRef", "kind").Is("GitRepository") {
		chart = "./" + wanted.Get("chart").Text()
	}
	name, namespace := o.Name(), o.Namespace()
	if target := spec.Get("targetNamespace").Text(); target != "" {
		name, namespace = target+"-"+name, target
	}
	var args []string
	for i, reference := range spec.Get("valuesFrom").Elements() {
		text, known := entries(j.find(reference, o))[cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")]
		switch target := reference.Get("targetPath").Text(); {
		case target != "" && !known:
			return nil, errNotJudged
		case target != "":
			args = append(args, "--set", target+"="+text)
		case known:
			args = append(args, "-f", j.write(fmt.Sprint("values", i), []byte(text)))
		}
	}
	if wanted.Get("valuesFiles").Filled() {
		return nil, errNotJudged
	}
	if !spec.Get("install", "crds").Is("Skip") {
		args = append(args, "--include-crds")
	}
	stream, err := j.helmTemplate(cmp.Or(spec.Get("releaseName").Text(), name), chart, namespace, append(args, "-f", j.write("values", spec.Get("values"))))
	steps := spec.Get("postRenderers").List()
	if metadata := spec.Get("commonMetadata"); metadata.Filled() {
		patch := object.Encode(map[string]any{"kind": "any", "metadata": metadata.Merge(object.JSON(`{"name":"any"}`)).Decode()})
		steps = append(steps, object.Encode(map[string]any{"kustomize": map[string]any{
			"patches": []any{map[string]any{"patch": string(patch), "target": map[string]any{"name": ".*"}}},
		}}))
	}
	for _, step := range steps {
		if err == nil {
			j.write("objects.yaml", stream)
			j.write("kustomization.yaml", step.Get("kustomize").Merge(object.JSON(`{"resources":["objects.yaml"]}`)))
			stream, err = output(exec.Command("kustomize", "build", j.scratch))
		}
	}
	return stream, err
}

func (j judgement) application(o object.JSON) (stream []byte, _ error) {
	for _, source := range append(o.Get("spec", "sources").List(), o.Get("spec", "source")) {
		dir, helm := "./"+source.Get("path").Text(), source.Get("helm")
		var more []byte
		var err error
		switch chart := source.Get("chart").Text(); {
		case chart != "":
			more, err = j.argoChart(o, helm, j.archive(path.Base(chart), source.Get("targetRevision").Text()), "")
		case dir == "./":
		case source.Get("kustomize").Filled():
			err = errNotJudged
		case exists(filepath.Join(dir, "kustomization.yaml")):
			more, err = output(exec.Command("kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", dir))
		case exists(filepath.Join(dir, "Chart.yaml")):
			more, err = j.argoChart(o, helm, dir, dir)
		}
		if err != nil {
			return nil, err
		}
		stream = slices.Concat(stream, []byte("\n---\n"), more)
	}
	return stream, nil
}

func (j judgement) argoChart(o, helm object.JSON, chart, dir string) ([]byte, error) {
	var args []string
	for _, file := range helm.Get("valueFiles").Elements() {
		name := filepath.Join(dir, file.Text())
		if strings.ContainsAny(file.Text()[:1], "$/") {
			_, name, _ = strings.Cut(file.Text(), "/")
		}
		if exists(name) {
			args = append(args, "-f", name)
		}
	}
	values := helm.Get("valuesObject")
	if values.Unset() {
		values = []byte(helm.Get("values").Text())
	}
	args = append(args, "-f", j.write("values", values))
	for _, parameter := range helm.Get("parameters").Elements() {
		flag := "--set"
		if string(parameter.Get("forceString")) == "true" {
			flag = "--set-string"
		}
		args = append(args, flag, parameter.Get("name").Text()+"="+parameter.Get("value").Text())
	}
	if string(helm.Get("skipCrds")) != "true" {
		args = append(args, "--include-crds")
	}
	return j.helmTemplate(cmp.Or(helm.Get("releaseName").Text(), o.Name()), chart, o.Get("spec", "destination", "namespace").Text(), args)
}

// helmTemplate tells the chart of the unit's APIs. It skips the chart's schema, which may refer to the network.
func (j judgement) helmTemplate(release, chart, namespace string, args []string) ([]byte, error) {
	if !exists(chart) {
		return nil, errNotJudged
	}
	var apis []string
	for _, o := range j.unit {
		apis = append(apis, o.Get("apiVersion").Text(), o.Get("apiVersion").Text()+"/"+o.Get("kind").Text())
		if o.Get("kind").Is("CustomResourceDefinition") {
			for _, version := range o.Get("spec", "versions").Elements() {
				api := o.Get("spec", "group").Text() + "/" + version.Get("name").Text()
				apis = append(apis, api, api+"/"+o.Get("spec", "names", "kind").Text())
			}
		}
	}
	slices.Sort(apis)
	args = append(args, "--skip-schema-validation", "--kube-version", "v"+j.kubeVersion+".0", "-n", cmp.Or(namespace, "default"), "--api-versions", strings.Join(slices.Compact(apis), ","))
	return output(exec.Command("helm", append([]string{"template", release, chart}, args...)...))
}

// archive returns the newest archive of a chart that fits a version or a range, or a path that does not exist.
func (j judgement) archive(name, wanted string) (newest string) {
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	files, _ := filepath.Glob(filepath.Join(j.charts, name+"-*.tgz"))
	var highest *semver.Version
	for _, file := range files {
		version, versionErr := semver.NewVersion(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), name+"-"), ".tgz"))
		if err == nil && versionErr == nil && constraint.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			newest, highest = file, version
		}
	}
	return newest
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
