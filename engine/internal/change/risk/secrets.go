package risk

import "github.com/kx-engine/kx/engine/internal/change/plan"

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
