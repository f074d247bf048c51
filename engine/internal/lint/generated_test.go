package lint

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/testing/mutate"
)

var (
	objectsDir = flag.String("objects", "testdata", "a folder of manifests, such as cloned repositories, to change at random")
	seed       = flag.Uint64("seed", 1, "the seed of the random changes")
	caseCount  = flag.Int("cases", 600, "how many random changes to make")
)

// originals picks at most a few dozen objects of each built-in kind from a folder. Files that are not manifests,
// and objects too large to be worth the server's time, are passed over.
func originals(t *testing.T, api *mutate.API) (picked []mutant) {
	const perKind, maxSize = 40, 20 << 10
	byKind, seen := map[string][]mutant{}, map[string]bool{}
	require.NoError(t, filepath.WalkDir(*objectsDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(path, ".yaml") && !strings.HasSuffix(path, ".yml") {
			return err
		}
		data, err := os.ReadFile(path)
		objects, _ := manifest.Parse(path, data)
		for _, o := range objects {
			text, kind := string(o.JSON()), o.Ref().APIVersion+" "+o.Ref().Kind
			if len(text) > maxSize || seen[text] || o.ID().Name == "" || !kinds.BuiltinGroup(o.ID().Group) {
				continue
			}
			seen[text] = true
			if body := o.Map(); api.Describes(body) {
				// The object's own namespace does not exist on this server.
				delete(body["metadata"].(map[string]any), "namespace")
				byKind[kind] = append(byKind[kind], mutant{fmt.Sprintf("%s in %s", o.ID(), path), o, body})
			}
		}
		return err
	}))
	random := rand.New(rand.NewPCG(*seed, 0))
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		all := byKind[kind]
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		picked = append(picked, all[:min(len(all), perKind)]...)
	}
	return picked
}

// dependsOnCluster reports whether a refusal is about what this cluster has or lacks, such as a ServiceAccount or an
// address range, and so says nothing about the object.
func dependsOnCluster(refusal error) bool {
	if refusal == nil {
		return false
	}
	return apierrors.IsNotFound(refusal) || apierrors.IsForbidden(refusal) || apierrors.IsConflict(refusal) ||
		slices.ContainsFunc([]string{"failed to allocate", "not configured", "is immutable", "cannot change roleRef", "not in the valid range",
			"label on the containing namespace"},
			func(words string) bool { return strings.Contains(refusal.Error(), words) })
}

// aboutTheObject has the server judge the cases, and leaves out those whose verdict depends on the cluster.
func (s *server) aboutTheObject(t *testing.T, cases []mutant) (kept []mutant, rejections []error) {
	for i, rejection := range s.judge(t, cases) {
		if !dependsOnCluster(rejection) {
			kept, rejections = append(kept, cases[i]), append(rejections, rejection)
		}
	}
	t.Logf("%d of %d left out, since the refusal depends on the cluster", len(cases)-len(kept), len(cases))
	return kept, rejections
}

// generate returns random changes to those of the originals that the server takes.
func (s *server) generate(t *testing.T, count int) []mutant {
	var api *mutate.API
	// For a moment, the server still lists the OpenAPI of a CRD that was removed.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		api, err = mutate.ReadAPI(s.config)
		require.NoError(c, err)
	}, time.Minute, 100*time.Millisecond)
	unchanged, rejections := s.aboutTheObject(t, originals(t, api))
	s.compare(t, unchanged, rejections)
	var accepted []mutant
	var bodies []map[string]any
	kindsSeen := map[string]bool{}
	for i, m := range unchanged {
		if rejections[i] == nil {
			accepted, bodies, kindsSeen[m.base.ID().Kind] = append(accepted, m), append(bodies, m.body), true
		}
	}
	require.NotEmpty(t, accepted)
	t.Logf("changing %d objects of %d kinds", len(accepted), len(kindsSeen))
	generator, cases := mutate.New(api, bodies, *seed), make([]mutant, count)
	for i := range cases {
		c := generator.Next()
		cases[i] = mutant{c.Change + " (" + accepted[c.Original].name + ")", accepted[c.Original].base, c.Body}
	}
	return cases
}
