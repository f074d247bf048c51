package risk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/internal/object"
)

// secretReads finds the Secrets of other namespaces that an object is filled from.
func secretReads(c change) (messages []string) {
	if c.Action == plan.Delete {
		return nil
	}
	for _, mutation := range c.Options.Mutations {
		if s := mutation.Source; s.Group == "" && s.Kind == "Secret" && s.Namespace != "" && s.Namespace != c.Ref.Namespace {
			messages = append(messages, "reads the Secret "+s.Namespace+"/"+s.Name)
		}
	}
	return without(messages, nil)
}

// chartSecretReads names the Secrets outside the project's namespaces that the charts with changes have looked up.
func chartSecretReads(charts []installation.Chart, writes []change) (risks []plan.Risk) {
	for _, chart := range charts {
		for _, lookup := range chart.Lookups {
			if lookup.Foreign && slices.ContainsFunc(writes, func(c change) bool { return c.Entry.Source == chart.Source }) {
				secret := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: cmp.Or(lookup.Namespace, "*"), Name: cmp.Or(lookup.Name, "*")}
				risks = append(risks, plan.Risk{Category: "secret", Object: secret, Message: fmt.Sprintf("is read by the chart of %q", chart.Source)})
			}
		}
	}
	return risks
}
