package guard

import (
	"slices"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// Fallout is what deleting one object means for others, beyond those that the plan deletes anyway. Kubernetes deletes the
// contents of a Namespace or CRD, and the garbage collector whatever has lost its owners.
type Fallout struct {
	// MarkedKeep has the objects with kx/keep that kx could not spare.
	MarkedKeep []string
	// KeptData has the data that must stay. An owner can be deleted without it, and a Namespace or CRD cannot.
	KeptData []installation.Entry
	// Spared has the objects that the deleted one owns, and that stay.
	Spared []string
	// Data has the data that goes, since the user has allowed that.
	Data []string
	// Others has the objects in a Namespace or CRD that are not the installation's.
	Others []string
	// Children has the other objects that go, except those that a controller derives, such as a Deployment's pods.
	Children []string
	// Unlisted has the kinds that kx could not look at, and Blind is true if that is reason enough to ask the user.
	Unlisted []string
	Blind    bool
	// Deletions carry it out, in order. The first is that of the object itself.
	Deletions []Deletion
}

// Deletion is one request to delete. Orphan leaves the object's dependents in place.
type Deletion struct {
	Target kube.Target
	UID    string
	Orphan bool
}

// TakesAlong lists all that goes with the object.
func (f Fallout) TakesAlong() []string { return slices.Concat(f.Data, f.Others, f.Children) }

const claimsPlural = "persistentvolumeclaims"

// MayHideClaims reports whether the object may own claims that kx could not see.
func (f Fallout) MayHideClaims() bool { return slices.Contains(f.Unlisted, claimsPlural) }

func (s *subject) inspect() Fallout {
	owners := s.familyAround(s.ctx, s.Step)
	fallout := s.descend(owners, false)
	// What an operator has generated may be all that opens the data.
	if slices.ContainsFunc(fallout.KeptData, func(kept installation.Entry) bool { return isData(kept.Ref().ID()) }) {
		fallout = s.descend(owners, true)
	}
	if s.IsContainer() {
		s.inspectContents(owners, &fallout)
	} else {
		fallout.Unlisted = slices.Clone(owners.unlisted)
	}
	if isStatefulSet(s.ID()) && fallout.MayHideClaims() {
		// By its own account these claims go with it, so they must not go unseen.
		deletesClaims := s.Live.Query("spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete"
		fallout.Blind = deletesClaims && s.Successor == nil
		fallout.Deletions[0].Orphan = fallout.Deletions[0].Orphan || s.Successor != nil
	}
	for _, names := range []*[]string{&fallout.MarkedKeep, &fallout.Spared, &fallout.Data, &fallout.Others, &fallout.Children, &fallout.Unlisted} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return fallout
}

// descend follows what the subject owns.
func (s *subject) descend(owners *family, sparesSecrets bool) (fallout Fallout) {
	walk := descent{subject: s, family: owners, fallout: &fallout, visited: map[string]bool{}, sparesSecrets: sparesSecrets}
	if isStatefulSet(s.ID()) {
		walk.adopted = adoptedBy(s.Successor, s.Live)
	}
	fallout.Deletions = walk.from(s.Target(), s.Live.UID())
	return fallout
}
