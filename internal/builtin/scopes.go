package builtin

import "github.com/kx-engine/kx/internal/object/kinds"

// Scopes says, by group and kind, whether the custom resources defined in an input are namespaced.
type Scopes map[[2]string]bool

// ScopesOf reads the CRDs among objects.
func ScopesOf(objects []Object) Scopes {
	scopes := Scopes{}
	for _, o := range objects {
		if o.Kind == "CustomResourceDefinition" && o.Group == "apiextensions.k8s.io" {
			spec := o.Body.Field("spec")
			scopes[[2]string{spec.Field("group").Text(), spec.Get("names", "kind").Text()}] = !spec.Field("scope").Is("Cluster")
		}
	}
	return scopes
}

// Namespaced takes an unknown kind for namespaced: apply removes a namespace that turns out not to belong, whereas a
// missing one would send the object elsewhere.
func (s Scopes) Namespaced(group, kind string) bool {
	if namespaced, known := kinds.Namespaced(group, kind); known {
		return namespaced
	}
	namespaced, known := s[[2]string{group, kind}]
	return namespaced || !known
}
