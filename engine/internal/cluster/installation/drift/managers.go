package drift

import (
	"regexp"
	"slices"
	"strings"
	"time"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// manager is one entry of an object's managedFields.
type manager struct {
	name   string
	time   time.Time
	isKx   bool
	fields *smd.Set
}

func managersOf(live object.JSON) (managers []manager) {
	for _, entry := range live.Query("metadata.managedFields").Array() {
		m := manager{name: entry.Get("manager").Str, time: entry.Get("time").Time(), fields: &smd.Set{}}
		m.isKx = m.name == kube.Manager
		if entry.Get("subresource").Str != "status" && m.fields.FromJSON(strings.NewReader(entry.Get("fieldsV1").Raw)) == nil {
			managers = append(managers, m)
		}
	}
	return managers
}

// A manager is known only by the name that its client gave.
var (
	personsTool = regexp.MustCompile(`(?i)^(kubectl|oc$|k9s|mozilla|dashboard|headlamp|lens|freelens|node-fetch|curl|kubeedit)`)
	controller  = regexp.MustCompile(`(?i)controller|operator|injector|autoscaler|scheduler|kubelet|^manager$|^kube-|^k3s$|^keda|^pilot|^cert-manager`)
)

func (m manager) isPerson() bool     { return personsTool.MatchString(m.name) }
func (m manager) isController() bool { return !m.isPerson() && controller.MatchString(m.name) }

// eachLeaf visits the places in an object of the fields that the manager owns whole.
func (m manager) eachLeaf(obj map[string]any, visit func(fieldpath.Path)) {
	for leaf := range m.fields.Leaves().All() {
		if path := locate(leaf, obj); path != nil {
			visit(path)
		}
	}
}

// locate finds a managed field in an object, or returns nil.
func locate(field smd.Path, current any) (path fieldpath.Path) {
	for _, element := range field {
		var step any
		if element.FieldName != nil {
			step = *element.FieldName
		} else {
			items, _ := current.([]any)
			index := slices.IndexFunc(items, func(item any) bool { return names(element, item) })
			if element.Index != nil {
				index = *element.Index
			}
			if step = index; index < 0 {
				return nil
			}
		}
		var present bool
		if current, present = fieldpath.Get(current, fieldpath.Path{step}); !present {
			return nil
		}
		path = append(path, step)
	}
	return path
}

// names reports whether a path element stands for a list item. A manifest may leave out a key that has a default, such
// as a port's protocol.
func names(element smd.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	members, isMap := item.(map[string]any)
	return isMap && element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return members[key.Name] != nil && !value.Equals(key.Value, value.NewValueInterface(members[key.Name]))
	})
}
