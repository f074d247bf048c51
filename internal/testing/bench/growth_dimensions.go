package main

import (
	"fmt"
	"strings"
)

const projectHeader = "apiVersion: kx/v1\nkind: Project\n"

// These documents are for repeat.
const (
	configMap = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c<n>\ndata:\n  key: value\n"
	workload  = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: d<n>\nspec:\n  selector: {matchLabels: {app: d<n>}}\n" +
		"  template:\n    metadata: {labels: {app: d<n>}}\n    spec:\n      serviceAccountName: shared\n" +
		"      containers:\n        - name: main\n          image: app:1\n          envFrom: [{configMapRef: {name: c<n>}}]\n"
	service = "---\n{apiVersion: v1, kind: Service, metadata: {name: s<n>}, spec: {selector: {app: d<n>}, ports: [{port: 80}]}}\n"
	budget  = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: p<n>}, spec: {minAvailable: 0, selector: {matchLabels: {app: d<n>}}}}\n"
	binding = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b<n>}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: shared, namespace: default}]}\n"
	secret  = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s<n>}, stringData: {password: long-password-<n>}}\n"
	link    = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c<n>, annotations: {config.kubernetes.io/depends-on: /namespaces/default/ConfigMap/c<n-1>}}}\n"
	custom  = "---\n{apiVersion: g<n>.example.com/v1, kind: Widget, metadata: {name: w}}\n"
	webhook = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: h<n>}, webhooks: [{name: h.example.com, " +
		"sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: s<n>}}, " +
		"rules: [{apiGroups: [g<n>.example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]}]}\n"

	account  = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: shared}}\n"
	firstMap = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c0\n"
	onePod   = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers:\n"
)

func definition(group, properties string) string {
	return fmt.Sprintf("---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s}, spec: {group: %[1]s, "+
		"scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, "+
		"schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[2]s}}}}}}]}, status: {storedVersions: []}}\n", group, properties)
}

// project reads in.yaml, and has those further lines.
func project(manifests, rest string) files {
	return files{"in.yaml": manifests, "kx.yaml": projectHeader + "sources: [{path: in.yaml}]\n" + rest}
}

func (f files) with(name, content string) files {
	f[name] = content
	return f
}

// objects is a project of a head and n copies of some documents.
func objects(head, documents string) func(int) files {
	return func(n int) files { return project(head+repeat(n, documents), "") }
}

func applications(n int) string { return account + repeat(n, workload+configMap+service) }

func manyApplications(n int) files { return project(applications(n), "") }

// builtIn runs one step over many objects.
func builtIn(name, with string) dimension {
	return dimension{name: "objects-" + name, size: 500, command: "render", input: func(n int) files {
		return project(applications(n), fmt.Sprintf("transforms: [{use: %s, select: {kind: [Deployment, ConfigMap]}, with: {%s}}]\n", name, with))
	}}
}

func wideMap(n int) string { return firstMap + "data:\n" + repeat(n, "  k<n>: v\n") }

// keysStep runs one step, whose settings have an entry for each key, over one wide object.
func keysStep(name, before, entry, after string) dimension {
	return dimension{name: "keys-" + name, size: 2000, command: "render", input: func(n int) files {
		return project(wideMap(n), "transforms: [{"+before+repeat(n, entry+", ")+after+"}]\n")
	}}
}

// script runs a script that sets each key of each ConfigMap.
func script(name string, size int, manifests func(int) string, file string) dimension {
	source := map[string]string{
		"t.star": "def transform(obj):\n    for k in obj['data'].keys():\n        obj['data'][k] = 'w'\n",
		"t.py":   "def transform(obj: dict) -> None:\n    for k in obj['data']:\n        obj['data'][k] = 'w'\n",
		"t.js":   "export function transform(obj) { for (const k in obj.data) obj.data[k] = 'w'; }\n",
	}[file]
	return dimension{name: name, size: size, command: "render -t " + file, input: func(n int) files { return project(manifests(n), "").with(file, source) }}
}

func configMaps(n int) string { return repeat(n, configMap) }

// spread puts each copy of a text into a file of its own, and writes the project's further lines.
func spread(n int, path, text, rest string) files {
	all := files{"kx.yaml": projectHeader + rest}
	for i := range n {
		number := strings.NewReplacer("<n>", fmt.Sprint(i+1))
		all[number.Replace(path)] = number.Replace(text)
	}
	return all
}

var dimensions = []dimension{
	{name: "objects-render", size: 1000, command: "render", input: manyApplications},
	{name: "objects-explain", size: 500, command: "render --explain -t set-labels,a=b", input: manyApplications},
	{name: "objects-lint", size: 500, command: "lint", input: manyApplications},
	{name: "objects-graph", size: 500, command: "graph", input: manyApplications},
	{name: "objects-images", size: 500, command: "images", input: manyApplications},
	{name: "objects-plan", size: 500, command: "plan --offline --detail", input: manyApplications},
	{name: "objects-markdown", size: 500, command: "plan --offline -o markdown", input: manyApplications},
	{name: "objects-secrets", size: 500, command: "plan --offline -o json", input: objects("", secret+configMap)},
	builtIn("set-labels", "a: b"),
	builtIn("set-annotations", "a: b"),
	builtIn("set-namespace", "namespace: other"),
	builtIn("set-image", "registry: mirror.example.com"),
	builtIn("remove-field", "path: data.key"),
	builtIn("patch", "patch: {metadata: {labels: {a: b}}}"),
	builtIn("config-hash", ""),
	builtIn("trim-annotations", "patterns: [a]"),
	builtIn("drop", ""),
	script("objects-starlark", 2000, configMaps, "t.star"),
	script("objects-javascript", 2000, configMaps, "t.js"),
	script("objects-python", 2000, configMaps, "t.py"),
	{name: "objects-chart", size: 1000, command: "render", input: func(n int) files {
		return files{
			"kx.yaml": projectHeader + "sources: [{name: c, helm: {chart: ./c}}]\n", "c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
			"c/templates/all.yaml": configMaps(n),
		}
	}},

	{name: "keys-lint", size: 8000, command: "lint", input: func(n int) files { return project(wideMap(n), "") }},
	{name: "keys-plan", size: 8000, command: "plan --offline --detail", input: func(n int) files { return project(wideMap(n), "") }},
	script("keys-starlark", 3000, wideMap, "t.star"),
	script("keys-javascript", 3000, wideMap, "t.js"),
	script("keys-python", 3000, wideMap, "t.py"),
	keysStep("set-labels", "use: set-labels, with: {", "k<n>: v", "}"),
	keysStep("remove-field", "use: remove-field, with: {path: [", "data.k<n>", "]}"),
	keysStep("strategic-patch", "use: patch, with: {patch: {data: {", "k<n>: w", "}}}"),
	keysStep("merge-patch", "use: patch, with: {type: merge, patch: {data: {", "k<n>: w", "}}}"),
	keysStep("json-patch", "use: patch, with: {patch: [", "{op: replace, path: /data/k<n>, value: w}", "]}"),
	{name: "containers-set-image", size: 1000, command: "render -t set-image,newTag=2", input: objects(onePod, "    - name: c<n>\n      image: app:1\n")},
	{name: "containers-lint", size: 1000, command: "lint", input: objects(onePod, "    - {name: c<n>, image: 'app:1', ports: [{containerPort: <n>}]}\n")},
	{name: "variables-of-a-container", size: 2000, command: "lint", input: objects(onePod+"    - name: c\n      image: app:1\n      env:\n", "        - {name: V<n>, value: $(V<n-1>)}\n")},

	{name: "steps", size: 200, command: "render", input: func(n int) files {
		return project(configMaps(20), "transforms:\n"+repeat(n, "  - {use: set-labels, with: {step: s<n>}}\n"))
	}},
	{name: "files", size: 500, command: "lint", input: func(n int) files { return spread(n, "in/<n>.yaml", configMap, "sources: [{path: in}]\n") }},
	{name: "sources", size: 300, command: "plan --offline", input: func(n int) files {
		return spread(n, "<n>.yaml", configMap, "sources:\n"+repeat(n, "  - {name: s<n>, path: <n>.yaml}\n"))
	}},
	{name: "variables", size: 1000, command: "render", input: func(n int) files {
		return project(firstMap, "vars:\n  v0: x\n"+repeat(n, "  v<n>: ${v<n-1>}\n"))
	}},
	{name: "variables-that-are-set", size: 1000, command: "render --var-file vars.json", input: func(n int) files {
		return project(firstMap, "vars:\n  v0: 0\n"+repeat(n, "  v<n>: <n>\n")).with("vars.json", "{"+repeat(n, `"v<n>": <n>0, `)+`"v0": 1}`)
	}},
	{name: "sources-in-json", size: 400, command: "render", input: func(n int) files {
		all := spread(n, "<n>.yaml", configMap, "").with("0.yaml", firstMap)
		return all.with("kx.yaml", `{"apiVersion": "kx/v1", "kind": "Project", "sources": [`+repeat(n, `{"path": "<n>.yaml"}, `)+`{"path": "0.yaml"}]}`)
	}},
	{name: "included-dependencies", size: 2000, command: "render", input: func(n int) files {
		sources := "sources:\n  - {name: s0, path: 0.yaml}\n" + repeat(n, "  - {name: s<n>, path: <n>.yaml, dependsOn: [s<n-1>]}\n")
		return spread(n, "p/<n>.yaml", configMap, "include: [p]\n").with("p/0.yaml", firstMap).with("p/kx.yaml", projectHeader+sources)
	}},
	{name: "includes", size: 100, command: "plan --offline", input: func(n int) files {
		all := spread(n, "p<n>/kx.yaml", projectHeader+"sources: [{name: s<n>, path: ../<n>.yaml}]\n", "include:\n"+repeat(n, "  - p<n>/kx.yaml\n"))
		for name, content := range spread(n, "<n>.yaml", configMap, "") {
			if name != "kx.yaml" {
				all[name] = content
			}
		}
		return all
	}},
	{name: "environments", size: 50, command: "lint .", input: func(n int) files {
		return project(applications(5), "vars: {size: 0}\nenvironments:\n"+repeat(n, "  e<n>: {context: c<n>, vars: {size: <n>}}\n"))
	}},
	{name: "folders-of-a-repository", size: 100, command: "lint .", input: func(n int) files {
		all := spread(n, "f<n>/in.yaml", workload+configMap+account, "")
		delete(all, "kx.yaml")
		return all
	}},

	{name: "edges-bindings", size: 250, command: "plan --offline", input: objects(account, workload+configMap+binding)},
	{name: "edges-selectors", size: 400, command: "plan --offline", input: objects(account, workload+configMap+service+budget)},
	{name: "edges-webhooks", size: 100, command: "plan --offline", input: objects(account, definition("g<n>.example.com", "")+custom+webhook+service+workload+configMap)},
	{name: "edges-against-sources", size: 500, command: "graph", input: func(n int) files {
		return files{
			"kx.yaml": projectHeader + "sources: [{name: a, path: a.yaml}, {name: b, path: b.yaml, dependsOn: [a]}]\n",
			"a.yaml":  repeat(n, workload), "b.yaml": configMaps(n),
		}
	}},
	{name: "edges-of-one-object", size: 500, command: "plan --offline", input: func(n int) files {
		targets := strings.TrimSuffix(repeat(n, "/namespaces/default/ConfigMap/c<n>,"), ",")
		return project(configMaps(n)+firstMap+"  annotations: {config.kubernetes.io/depends-on: '"+targets+"'}\n", "")
	}},
	{name: "chain-of-objects", size: 1000, command: "plan --offline", input: objects(firstMap, link)},
	{name: "chain-of-sources", size: 200, command: "plan --offline", input: func(n int) files {
		rest := "sources:\n  - {name: s0, path: 0.yaml}\n" + repeat(n, "  - {name: s<n>, path: <n>.yaml, dependsOn: [s<n-1>]}\n")
		return spread(n, "<n>.yaml", configMap, rest).with("0.yaml", firstMap)
	}},

	{name: "findings", size: 500, command: "lint -o sarif", finds: "dta", input: objects("", strings.Replace(configMap, "\ndata:", "\ndta:", 1))},
	{name: "findings-in-a-wide-schema", size: 300, command: "lint", finds: "fiedl", input: func(n int) files {
		return project(definition("example.com", repeat(n, "field<n>: {type: string}, "))+
			"---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n"+repeat(n, "  fiedl<n>: x\n"), "")
	}},
	{name: "missing-references", size: 500, command: "lint", input: objects(account, workload+strings.Replace(configMap, "c<n>", "cc<n>", 1))},
}
