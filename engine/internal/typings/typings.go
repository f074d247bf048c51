// Package typings describes Kubernetes' kinds and custom resources to the type checkers of TypeScript and Python.
package typings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// resource is one version of a kind.
type resource struct {
	apiVersion, kind string
	*schema.Type
}

// language spells types.
type language struct {
	scalars       map[schema.Shape]string
	list, mapping string // formats for the type of an element
	literal       func(values []string) string
	record        func(name string, fields []field) string
	alias         func(name, of string) string
	head, end     string
}

// field is a member of a record, with its type spelt out.
type field struct {
	name, spelling     string
	required, isRecord bool
}

// TypeScript returns the text of k8s.d.ts, for Kubernetes' own kinds and the CRDs among the objects.
func TypeScript(objects []*manifest.Object) string { return write(typeScript, objects) }

// Python returns the text of k8s.pyi.
func Python(objects []*manifest.Object) string { return write(python, objects) }

func write(l language, objects []*manifest.Object) string {
	var catalog schema.Catalog
	var resources []resource
	for _, k := range kinds.All() {
		if t := catalog.Lookup(k.APIVersion + "." + k.Name); t != nil && k.ServedAt(schema.Newest) {
			resources = append(resources, resource{k.APIVersion, k.Name, t})
		}
	}
	builtIn := len(resources)
	for _, o := range objects {
		if id := o.ID(); id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition" {
			resources = append(resources, customResources(o.Body(), catalog.Lookup("meta.k8s.io/v1.ObjectMeta"))...)
		}
	}
	// The first of a kind gets the short name: a built-in before a custom one, and a stable version before a beta.
	for _, part := range [][]resource{resources[:builtIn], resources[builtIn:]} {
		slices.SortStableFunc(part, func(a, b resource) int {
			groupA, versionA := kinds.Split(a.apiVersion)
			groupB, versionB := kinds.Split(b.apiVersion)
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(groupA, groupB), version.CompareKubeAwareVersionStrings(versionB, versionA))
		})
	}
	w := writer{language: l, names: map[*schema.Type]string{}, byFields: map[string]string{}, taken: map[string]bool{}}
	for _, reserved := range strings.Fields("Resource Any Literal Required TypedDict TypeAlias None True False Record Array") {
		w.taken[reserved] = true
	}
	var all []string
	for _, r := range resources {
		all = append(all, w.resource(r))
	}
	return l.head + w.text.String() + l.alias("Resource", strings.Join(all, " | ")) + l.end
}

type writer struct {
	language
	text  strings.Builder
	names map[*schema.Type]string
	// byFields lets the parts of CRDs that are alike, such as label selectors, share one name.
	byFields map[string]string
	taken    map[string]bool
}

func (w *writer) resource(r resource) string {
	name := w.claim(identifier(r.apiVersion + "." + r.kind))
	fields := []field{
		{name: "apiVersion", spelling: w.literal([]string{r.apiVersion}), required: true},
		{name: "kind", spelling: w.literal([]string{r.kind}), required: true},
	}
	for _, f := range w.fields(r.Type, name) {
		if f.name != "apiVersion" && f.name != "kind" {
			f.required = f.required || f.name == "metadata"
			fields = append(fields, f)
		}
	}
	w.text.WriteString(w.record(name, fields))
	if short := identifier(r.kind); !w.taken[short] {
		w.text.WriteString(w.alias(w.claim(short), name))
	}
	return name
}

func (w *writer) fields(t *schema.Type, name string) (fields []field) {
	for _, m := range t.Members {
		if !m.In(schema.Newest) {
			continue
		}
		// Go's declarations call more fields required than the server does. Those that lead to a pod's containers are
		// required for sure, and authors reach through them all the time.
		required := m.Required && slices.Contains([]string{"spec", "template", "jobTemplate", "containers"}, m.Name)
		fields = append(fields, field{m.Name, w.spell(m.Type, name+identifier(m.Name)), required, m.Type.Shape == schema.Struct})
	}
	return fields
}

// spell returns a type's spelling, and writes the records that it needs. hint names one that has no name of its own.
func (w *writer) spell(t *schema.Type, hint string) string {
	switch t.Shape {
	case schema.List:
		return strings.Replace(w.list, "T", w.spell(t.Elem, hint), 1)
	case schema.Map:
		return strings.Replace(w.mapping, "T", w.spell(t.Elem, hint), 1)
	case schema.Enum:
		return w.literal(t.Names(schema.Newest))
	case schema.Struct:
		return w.recordName(t, hint)
	}
	return w.scalars[t.Shape]
}

func (w *writer) recordName(t *schema.Type, hint string) string {
	if t.Name != "" && w.names[t] == "" {
		w.names[t] = w.claim(identifier(t.Name)) // before its fields, which may refer back to it
		w.text.WriteString(w.record(w.names[t], w.fields(t, w.names[t])))
	}
	if t.Name != "" {
		return w.names[t]
	}
	fields := w.fields(t, hint)
	key := w.record("", fields)
	if w.byFields[key] == "" {
		w.byFields[key] = w.claim(hint)
		w.text.WriteString(w.record(w.byFields[key], fields))
	}
	return w.byFields[key]
}

func (w *writer) claim(wanted string) string {
	name := wanted
	for n := 2; w.taken[name]; n++ {
		name = wanted + strconv.Itoa(n)
	}
	w.taken[name] = true
	return name
}

var word = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)

// identifier turns "networking.k8s.io/v1.Ingress" into "NetworkingV1Ingress".
func identifier(text string) (name string) {
	for _, part := range word.FindAllString(strings.Replace(text, ".k8s.io/", "/", 1), -1) {
		name += strings.ToUpper(part[:1]) + part[1:]
	}
	return cmp.Or(name, "X")
}

// quote gives a string literal for either language.
func quote(text string) string { return string(object.Quote(text)) }

func quoteAll(values []string, separator string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	return strings.Join(quoted, separator)
}
