package convergence

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kx-engine/kx/engine"
)

// world is one seed: an installation in a namespace of its own, and what the test knows about it.
type world struct {
	*testing.T
	*suite
	random    *rand.Rand
	namespace string
	input     engine.Input
	direct    *engine.Cluster
	journal   []string

	// members is the input as it stands.
	members []member
	// good is the input of the last run that succeeded.
	good []member
	// revisions has the input of each revision that succeeded, the oldest first.
	revisions []revision
	// known has every object that the seed has named, but for those that it has seen go for good.
	known []*tracked
	words int
	// disturbed is true once someone else has written to the installation, so that kx may report a conflict.
	disturbed bool
	// adopt is true while an object of another tool waits to be taken over.
	adopt bool
}

type revision struct {
	number  int
	members []member
}

// tracked is what the test last saw of an object.
type tracked struct {
	identity
	// uid is empty while the object does not exist.
	uid types.UID
	// owner is the object along with which the garbage collector deletes this one.
	owner types.UID
	// announced is true once a plan that was run has said that this object goes.
	announced bool
	// mayStay marks an object that need not go when it is not in the input: it was kept, or was never kx's.
	mayStay bool
	// preexisting marks a CRD that another tool made, which kx never deletes.
	preexisting bool
	// byHand has the fields that someone else set.
	byHand []string
	// labelled is true once a controller has put a label of its own on the object.
	labelled bool
}

func newWorld(t *testing.T, s *suite, seed int) *world {
	w := &world{T: t, suite: s, random: rand.New(rand.NewPCG(uint64(seed), 0)), namespace: fmt.Sprintf("seed-%dx", seed)}
	w.input = engine.Input{Name: "app", Namespace: w.namespace, Files: []string{filepath.Join(t.TempDir(), "app.yaml")}}
	w.direct = must(engine.Connect(s.cp.Config(), ""))
	s.createNamespace(t, w.namespace)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(w.journal, "\n"))
		}
	})
	return w
}

// note adds a line to what a failing seed prints, and counts its first part for the summary.
func (w *world) note(move string, details ...any) {
	w.count(move)
	w.journal = append(w.journal, strings.TrimSpace(fmt.Sprintln(append([]any{move + ":"}, details...)...)))
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

// play installs, goes through two rounds of changes, and sometimes deletes.
func (w *world) play() {
	for range 2 + w.random.IntN(2) {
		w.add()
	}
	if w.chance(3) {
		w.takeOver()
	}
	w.apply()
	for range 2 {
		for range w.random.IntN(3) {
			w.interfere()
		}
		if len(w.revisions) > 1 && w.chance(2) {
			w.rollBack()
			continue
		}
		w.edit()
		if w.chance(8) && !w.failAndRollBack() {
			continue
		}
		if w.chance(4) {
			w.takeOver()
		}
		w.apply()
	}
	if w.chance(6) || slices.ContainsFunc(w.members, isSlowForOthers) {
		w.uninstall()
	}
}

// isSlowForOthers reports an object that would add work to every later seed, if it stayed.
func isSlowForOthers(m member) bool {
	return m.kind.Resource == "customresourcedefinitions" || m.kind.Resource == "validatingwebhookconfigurations"
}

// edit makes a few changes to the input. Its first member always stays, so that no edit looks like another project.
func (w *world) edit() {
	w.members = slices.Clone(w.members)
	for range 2 + w.random.IntN(4) {
		i := w.random.IntN(len(w.members))
		m := w.members[i]
		pointer := pick(w.random, m.kind.pointers())
		switch move := w.random.IntN(20); {
		case move == 0:
			w.add()
		case move == 1 && i > 0:
			w.note("remove", w.describe(m.identity))
			w.members = slices.Delete(w.members, i, i+1)
		case move == 2 && i > 0:
			w.members[i].identity = w.newIdentity(m.kind)
			w.note("rename", w.describe(m.identity), "to", w.members[i].word)
		case move < 6:
			w.members[i] = drawMember(w.random, m.identity)
			w.note("rewrite", w.members[i].manifest(w.namespace))
		case m.values[pointer] != nil && w.chance(2):
			w.note("drop a field", w.describe(m.identity), pointer)
			w.members[i] = m.with(pointer, nil)
		default:
			w.members[i] = m.with(pointer, pick(w.random, m.kind.Fields[pointer]))
			w.note("set a field", w.describe(m.identity), pointer, string(w.members[i].values[pointer]))
		}
	}
}

func (w *world) add() member {
	m := drawMember(w.random, w.newIdentity(pick(w.random, w.kinds)))
	w.members = append(slices.Clone(w.members), m)
	w.note("add", m.manifest(w.namespace))
	return m
}

func (w *world) newIdentity(k *kind) identity {
	w.words++
	id := identity{k, fmt.Sprintf("object-%dx", w.words)}
	w.track(id)
	return id
}

func (w *world) track(id identity) *tracked {
	i := slices.IndexFunc(w.known, func(o *tracked) bool { return o.identity == id })
	if i < 0 {
		i, w.known = len(w.known), append(w.known, &tracked{identity: id})
	}
	return w.known[i]
}

func (w *world) writeInput() {
	var documents []string
	for _, m := range w.members {
		documents = append(documents, m.manifest(w.namespace))
		w.track(m.identity)
	}
	require.NoError(w, os.WriteFile(w.input.Files[0], []byte("---\n"+strings.Join(documents, "\n---\n")+"\n"), 0o644))
}

// describe names an object as kx does.
func (w *world) describe(id identity) string {
	ref := engine.Ref{Kind: id.kind.String(), Namespace: w.namespace, Name: id.name(w.namespace)}
	if id.kind.ClusterScoped {
		ref.Namespace = ""
	}
	return ref.String()
}

func (s *suite) collection(k *kind, namespace string) dynamic.ResourceInterface {
	if k.ClusterScoped {
		namespace = ""
	}
	return s.cp.Client().Resource(k.resource()).Namespace(namespace)
}

// get returns nil for an object that does not exist.
func (w *world) get(id identity) *unstructured.Unstructured {
	live, err := w.collection(id.kind, w.namespace).Get(w.Context(), id.name(w.namespace), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(w, err)
	return live
}
