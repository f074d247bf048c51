package pipeline

import (
	"cmp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

const ruleForeignSecret = "foreign-secret"

// checkSecretReads refuses an apply-time mutation that would carry a foreign Secret out of its namespace without consent.
// Within that namespace it gains nothing that a Pod could not.
func (r *run) checkSecretReads(objects []*manifest.Object, access project.SecretAccess) {
	var readers []*manifest.Object
	for _, o := range objects {
		if _, reads := o.Annotation(annotation.MutationKey); reads {
			readers = append(readers, o)
		}
	}
	if readers == nil {
		return
	}
	scopes := builtin.ScopesOf(viewOf(objects))
	own := make(map[object.ID]*manifest.Object, len(objects))
	for _, o := range objects {
		own[r.settledID(o, scopes)] = o
	}
	known := map[object.ID][]object.ID{}
	for _, o := range readers {
		id := r.settledID(o, scopes)
		for _, read := range r.secretsReadBy(id, own, scopes, known) {
			if err := access.Check(read.Namespace, read.Name); err != nil && read.Namespace != id.Namespace {
				r.record(manifest.Findings{o.Errorf(ruleForeignSecret, fieldpath.Path{"metadata", "annotations", annotation.MutationKey}, "%v", err)})
			}
		}
	}
}

// secretsReadBy returns the Secrets outside the input that an object is filled from, directly or through others of the input.
// known has the answers so far, so that a chain of mutations is followed only once.
func (r *run) secretsReadBy(id object.ID, own map[object.ID]*manifest.Object, scopes builtin.Scopes, known map[object.ID][]object.ID) []object.ID {
	secrets, visited := known[id]
	if visited {
		return secrets
	}
	known[id] = nil // ends a cycle, which the graph refuses later
	add := func(found ...object.ID) {
		for _, secret := range found {
			if !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	for _, mutation := range annotation.MutationsOf(own[id].Map()) {
		source := mutation.Source
		source.Namespace = cmp.Or(source.Namespace, id.Namespace, r.Namespace)
		if !scopes.Namespaced(source.Group, source.Kind) {
			source.Namespace = ""
		}
		// Naming a Secret in the input does not make its other keys the input's, so it counts as any other does.
		if source.Group == "" && source.Kind == "Secret" && !setsWhatIsRead(own[source], mutation) {
			add(source)
		}
		if own[source] != nil {
			add(r.secretsReadBy(source, own, scopes, known)...)
		}
	}
	known[id] = secrets
	return secrets
}

func setsWhatIsRead(secret *manifest.Object, mutation annotation.Mutation) bool {
	if secret == nil {
		return false
	}
	stored := secret.Map()
	if stored["data"] == nil {
		stored["data"] = stored["stringData"]
	}
	return len(mutation.Read(stored)) > 0
}
