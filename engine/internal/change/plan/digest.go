package plan

import (
	"reflect"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Inventories and saved plans remember objects by hashes. Whoever reads one could test guesses at a password against
// it, so the hashes leave out a Secret's values, sensitive values, and whatever a mutation fills in.

// Settle records in the step's entry that the live object is what a body asks for.
func (s *Step) Settle(body, live object.JSON) {
	if s.Entry.WasHidden != "" {
		// A field that the body leaves out stays if another manager has set it too.
		wanted, held := body.Map(), live.Map()
		s.Entry.WasHidden = secret.PlacesWhere(func(place string) bool { return secret.Has(held, place) && !secret.Has(wanted, place) }, s.Entry.WasHidden)
	}
	s.Entry.UID, s.Entry.Digest, s.Entry.Owned = live.UID(), s.Digest(body), s.OwnedDigest(live)
}

// Digest returns the hash of a body for the step.
func (s *Step) Digest(body object.JSON) string {
	if !s.IsSecret() && len(s.Options.Mutations) == 0 && s.Entry.Hidden+s.Entry.WasHidden == "" {
		return installation.Digest(body)
	}
	return s.hash(body.Map())
}

// OwnedDigest returns the hash of the values that kx owns in a live object.
func (s *Step) OwnedDigest(live object.JSON) string {
	return s.hash(ownership.OwnedValues(live, s.Released()))
}

// Fingerprint changes when the live object does, status and released fields aside.
func (s *Step) Fingerprint(live object.JSON) string {
	if live == nil {
		return ""
	}
	// A Secret has no status, so its version will do.
	if s.IsSecret() {
		return live.UID() + "/" + live.Version()
	}
	content := live.Map()
	for _, pattern := range s.Released() {
		fieldpath.Remove(content, pattern.Find(content)...)
	}
	delete(content, "status")
	s.StripBookkeeping(content)
	// An edit to a value that is not hashed still shows, since it takes the field from kx.
	if len(annotation.MutationsOf(content)) > 0 || s.Entry.Hidden+s.Entry.WasHidden != "" {
		content["owned"] = s.stillOwned(live)
	}
	return live.UID() + "/" + s.hash(content)
}

// stillOwned says of each value that is not hashed whether kx owns it.
func (s *Step) stillOwned(live object.JSON) (owned []bool) {
	obj := live.Map()
	ours := ownership.Read(live).Ours()
	for _, path := range s.unhashed(obj) {
		part, atomic := ours.At(obj, path)
		owned = append(owned, part != nil || atomic)
	}
	return owned
}

// ReadsSecret reports whether what read finds in a version of the step's object is, or holds, a secret field.
func (s *Step) ReadsSecret(obj map[string]any, read func(map[string]any) []any, flow *secret.Flow) bool {
	return flow.Sensitive(obj, read) || secret.Reads(obj, read, s.Entry.HiddenPaths(obj))
}

func (s *Step) unhashed(obj map[string]any) []fieldpath.Path {
	return append(secret.Paths(obj, s.IsSecret(), annotation.MutationsOf(obj)), s.Entry.HiddenPaths(obj)...)
}

// hash modifies obj, so pass a copy if you need it afterwards.
func (s *Step) hash(obj map[string]any) string {
	for _, path := range s.unhashed(obj) {
		fieldpath.Put(obj, path, nil)
	}
	return installation.Digest(object.Encode(obj))
}

// HasUnhashed reports whether a body has values that no hash vouches for.
func (s *Step) HasUnhashed(body map[string]any) bool { return len(s.unhashed(body)) > 0 }

// HasUnhashedValues reports whether the live object has those of a body's values that no hash vouches for.
func (s *Step) HasUnhashedValues(body map[string]any) bool {
	paths := s.unhashed(body)
	if len(paths) == 0 {
		return true
	}
	live := s.Live.Map()
	for _, path := range paths {
		livePath, exists := fieldpath.Counterpart(path, body, live)
		wanted, _ := fieldpath.Get(body, path)
		if held, _ := fieldpath.Get(live, livePath); !exists || !reflect.DeepEqual(wanted, held) {
			return false
		}
	}
	return true
}

var bookkeeping = []fieldpath.Path{
	{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"},
	{"metadata", "resourceVersion"}, {"metadata", "generation"}, {"metadata", "creationTimestamp"},
	{"metadata", "managedFields"}, {"metadata", "selfLink"},
	{"metadata", "annotations", "deployment.kubernetes.io/revision"},
	{"metadata", "annotations", "deprecated.daemonset.template.generation"},
}

// StripBookkeeping leaves the fields that a change to the object is about.
func (s *Step) StripBookkeeping(obj map[string]any) {
	fieldpath.Remove(obj, bookkeeping...)
	metadata, _ := obj["metadata"].(map[string]any)
	for _, key := range []string{"annotations", "labels"} {
		if entries, _ := metadata[key].(map[string]any); len(entries) == 0 {
			delete(metadata, key)
		}
	}
	if len(metadata) == 0 {
		delete(obj, "metadata")
	}
	reported := s.Resource == nil || s.Resource.HasStatus || kinds.BuiltinGroup(s.Group)
	if !reported {
		return
	}
	if address, _ := fieldpath.Get(obj, IngressPath); diff.HasUnknown(address) {
		obj["status"] = map[string]any{"loadBalancer": map[string]any{"ingress": address}}
	} else {
		delete(obj, "status")
	}
}

// IngressPath leads to the address of a load balancer, the one part of a status that a plan shows.
var IngressPath = fieldpath.Path{"status", "loadBalancer", "ingress"}

// Found returns the fingerprint of the object as the plan found it. It is empty if there was no object.
func (s *Step) Found() string {
	if s.Live == nil {
		return s.Seen
	}
	return s.Fingerprint(s.Live)
}
