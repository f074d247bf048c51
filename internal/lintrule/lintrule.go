// Package lintrule lists the id of every finding that kx itself can make. docs/lint.md shows the same list.
package lintrule

import (
	"slices"
)

// Rule is an id, which never changes, and what it is about.
type Rule struct{ ID, Summary string }

var rules = []Rule{
	{"source", "A source cannot be read, fetched or built."},
	{"project", "kx.yaml is not valid."},
	{"encoding", "A file is neither UTF-8 nor UTF-16."},
	{"syntax", "A document is not valid YAML or JSON."},
	{"input-limit", "A document is nested too deeply, or its aliases expand too far."},
	{"not-an-object", "A document is not a Kubernetes object."},
	{"missing-kind", "An object has no apiVersion or no kind."},
	{"missing-name", "An object has no name."},
	{"no-objects", "A source holds no objects."},
	{"needs-network", "A source was left out, since it needs the network and the run fetches nothing."},
	{"cluster-value", "An object of Flux or Argo CD takes values that only the cluster has."},
	{"undefined-variable", "An object uses a variable that its Flux Kustomization does not have."},
	{"missing-namespace", "An object that Flux applies has no namespace."},
	{"not-decrypted", "A SOPS file was read without its keys, so its values were not checked."},
	{"encrypted-value", "A value is still encrypted with SOPS."},
	{"sensitive-name", "A sensitive variable is in a name or a key, where it cannot be masked."},
	{"variable-not-set", "A sensitive variable has no value, so what depends on it was not checked."},
	{"variable-type", "A variable is used as text although its default is a number or a boolean."},
	{"swallowed-value", "An unquoted value starts with ! or &, so YAML drops its first word."},
	{"variable-not-substituted", "A project's variable is in a file where kx does not fill it in."},
	{"duplicate-key", "A map has one key twice, and the last one wins. At the top of a document, that is an error."},
	{"ambiguous-boolean", "An unquoted value such as on, no or y is read as a boolean."},
	{"ambiguous-key", "An unquoted key is read as a number or a boolean, and so spelt differently."},
	{"merge-override", "A merge key overwrites a key that stands before it."},

	{"step-failed", "A transform or a check failed to run."},
	{"not-allowed", "A step did something that its allow does not permit."},
	{"foreign-secret", "An annotation reads a Secret outside the project's namespaces, and readSecrets does not list it."},
	{"random-not-remembered", "A step's named random values are new on every run, since there is no installation to remember them."},
	{"step-unused", "A selector, path or image name of a step matches nothing."},
	{"step-no-change", "A transform changed nothing."},
	{"check-read-only", "A check tried to change an object, and the change was ignored."},
	{"helm-hook-skipped", "A chart's test, delete or rollback hook is left out."},
	{"unknown-value", "A chart has no use for a value that it was given."},
	{"generated-value", "A chart's generated password or certificate will be replaced."},
	{"certificate-expiry", "A certificate that a chart generated is near its end, and is renewed."},
	{"crd-status-stripped", "A default transform removed a CRD's status."},
	{"annotation-trimmed", "A default transform removed another tool's copy of the object."},
	{"name-generated", "An object with generateName was given a stable name."},

	{"unknown-kind", "Kubernetes has no such kind in that apiVersion, or not yet."},
	{"removed-api", "The target version of Kubernetes no longer serves the API."},
	{"deprecated-api", "The API is deprecated, by Kubernetes or by its CRD."},
	{"prerelease-api", "The API is an alpha or beta that clusters do not serve by default."},
	{"version-not-served", "A custom resource's CRD does not serve its version."},
	{"not-checked", "There is no schema for the kind, so the object was not checked."},

	{"unknown-field", "The schema has no such field, or not in the target version."},
	{"wrong-type", "A value has the wrong type or format."},
	{"required-field", "A field is missing, always or given the others."},
	{"invalid-enum", "A value is not one of those allowed."},
	{"invalid-quantity", "A value is not a quantity."},
	{"invalid-name", "A name breaks the rules for its sort of name."},
	{"invalid-label", "A label's key or value, or a field in the same form, is not valid."},
	{"invalid-key", "A key of annotations, data or resources is not valid."},
	{"invalid-value", "A path, address, schedule or other value is not valid."},
	{"out-of-range", "A number, a length or a count is out of range."},
	{"conflicting-fields", "Fields that exclude each other are both set."},
	{"duplicate-item", "Two items of a list have the same key."},
	{"broken-reference", "A name refers to nothing in the same object, as with a mount that has no volume."},
	{"selector-mismatch", "A workload's selector does not select its own pods."},
	{"data-too-large", "A ConfigMap or a Secret holds over 1 MiB."},
	{"annotations-too-large", "An object's annotations hold over 256 KiB."},
	{"object-too-large", "An object is over the size that the server takes or stores."},
	{"invalid-crd", "The server would refuse the CRD."},
	{"cel-rule", "A custom resource breaks a CEL rule of its CRD."},
	{"invalid-expression", "A CEL expression in a webhook, an admission policy or a device selector does not compile."},
	{"feature-gate", "A field or a value needs a feature gate that is off by default."},

	{"pod-security", "A pod breaks the Pod Security level in its Namespace's labels."},
	{"admission-policy", "An object breaks a ValidatingAdmissionPolicy of the input."},

	{"duplicate-object", "Two differing objects have one identity."},
	{"repeated-object", "An object is there twice, and kx uses it once."},
	{"dependency-cycle", "Declared dependencies form a cycle."},
	{"dangling-depends-on", "A dependency is not in the input."},
	{"bad-annotation", "An annotation that kx reads cannot be understood."},
	{"service-selects-nothing", "A Service selects no pod of the input."},
	{"reference-not-in-input", "A ConfigMap, Secret or ServiceAccount that an object needs is not in the input."},
	{"unknown-rule", "A rule that is turned off looks like a misspelling of one of these."},
}

// All lists the rules.
func All() []Rule { return slices.Clone(rules) }

// IDs lists the rules' ids.
func IDs() []string {
	ids := make([]string, len(rules))
	for i, rule := range rules {
		ids[i] = rule.ID
	}
	return ids
}

// Summary describes a rule. It is empty for the rule of a user's check.
func Summary(id string) string {
	if i := slices.IndexFunc(rules, func(rule Rule) bool { return rule.ID == id }); i >= 0 {
		return rules[i].Summary
	}
	return ""
}
