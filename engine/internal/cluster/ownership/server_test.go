package ownership

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// thingDefinition has every way in which a schema can say how a value is merged.
const thingDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                fixed: {type: integer}
                scalar: {type: integer}
                granular: &map {type: object, additionalProperties: {type: integer}}
                atomic: {type: object, additionalProperties: {type: integer}, x-kubernetes-map-type: atomic}
                list: {type: array, items: {type: string}}
                set: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                keyed:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, scalar: {type: integer}, granular: *map}}
`

func randomThing(random *rand.Rand, name string) object.JSON {
	names := func() (some []string) {
		for _, i := range random.Perm(4)[:1+random.IntN(3)] {
			some = append(some, string(rune('a'+i)))
		}
		return some
	}
	numbers := func() map[string]int {
		members := map[string]int{}
		for _, name := range names() {
			members[name] = random.IntN(2)
		}
		return members
	}
	maybe := func(into map[string]any, key string, value any) {
		if random.IntN(3) > 0 {
			into[key] = value
		}
	}
	var keyed []any
	for _, name := range names() {
		item := map[string]any{"name": name}
		maybe(item, "scalar", random.IntN(2))
		maybe(item, "granular", numbers())
		keyed = append(keyed, item)
	}
	spec := map[string]any{"fixed": 1}
	maybe(spec, "scalar", random.IntN(2))
	maybe(spec, "granular", numbers())
	maybe(spec, "atomic", numbers())
	maybe(spec, "list", names())
	maybe(spec, "set", names())
	maybe(spec, "keyed", keyed)
	return object.Encode(map[string]any{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": name}, "spec": spec})
}

func TestAgainstServer(t *testing.T) {
	client, err := kube.New(controlplane.New(t, controlplane.Options{APIServerOnly: true}).Config())
	require.NoError(t, err)
	ctx, definition := t.Context(), live(thingDefinition)
	things := kube.Defined(definition)[0]
	_, err = client.Apply(ctx, things.Definition(), definition, kube.WriteOptions{})
	require.NoError(t, err)
	target := func(name string) kube.Target { return kube.Target{Resource: things, Namespace: "default", Name: name} }
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, err := client.Apply(ctx, target("probe"), randomThing(rand.New(rand.NewPCG(0, 0)), "probe"), kube.WriteOptions{DryRun: true})
		assert.NoError(t, err)
	}, time.Minute, 50*time.Millisecond)

	t.Run("Merge gives what an apply gives", func(t *testing.T) {
		const seeds = 400
		compared := 0
		for seed := range uint64(seeds) {
			random, name := rand.New(rand.NewPCG(seed, 1)), fmt.Sprint("merge-", seed)
			reply, err := client.Apply(ctx, target(name), randomThing(random, name), kube.WriteOptions{})
			require.NoError(t, err)
			for range random.IntN(3) {
				write := client.Apply
				options := kube.WriteOptions{Manager: "applier", Force: true}
				if random.IntN(2) == 0 {
					write, options = client.Merge, kube.WriteOptions{Manager: "patcher"}
				}
				if written, err := write(ctx, target(name), randomThing(random, name), options); !refusal.Is(err, refusal.Invalid) {
					require.NoError(t, err)
					reply = written
				}
			}
			body := randomThing(random, name)
			applied, err := client.Apply(ctx, target(name), body, kube.WriteOptions{DryRun: true, Force: true})
			// The server turns a map or list that an apply empties into null, and then refuses that.
			if refusal.Is(err, refusal.Invalid) {
				continue
			}
			require.NoError(t, err)
			compared++
			merged := Read(reply.Object).Merge(reply.Object.Map(), body.Map())
			assert.Equal(t, string(applied.Object.Field("spec").Sorted()), string(object.Encode(merged["spec"])), "seed %d\nlive %s\nbody %s", seed, reply.Object, body)
		}
		assert.Greater(t, compared, seeds*3/4)
	})

	t.Run("the next tool can change and remove what kx let go", func(t *testing.T) {
		thing := func(metadata, spec string) object.JSON {
			return live("{apiVersion: example.com/v1, kind: Thing, metadata: {name: free" + metadata + "}, spec: {" + spec + "}}")
		}
		reply, err := client.Apply(ctx, target("free"), thing(", labels: {member: x}", "fixed: 1, scalar: 1"), kube.WriteOptions{})
		require.NoError(t, err)
		patch := LetGoPatch(reply.Object, "member")
		reply, err = client.Merge(ctx, target("free"), patch, kube.WriteOptions{})
		require.NoError(t, err)
		assert.False(t, AppliedByKx(reply.Object))
		assert.Empty(t, reply.Object.Label("member"))
		assert.JSONEq(t, `{"fixed": 1, "scalar": 1}`, string(reply.Object.Field("spec")))
		for _, spec := range []string{"fixed: 1, scalar: 1", "fixed: 2"} {
			reply, err = client.Apply(ctx, target("free"), thing("", spec), kube.WriteOptions{Manager: "next"})
			require.NoError(t, err)
		}
		assert.JSONEq(t, `{"fixed": 2}`, string(reply.Object.Field("spec")))
		_, err = client.Merge(ctx, target("free"), patch, kube.WriteOptions{})
		assert.Equal(t, refusal.Modified, refusal.CauseOf(err))
	})
}
