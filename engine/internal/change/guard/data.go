package guard

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/phrase"
)

const claimKind = "PersistentVolumeClaim"

// dataKinds are the kinds whose content no manifest brings back.
var dataKinds = []string{
	claimKind + ".", "PersistentVolume.",
	"VolumeSnapshot.snapshot.storage.k8s.io", "VolumeSnapshotContent.snapshot.storage.k8s.io",
	"VolumeGroupSnapshot.groupsnapshot.storage.k8s.io", "VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io",
}

func isData(id object.ID) bool { return slices.Contains(dataKinds, id.Kind+"."+id.Group) }

// mayDestroy reports whether the user has allowed the deletion at hand to destroy an object.
func (s *subject) mayDestroy(id object.ID) bool {
	if s.plan.Automatic || s.Cause == HookPolicy || s.IsHook {
		return false
	}
	namespace := object.ID{Kind: "Namespace", Name: id.Namespace}
	return s.plan.Options.AllowCascade || s.plan.Options.Names(id, namespace, s.ID(), s.Entry.MadeBy.ID())
}

func isProtectedData(s *subject) string {
	neverBound := s.IsClaim() && s.Live.Query("status.phase").Str == "Pending" && s.Live.Query("spec.volumeName").Str == ""
	switch {
	case !isData(s.ID()) && !s.Entry.IsDependent(), s.mayDestroy(s.ID()):
		return ""
	case s.Cause == Replacement:
		return when(!neverBound, "replacing it may destroy its data")
	}
	return "it may hold data"
}

// isKeptAndInUse protects a claim that something has taken up since kx kept it.
func isKeptAndInUse(s *subject) string {
	if !s.IsClaim() || !s.Entry.Kept || s.screening() {
		return ""
	}
	going := s.familyAround(s.ctx, s.Step).going
	for _, kind := range []object.ID{{Kind: "Pod"}, {Group: "apps", Kind: "StatefulSet"}} {
		kind.Namespace = s.Ref.Namespace
		for _, user := range s.workloads(s.ctx, kind) {
			finished := slices.Contains([]string{"Succeeded", "Failed"}, user.Query("status.phase").Str)
			if !going[user.UID()] && !user.Terminating() && !finished && UsesClaim(kind, user, s.Ref.Name) {
				return fmt.Sprintf("%s %s uses it", kind.Kind, user.Name())
			}
		}
	}
	return ""
}

// opensKeptData protects the Secrets that a departing workload read, if a claim of that workload stays. A database is set
// up with its password once, and accepts no other afterwards.
func opensKeptData(s *subject) string {
	if !s.IsSecret() || s.screening() || s.plan.Options.Names(s.ID()) {
		return ""
	}
	claims := s.ClaimsOpenedBy(s.ctx, s.Step)
	return when(len(claims) > 0, "it may be needed to open the claim "+phrase.Some(claims))
}

func holdsData(s *subject) string {
	if !s.IsContainer() {
		return ""
	}
	var held []string
	for _, entry := range s.plan.Record().Kept {
		id := entry.Ref().ID()
		if id != s.ID() && !s.deleted[id] && (s.contains(id) || s.plan.IsHome(s.Step)) {
			held = append(held, id.String())
		}
	}
	for _, kept := range s.fallout().KeptData {
		held = append(held, kept.Ref().String())
	}
	slices.Sort(held)
	reason := "it holds " + phrase.Some(slices.Compact(held))
	if s.plan.IsHome(s.Step) {
		reason = "it holds the inventory, which lists " + phrase.Some(slices.Compact(held))
	}
	return when(len(held) > 0, reason)
}

// ClaimsOpenedBy names the claims that stay, and whose departing workload reads a Secret or did when it left.
func (g *Guard) ClaimsOpenedBy(ctx context.Context, secret *plan.Step) (names []string) {
	names = strings.Fields(secret.Entry.Opens)
	for _, step := range g.departingUsers(secret.Ref.Namespace) {
		if readsSecret(step, secret.Ref.Name) {
			names = append(names, g.claimNames(ctx, step)...)
		}
	}
	existing, unlisted := g.claims(ctx, secret.Ref.Namespace)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		i := slices.IndexFunc(existing, func(claim *found) bool { return claim.target.Name == name })
		if i < 0 {
			return !unlisted
		}
		goesAlong := slices.ContainsFunc(g.departingUsers(secret.Ref.Namespace), func(step *plan.Step) bool {
			return slices.Contains(step.TakesAlong, existing[i].String())
		})
		return existing[i].terminating || g.isDoomed(existing[i].uid) || goesAlong
	})
}

// departingUsers returns the workloads and custom resources that the plan deletes in a namespace.
func (g *Guard) departingUsers(namespace string) []*plan.Step {
	return g.users.Get(namespace, func() (users []*plan.Step) {
		for _, step := range g.plan.Steps {
			class := graph.ClassOf(step.ID())
			if step.Action == plan.Delete && step.Ref.Namespace == namespace && (class == graph.ClassWorkload || class == graph.ClassCustom) {
				users = append(users, step)
			}
		}
		return users
	})
}

// claimNames returns the claims that a departing object mounts, made or owns.
func (g *Guard) claimNames(ctx context.Context, step *plan.Step) []string {
	names := mountedClaims(step.ID(), step.Live)
	existing, unlisted := g.claims(ctx, step.Ref.Namespace)
	for _, claim := range existing {
		if UsesClaim(step.ID(), step.Live, claim.target.Name) || slices.Contains(step.Spares, claim.String()) {
			names = append(names, claim.target.Name)
		}
	}
	if unlisted {
		for _, prefix := range claimPrefixes(step.ID(), step.Live) {
			names = append(names, prefix+"0")
		}
	}
	return names
}

// ClaimsMadeBy returns an entry for each claim that a StatefulSet has made from its templates. Kubernetes leaves those
// behind, and nothing on them says whose they were.
func (g *Guard) ClaimsMadeBy(ctx context.Context, step *plan.Step) (entries []installation.Entry) {
	prefixes := claimPrefixes(step.ID(), step.Live)
	if len(prefixes) == 0 {
		return nil
	}
	existing, _ := g.claims(ctx, step.Ref.Namespace)
	for _, claim := range existing {
		// One that it owns is part of its fallout.
		if len(claim.owners) == 0 && !claim.terminating && hasOrdinalAfter(prefixes, claim.target.Name) {
			entries = append(entries, keptEntry(claim, step))
		}
	}
	return entries
}

func keptEntry(o *found, madeBy *plan.Step) installation.Entry {
	return installation.Entry{
		APIVersion: o.target.Resource.APIVersion(), Kind: o.target.Resource.Kind, Namespace: o.target.Namespace, Name: o.target.Name,
		UID: o.uid, Wave: graph.WaveOf(graph.ClassPlain), Source: madeBy.Entry.Source, Kept: true, MadeBy: madeBy.Ref,
	}
}

func (g *Guard) claims(ctx context.Context, namespace string) (claims []*found, unlisted bool) {
	resource := g.api.Preferred("", claimKind)
	if resource == nil {
		return nil, true
	}
	listed := g.list(ctx, kube.Target{Resource: resource, Namespace: namespace})
	return listed.objects, listed.err != nil
}

// workloads returns the objects of a kind in a namespace, whole. It is empty for a user who may not list them. The
// server still holds back the deletion of a claim that a pod uses.
func (g *Guard) workloads(ctx context.Context, kind object.ID) []object.JSON {
	return g.wholeLists.Get(kind, func() (objects []object.JSON) {
		if resource := g.api.Preferred(kind.Group, kind.Kind); resource != nil {
			objects, _ = g.client.List(ctx, kube.Target{Resource: resource, Namespace: kind.Namespace}, kube.ListOptions{})
		}
		return objects
	})
}

// UsesClaim reports whether a workload mounts a claim, or as a StatefulSet would give it to one of its pods.
func UsesClaim(id object.ID, workload object.JSON, claim string) bool {
	return slices.Contains(mountedClaims(id, workload), claim) || hasOrdinalAfter(claimPrefixes(id, workload), claim)
}

func mountedClaims(id object.ID, workload object.JSON) []string {
	return inPodSpec(id, workload, "volumes.#.persistentVolumeClaim.claimName")
}

// claimPrefixes returns how the names of a StatefulSet's claims begin. They end in the pod's ordinal.
func claimPrefixes(id object.ID, workload object.JSON) (prefixes []string) {
	if isStatefulSet(id) {
		for _, template := range workload.Query("spec.volumeClaimTemplates.#.metadata.name").Array() {
			prefixes = append(prefixes, template.Str+"-"+workload.Name()+"-")
		}
	}
	return prefixes
}

func hasOrdinalAfter(prefixes []string, name string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		ordinal, found := strings.CutPrefix(name, prefix)
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return found && err == nil
	})
}

// readsSecret knows where a pod names a Secret. Of a custom resource it can only tell that its spec has the name.
func readsSecret(step *plan.Step, name string) bool {
	if kinds.PodSpecPath(step.Group, step.Ref.Kind) == nil {
		return strings.Contains(step.Live.Query("spec").Raw, strconv.Quote(name))
	}
	return slices.ContainsFunc(kinds.ConfigReferences, func(reference kinds.Reference) bool {
		return reference.Kind == "Secret" && slices.Contains(inPodSpec(step.ID(), step.Live, strings.Join(reference.Path, ".")), name)
	})
}

// inPodSpec returns the strings at a path of a workload's pod spec, which is in gjson's syntax.
func inPodSpec(id object.ID, workload object.JSON, path string) (texts []string) {
	spec := kinds.PodSpecPath(id.Group, id.Kind)
	if spec == nil {
		return nil
	}
	for _, value := range gjson.GetBytes(workload, strings.Join(spec, ".")+"."+path+`|@flatten:{"deep":true}`).Array() {
		texts = append(texts, value.Str)
	}
	return texts
}
