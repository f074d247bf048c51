package transforms

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func newSetNamespace(config builtin.Config) (builtin.Transform, error) {
	namespace, err := text(config, "namespace")
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, builtin.KeyErrorf("namespace", `it needs a name of at most 63 lower-case letters, digits and "-"`)
	}
	return func(scope builtin.Scope) (builtin.Edit, error) {
		m := planMove(scope, namespace)
		m.parseYAML = config.ParseYAML
		return m.edit, nil
	}, nil
}

// target is an object as references name it.
type target struct{ kind, namespace, name string }

// move is one run of set-namespace.
type move struct {
	to      string
	scopes  builtin.Scopes
	moves   map[target]bool // false for an object that stays
	vacated map[string]bool // namespaces that all objects leave

	parseYAML func(name string, text []byte) ([]object.JSON, error)
}

func planMove(scope builtin.Scope, to string) *move {
	m := &move{to: to, scopes: builtin.ScopesOf(scope.Objects), moves: map[target]bool{}, vacated: map[string]bool{}}
	for _, o := range scope.Objects {
		if m.scopes.Namespaced(o.Group, o.Kind) {
			from := cmp.Or(o.Namespace, scope.Namespace)
			m.moves[target{o.Kind, from, o.Name}] = o.Selected
			if vacated, seen := m.vacated[from]; vacated || !seen {
				m.vacated[from] = o.Selected
			}
		}
	}
	if len(m.vacated) == 0 { // nothing lives in any namespace, so only Namespace objects can be meant
		for _, o := range scope.Objects {
			if isNamespace(o) {
				m.vacated[o.Name] = o.Selected
			}
		}
	}
	return m
}

func isNamespace(o builtin.Object) bool { return o.Kind == "Namespace" && o.Group == "" }

// follows reports whether a reference should point to the new namespace. One to an object outside the input does if
// its whole namespace moves, unless that is one of the cluster's own, where others' objects live.
func (m *move) follows(t target) bool {
	if moves, known := m.moves[t]; known {
		return moves
	}
	return m.vacated[t.namespace] && !strings.HasPrefix(t.namespace, "kube-") && (t.namespace != "default" || t.name == "default")
}

func (m *move) edit(o builtin.Object, _ builtin.Reporter) (object.JSON, error) {
	changes := m.references(o)
	switch {
	case !o.Selected:
	case isNamespace(o) && m.vacated[o.Name]:
		changes = append(changes, change{fieldpath.Path{"metadata", "name"}, m.to})
		if label := (fieldpath.Path{"metadata", "labels", "kubernetes.io/metadata.name"}); o.Body.Get(label...) != nil {
			changes = append(changes, change{label, m.to})
		}
	case m.scopes.Namespaced(o.Group, o.Kind):
		changes = append(changes, change{fieldpath.Path{"metadata", "namespace"}, m.to})
	}
	body := o.Body
	for _, c := range changes {
		var err error
		if body, err = body.Set(object.Quote(c.value), c.path...); err != nil {
			return nil, err
		}
	}
	return body, nil
}

type change struct {
	path  fieldpath.Path
	value string
}

func (m *move) references(o builtin.Object) (changes []change) {
	follow := func(kind string, path ...any) {
		reference := o.Body.Get(path...)
		if m.follows(target{kind, reference.Field("namespace").Text(), reference.Field("name").Text()}) {
			changes = append(changes, change{append(path, "namespace"), m.to})
		}
	}
	switch o.Group + "/" + o.Kind {
	case "rbac.authorization.k8s.io/RoleBinding", "rbac.authorization.k8s.io/ClusterRoleBinding":
		for i, subject := range o.Body.Field("subjects").Elements() {
			if subject.Field("kind").Is("ServiceAccount") {
				follow("ServiceAccount", "subjects", i)
			} else if name, ok := m.accountName(subject.Field("name").Text()); ok {
				changes = append(changes, change{fieldpath.Path{"subjects", i, "name"}, name})
			}
		}
	case "admissionregistration.k8s.io/MutatingWebhookConfiguration", "admissionregistration.k8s.io/ValidatingWebhookConfiguration":
		for i := range o.Body.Field("webhooks").Elements() {
			follow("Service", "webhooks", i, "clientConfig", "service")
		}
	case "apiregistration.k8s.io/APIService":
		follow("Service", "spec", "service")
	case "apiextensions.k8s.io/CustomResourceDefinition":
		follow("Service", "spec", "conversion", "webhook", "clientConfig", "service")
	}
	for key, value := range o.Metadata.Field("annotations").Members() {
		if moved := m.annotation(key.Text(), value.Text()); moved != value.Text() {
			changes = append(changes, change{annotationPath(key.Text()), moved})
		}
	}
	return changes
}

// accountName follows a user or group that stands for service accounts.
func (m *move) accountName(name string) (string, bool) {
	parts := strings.Split(name, ":")
	switch {
	case len(parts) == 4 && strings.HasPrefix(name, "system:serviceaccount:") && m.follows(target{"ServiceAccount", parts[2], parts[3]}):
	case len(parts) == 3 && strings.HasPrefix(name, "system:serviceaccounts:") && m.follows(target{namespace: parts[2]}):
	default:
		return "", false
	}
	parts[2] = m.to
	return strings.Join(parts, ":"), true
}

func (m *move) annotation(key, value string) string {
	switch key {
	case "cert-manager.io/inject-ca-from", "cert-manager.io/inject-ca-from-secret":
		kind := "Certificate"
		if strings.HasSuffix(key, "-secret") {
			kind = "Secret"
		}
		if namespace, name, ok := strings.Cut(value, "/"); ok && m.follows(target{kind, namespace, name}) {
			return m.to + "/" + name
		}
	case "config.kubernetes.io/depends-on":
		entries := strings.Split(value, ",")
		for i, entry := range entries {
			entries[i] = m.dependency(entry)
		}
		return strings.Join(entries, ",")
	case "config.kubernetes.io/apply-time-mutation":
		return m.mutations(value)
	}
	return value
}

// mutations follows each sourceRef that spells its namespace out. What does not parse stays, for the graph to report.
func (m *move) mutations(text string) string {
	documents, err := m.parseYAML("", []byte(text))
	if err != nil || len(documents) != 1 {
		return text
	}
	list := documents[0]
	for i, entry := range documents[0].Elements() {
		ref := entry.Field("sourceRef")
		if from := ref.Field("namespace").Text(); from != m.to && m.follows(target{ref.Field("kind").Text(), from, ref.Field("name").Text()}) {
			list, _ = list.Set(object.Quote(m.to), i, "sourceRef", "namespace") // the field is there
			text = string(list)
		}
	}
	return text
}

// dependency follows group/namespaces/NAMESPACE/Kind/name and /Namespace/NAMESPACE.
func (m *move) dependency(entry string) string {
	trimmed := strings.TrimSpace(entry)
	parts := strings.Split(trimmed, "/")
	if len(parts) == 5 && m.follows(target{parts[3], parts[2], parts[4]}) ||
		len(parts) == 3 && parts[1] == "Namespace" && m.follows(target{namespace: parts[2]}) {
		parts[2] = m.to
	}
	return strings.Replace(entry, trimmed, strings.Join(parts, "/"), 1)
}
