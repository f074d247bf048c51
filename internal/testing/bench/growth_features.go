package main

import (
	"fmt"
	"strings"
)

// These documents are for repeat, or for spread.
const (
	mutation = "---\n{apiVersion: v1, kind: ConfigMap, data: {key: value}, metadata: {name: c<n>, annotations: {config.kubernetes.io/apply-time-mutation: " +
		"'[{sourceRef: {kind: ConfigMap, name: c<n-1>}, sourcePath: $.data.key, targetPath: $.data.key}]'}}}\n"
	addressReader = "---\n{apiVersion: v1, kind: ConfigMap, data: {key: value}, metadata: {name: c<n>, annotations: {config.kubernetes.io/apply-time-mutation: " +
		"'[{sourceRef: {kind: Service, name: s<n>}, sourcePath: $.spec.clusterIP, targetPath: $.data.key}]'}}}\n"
	ownRepository = "{kind: GitRepository, name: flux-system, namespace: flux-system}"
	kustomization = "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: k<n>, namespace: flux-system}, " +
		"spec: {interval: 1h, prune: true, path: ./apps/<n>, targetNamespace: web, sourceRef: " + ownRepository + "}}\n"
	helmRelease = "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: r<n>, namespace: web}, " +
		"spec: {interval: 1h, values: {key: v<n>}, chart: {spec: {chart: ./c, sourceRef: " + ownRepository + "}}}}\n"
	applicationSet = "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: all, namespace: argocd}, spec: {" +
		"generators: [{git: {repoURL: 'https://git.example/r', revision: HEAD, directories: [{path: 'apps/*'}]}}], " +
		"template: {metadata: {name: 'a{{path.basename}}'}, spec: {project: default, source: {repoURL: 'https://git.example/r', path: '{{path}}'}, " +
		"destination: {name: in-cluster, namespace: web}}}}}\n"

	firstValue = firstMap + "data:\n  key: value\n"
	// valuesTemplate prints the values under "data", and makes a password.
	valuesTemplate = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {{ .Values.data | default (dict \"key\" (.Values.key | default \"none\")) | toJson }}\n" +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, stringData: {password: {{ randAlphaNum 16 | quote }}}}\n"
)

// withChart adds the chart ./c.
func (f files) withChart() files {
	return f.with("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}").with("c/values.yaml", "{key: '', data: {}}").with("c/templates/all.yaml", valuesTemplate)
}

// chartWith is a project with one chart and a file of values.
func chartWith(values string) files {
	return files{"kx.yaml": projectHeader + "sources: [{name: c, helm: {chart: ./c, valuesFiles: [values.yaml]}}]\n", "values.yaml": values}.withChart()
}

func manyCharts(n int, values, rest string) files {
	return files{"kx.yaml": projectHeader + rest + "sources:\n" + repeat(n, "  - {name: r<n>, helm: {chart: ./c, values: {"+values+"}}}\n")}.withChart()
}

// delivered is a repository in which one file has the controller's objects, and each of n folders a document.
func delivered(n int, controllers, document string) files {
	all := spread(n, "apps/<n>/in.yaml", document, "")
	delete(all, "kx.yaml")
	return all.with("cluster/all.yaml", controllers)
}

func fluxFolders(n int) files { return delivered(n, repeat(n, kustomization), configMap) }

// changed returns the same files with another value in each ConfigMap.
func changed(input func(int) files) func(int) files {
	return func(n int) files {
		all := input(n)
		for name, content := range all {
			all[name] = strings.ReplaceAll(content, "key: value\n", "key: other\n")
		}
		return all
	}
}

var featureDimensions = []dimension{
	{name: "chain-of-mutations", size: 200, command: "plan --offline", input: objects(firstValue, mutation)},
	{name: "values-known-after-apply", size: 300, command: "plan --offline", input: objects("", service+addressReader)},
	{name: "values-unknown-to-a-chart", size: 300, command: "lint", input: func(n int) files { return chartWith(repeat(n, "unknown<n>: v<n>\n")) }},
	{name: "values-traced", size: 300, command: "why ConfigMap/c data.k1", input: func(n int) files { return chartWith("data:\n" + repeat(n, "  k<n>: v<n>\n")) }},
	{name: "values-sensitive", size: 200, command: "plan --offline", input: func(n int) files {
		rest := "vars:\n" + repeat(n, "  v<n>: long-password-<n>\n") + "sensitive: [" + repeat(n, "v<n>, ") + "]\n"
		return files{"kx.yaml": projectHeader + rest + "sources: [{name: c, helm: {chart: ./c, values: {data: {" + repeat(n, "k<n>: '${v<n>}', ") + "}}}}]\n"}.withChart()
	}},
	{name: "charts", size: 30, command: "plan --offline", input: func(n int) files { return manyCharts(n, "", "") }},
	{name: "objects-html", size: 300, command: "plan --offline -o html", input: manyApplications},
	{name: "objects-under-an-allow", size: 1000, command: "render -t t.star,allow.write=data.*", input: func(n int) files {
		return project(configMaps(n)+repeat(n/10, secret), "").
			with("t.star", "def transform(obj):\n    if obj['kind'] == 'ConfigMap':\n        obj['data']['key'] = 'w'\n")
	}},
	{name: "objects-reviewed", size: 300, command: "plan --against HEAD -o markdown", committed: manyApplications, input: changed(manyApplications)},
	{name: "health-rules", size: 100, command: "render", input: func(n int) files {
		return project(firstMap, "health:\n"+repeat(n, "  - {apiVersion: example.com/v1, kind: K<n>, ready: status.count == <n>}\n"))
	}},
	{name: "flux-kustomizations", size: 50, command: "lint .", input: fluxFolders},
	{name: "flux-releases", size: 30, command: "lint .", input: func(n int) files { return files{"cluster/all.yaml": repeat(n, helmRelease)}.withChart() }},
	{name: "flux-reviewed", size: 50, command: "plan . --against HEAD", committed: fluxFolders, input: changed(fluxFolders)},
	{name: "argo-applications", size: 100, command: "lint .", input: func(n int) files { return delivered(n, applicationSet, configMap) }},
}

var featureScenarios = []scenario{
	{name: "cluster-mutations", size: 40, stages: []stage{{"install", applyCommand}, {"no change", "plan"}, {"delete", "delete --yes"}}, input: func(n, release int) files {
		return atRelease(release, firstValue+repeat(n, mutation), "")
	}},
	{
		name: "cluster-charts", size: 10, input: func(n, release int) files { return manyCharts(n, fmt.Sprint("key: r", release), "name: growth\n") },
		stages: []stage{
			{"install", applyCommand}, {"no change", "plan"}, {"upgrade", applyCommand}, {"rights", "plan -o rbac"}, {"list", "list"},
			{"get", "get manifests"}, {"roll one back", "rollback --only r1 --yes"}, {"delete", "delete --yes"},
		},
	},
}
