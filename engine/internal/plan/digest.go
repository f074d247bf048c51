package plan

import (
	"reflect"

	"github.com/kx-engine/kx/engine/internal/cluster"
	"github.com/kx-engine/kx/engine/internal/fields"
	"github.com/kx-engine/kx/engine/internal/inventory"
	"github.com/kx-engine/kx/engine/internal/manifest"
)

// Inventories and saved plans remember objects by hashes. Whoever reads one could test guesses at a password against
// it, so the hashes leave out a Secret's values and whatever a mutation fills in.

// Settle records in the step's entry that the live object is what a body asks for.
func (s *Step) Settle(body, live cluster.Object) {
	s.Entry.UID, s.Entry.Digest, s.Entry.Owned = live.UID(), s.Digest(body), s.ownedDigest(live)
}

// Digest returns the hash of a body for the step.
func (s *Step) Digest(body cluster.Object) string {
	if !s.IsSecret() && len(s.Options.Mutations) == 0 {
		return inventory.Digest(body)
	}
	return s.hash(body.Map())
}

func (s *Step) ownedDigest(live cluster.Object) string {
	return s.hash(fields.OwnedValues(live, s.Released()))
}

// fingerprint changes when the live object does, status and released fields aside.
func (s *Step) fingerprint(live cluster.Object) string {
	if live == nil {
		return ""
	}
	// A Secret has no status, so its version will do.
	if s.IsSecret() {
		return live.UID() + "/" + live.Version()
	}
	content := live.Map()
	for _, pattern := range s.Released() {
		fields.Remove(content, pattern.Find(content)...)
	}
	delete(content, "status")
	s.stripBookkeeping(content)
	// An edit to a value that is not hashed still shows, since it takes the field from kx.
	if len(mutationsOf(content)) > 0 {
		content["owned"] = s.stillOwned(live)
	}
	return live.UID() + "/" + s.hash(content)
}

// stillOwned says of each value that is not hashed whether kx owns it.
func (s *Step) stillOwned(live cluster.Object) (owned []bool) {
	object := live.Map()
	ours := fields.Ours(object)
	for _, path := range s.unhashed(object) {
		part, atomic := ours.At(object, path)
		owned = append(owned, part != nil || atomic)
	}
	return owned
}

func (s *Step) unhashed(object map[string]any) []manifest.Path {
	return secretPaths(object, s.IsSecret(), mutationsOf(object))
}

// hash spoils the object.
func (s *Step) hash(object map[string]any) string {
	for _, path := range s.unhashed(object) {
		fields.Put(object, path, nil)
	}
	return inventory.Digest(cluster.Encode(object))
}

// hasUnhashedValues reports whether the live object has those of a body's values that no hash vouches for.
func (s *Step) hasUnhashedValues(body map[string]any) bool {
	paths := s.unhashed(body)
	if len(paths) == 0 {
		return true
	}
	live := s.Live.Map()
	for _, path := range paths {
		livePath, exists := fields.Counterpart(path, body, live)
		wanted, _ := fields.Get(body, path)
		if held, _ := fields.Get(live, livePath); !exists || !reflect.DeepEqual(wanted, held) {
			return false
		}
	}
	return true
}
