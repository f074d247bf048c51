package installation

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

var quotas = &kube.Resource{Version: "v1", Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true}

// Room describes the namespaces that hold a history: which parts are still there, and how many may be.
type Room map[string]namespaceRoom

type namespaceRoom struct {
	// parts is nil if the user may not list Secrets there.
	parts map[string]bool
	// allowance is the number of parts that a quota leaves to the history, if limited is true.
	allowance int
	limited   bool
}

// SurveyRoom looks at the namespaces of a history, in one round trip. What the user may not list stays unknown.
func (i Ref) SurveyRoom(ctx context.Context, client kube.Reader, history History) Room {
	if len(history.Revisions) == 0 {
		return nil
	}
	namespaces := append([]string{""}, history.Stores...)
	rooms := make([]namespaceRoom, len(namespaces))
	var surveys sync.WaitGroup
	for n, namespace := range namespaces {
		surveys.Go(func() { rooms[n] = i.surveyNamespace(ctx, client, cmp.Or(namespace, i.Namespace)) })
	}
	surveys.Wait()
	room := Room{}
	for n, namespace := range namespaces {
		room[namespace] = rooms[n]
	}
	return room
}

func (i Ref) surveyNamespace(ctx context.Context, client kube.Reader, namespace string) (room namespaceRoom) {
	var listing sync.WaitGroup
	listing.Go(func() {
		options := kube.ListOptions{Labels: i.partSelector(), MetadataOnly: true}
		if parts, err := client.List(ctx, kube.Target{Resource: kube.Secrets, Namespace: namespace}, options); err == nil {
			room.parts = map[string]bool{}
			for _, part := range parts {
				room.parts[part.Name()] = true
			}
		}
	})
	limits, _ := client.List(ctx, kube.Target{Resource: quotas, Namespace: namespace}, kube.ListOptions{})
	listing.Wait()
	for _, quota := range limits {
		for _, key := range []string{"secrets", "count/secrets"} {
			if hard := quota.Query("spec.hard." + key); hard.Exists() {
				// The history takes half of what the other Secrets leave, so that the project's next ones still fit.
				others := max(int(quota.Query("status.used."+key).Int())-len(room.parts), 0)
				allowance := (quantity(hard.String()) - others) / 2
				if !room.limited || allowance < room.allowance {
					room.allowance, room.limited = allowance, true
				}
			}
		}
	}
	return room
}

func quantity(text string) int {
	parsed, _ := resource.ParseQuantity(text) // the server has validated it
	return int(parsed.Value())
}

// has reports whether a chunk is known to be whole, and lacks whether it is known not to be.
func (r Room) has(chunk Chunk) bool {
	parts := r[chunk.Namespace].parts
	return !slices.ContainsFunc(chunk.Secrets, func(name string) bool { return !parts[name] })
}

func (r Room) lacks(chunk Chunk) bool { return r[chunk.Namespace].parts != nil && !r.has(chunk) }

// WithoutLost returns the history without the revisions whose parts someone has deleted. A revision that has lost only the
// values kept in another namespace still serves for all else.
func (h History) WithoutLost(room Room) History {
	h.Revisions = slices.DeleteFunc(slices.Clone(h.Revisions), func(revision Revision) bool {
		return revision.Stored && slices.ContainsFunc(revision.Chunks, func(chunk Chunk) bool { return chunk.Namespace == "" && room.lacks(chunk) })
	})
	return h
}

// Within drops the oldest revisions until the history fits its quotas. It never drops one that a rollback would return to.
func (h History) Within(room Room) History {
	needed := h.needed()
	h.Revisions = slices.Clone(h.Revisions)
	for !h.fits(room) {
		oldest := slices.IndexFunc(h.Revisions, func(revision Revision) bool { return !needed[revision.Number] })
		if oldest < 0 {
			break
		}
		h.Revisions = slices.Delete(h.Revisions, oldest, oldest+1)
	}
	return h
}

func (h History) fits(room Room) bool {
	counted, counts := map[string]bool{}, map[string]int{}
	for _, revision := range h.Revisions {
		for _, chunk := range revision.Chunks {
			for _, name := range chunk.Secrets {
				if !counted[name] {
					counted[name] = true
					counts[chunk.Namespace]++
				}
			}
		}
	}
	for namespace, count := range counts {
		if room[namespace].limited && count > room[namespace].allowance {
			return false
		}
	}
	return true
}
