package lint

import (
	"cmp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/rules"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const ruleSelectsNothing = "service-selects-nothing"

func isService(o *manifest.Object) bool {
	return o.Ref().Kind == "Service" && o.Ref().APIVersion == "v1"
}

// warnOfIdleServices adds a finding to the outcome of each Service that selects no pod of the input.
func (c *Checker) warnOfIdleServices(objects []*manifest.Object, outcomes []outcome) {
	namespaceOf := func(o *manifest.Object) string { return cmp.Or(o.ID().Namespace, c.namespace) }
	index := podIndex{}
	for i, outcome := range outcomes {
		index.add(namespaceOf(objects[i]), outcome.podLabels)
	}
	for i, o := range objects {
		if !index.selects(namespaceOf(o), outcomes[i].selector) {
			c.note(&outcomes[i], o, o.Warnf(ruleSelectsNothing, fieldpath.Path{"spec", "selector"},
				"no pod template of the input has these labels in the namespace %s; correct them, or make sure that the cluster has such pods",
				namespaceOf(o)))
		}
	}
}

type label struct{ namespace, key, value string }

// podIndex finds label sets by any one of their labels, so that many Services and many workloads stay linear.
type podIndex map[label][]rules.LabelSet

func (index podIndex) add(namespace string, sets []rules.LabelSet) {
	for _, set := range sets {
		for key, value := range set {
			text, _ := value.(string)
			index[label{namespace, key, text}] = append(index[label{namespace, key, text}], set)
		}
	}
}

// selects reports whether a selector matches any pod, leaving aside the labels that controllers add.
func (index podIndex) selects(namespace string, selector rules.LabelSet) bool {
	added := []string{"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash",
		"pod-template-hash", "job-name", "batch.kubernetes.io/job-name"}
	var wanted []label
	for key, value := range selector {
		if text, ok := value.(string); ok && !slices.Contains(added, key) {
			wanted = append(wanted, label{namespace, key, text})
		}
	}
	if len(wanted) == 0 {
		return true
	}
	rarest := slices.MinFunc(wanted, func(a, b label) int { return len(index[a]) - len(index[b]) })
	return slices.ContainsFunc(index[rarest], func(set rules.LabelSet) bool {
		return !slices.ContainsFunc(wanted, func(want label) bool { return set[want.key] != want.value })
	})
}
