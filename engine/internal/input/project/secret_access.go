package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/glob"
)

// SecretAccess says which live Secrets a project's input may read with the rights of whoever installs it.
type SecretAccess struct {
	// own are the project's namespaces. They come from kx.yaml and the caller, never from a chart or a manifest.
	own []string
	// granted are the NAMESPACE/NAME globs of readSecrets.
	granted []string
}

// SecretAccess returns what the project may read. namespace is where objects go if they name none.
func (p *Project) SecretAccess(namespace string) SecretAccess {
	access := SecretAccess{own: []string{cmp.Or(p.Namespace, namespace)}, granted: p.ReadSecrets}
	for _, s := range p.Sources {
		switch {
		case s.FetchedWith != "": // its author chose the namespace
		case s.Helm != nil && s.Helm.Namespace != "":
			access.own = append(access.own, s.Helm.Namespace)
		case s.Namespace != "":
			access.own = append(access.own, s.Namespace)
		}
	}
	return access
}

// Foreign reports whether a namespace is not one of the project's. "*" stands for all namespaces.
func (a SecretAccess) Foreign(namespace string) bool { return !slices.Contains(a.own, namespace) }

// Check refuses to read a Secret of a foreign namespace without consent. For a list, the name is "*", and so is the
// namespace if the list spans the cluster.
func (a SecretAccess) Check(namespace, name string) error {
	if !a.Foreign(namespace) || slices.ContainsFunc(a.granted, func(grant string) bool {
		grantedNamespace, grantedName, _ := strings.Cut(grant, "/")
		return covers(grantedNamespace, namespace) && covers(grantedName, name)
	}) {
		return nil
	}
	return fmt.Errorf("it reads the Secret %s/%s, which is outside the project's namespaces; if that is meant, add to your kx.yaml: readSecrets: [%q]",
		namespace, name, namespace+"/"+name)
}

// covers is glob.Match, except that only "*" covers "*".
func covers(pattern, name string) bool {
	return pattern == "*" || name != "*" && glob.Match(pattern, name)
}

func (n node) secretGrants() []string {
	grants := n.texts()
	for _, grant := range grants {
		if namespace, name, _ := strings.Cut(grant, "/"); namespace == "" || name == "" || strings.Contains(name, "/") {
			n.errorf("write %q as NAMESPACE/NAME, such as billing/api-key or billing/*", grant)
		} else if err := glob.Check(grant); err != nil {
			n.errorf("%v", err)
		}
	}
	return grants
}
