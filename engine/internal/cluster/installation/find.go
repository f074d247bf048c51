package installation

import (
	"context"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// Found is an installation that a search has come upon.
type Found struct {
	Ref
	Created time.Time
}

// FindAll returns the installations in a namespace, or with "" in all.
func FindAll(ctx context.Context, client kube.Reader, namespace string) ([]Found, error) {
	return find(ctx, client, namespace, idLabel)
}

func find(ctx context.Context, client kube.Reader, namespace, selector string) (all []Found, _ error) {
	parents, err := client.List(ctx, kube.Target{Resource: kube.Secrets, Namespace: namespace}, kube.ListOptions{Labels: selector, MetadataOnly: true})
	for _, parent := range parents {
		// kubectl's ApplySets have the same label.
		if ref := (Ref{strings.TrimPrefix(parent.Name(), "kx-"), parent.Namespace()}); ref.ID() == parent.Label(idLabel) && IsStorage(parent) {
			all = append(all, Found{ref, parent.Query("metadata.creationTimestamp").Time()})
		}
	}
	return all, err
}

// Find returns the installation with an ID. It is zero if there is none, or the user may not look for it.
func Find(ctx context.Context, client kube.Reader, id string) Ref {
	if found, _ := find(ctx, client, "", idLabel+"="+id); len(found) > 0 {
		return found[0].Ref
	}
	return Ref{}
}

// Namesakes returns the other namespaces that have an installation of this name, as far as the user may look.
func (i Ref) Namesakes(ctx context.Context, client kube.Reader) (namespaces []string) {
	all, _ := FindAll(ctx, client, "")
	for _, other := range all {
		if other.Name == i.Name && other.Ref != i {
			namespaces = append(namespaces, other.Namespace)
		}
	}
	return namespaces
}
