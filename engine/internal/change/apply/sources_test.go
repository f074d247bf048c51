package apply_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/change/apply"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/change/planner"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/clustertest"
)

// platform has the sources a and b. Each has two ConfigMaps, and a write to the second can be made to fail.
type platform struct {
	*cluster
	t *testing.T
}

func (p platform) files(a, b string) project {
	return project{"a": {versioned("a", a), versioned("a2", a)}, "b": {versioned("b", b), versioned("b2", b)}}
}

func only(source string) plan.Options {
	return plan.Options{Selection: installation.Selection{Only: strings.Fields(source)}}
}

// run applies a plan, in which the write of the ConfigMap failing is refused.
func (p platform) run(made *plan.Plan, failing string) *apply.Result {
	p.Intercept(func(r clustertest.Request) error {
		if r.String() == "write ConfigMap/"+failing {
			return errors.New("no")
		}
		return nil
	})
	defer p.Forbid("nothing")
	result, err := p.Apply(made)
	require.Equal(p.t, failing != "", err != nil, "%v", err)
	return result
}

func (p platform) apply(a, b, source, failing string) *apply.Result {
	return p.run(p.files(a, b).plan(p.t, p.cluster, only(source)), failing)
}

func (p platform) rollBack(source, failing string) {
	made, err := planner.MakeRollback(p.t.Context(), p.Survey(), p.Bundle(), "", planner.Destination{}, only(source))
	require.NoError(p.t, err)
	p.run(made, failing)
}

func (p platform) undo(failed *apply.Result) {
	made, err := planner.MakeUndo(p.t.Context(), p.Survey(), failed.Found, failed.Revision)
	require.NoError(p.t, err)
	p.run(made, "")
}

func (p platform) state() string {
	var versions []string
	for _, name := range []string{"a", "a2", "b", "b2"} {
		versions = append(versions, p.Get("ConfigMap/"+name).Query("data.version").Str)
	}
	return strings.Join(versions, " ")
}

func TestWayBack(t *testing.T) {
	for name, test := range map[string]struct {
		life func(platform)
		want string
	}{
		"one source goes back past the runs on another": {func(p platform) {
			p.apply("v2", "v1", "", "")
			for n := range 12 {
				p.apply("v2", fmt.Sprint("v", n+2), "b", "")
			}
			p.rollBack("a", "")
		}, "v1 v1 v13 v13"},
		"a fix pushed alone does not make its neighbour good": {func(p platform) {
			p.apply("v2", "v1", "", "a2")
			p.apply("v2", "v2", "b", "")
			p.undo(p.apply("v3", "v2", "a", "a2"))
		}, "v1 v1 v2 v2"},
		"an automatic rollback leaves a source that its run did not change": {func(p platform) {
			p.apply("v2", "v1", "", "a2")
			p.undo(p.apply("v2", "v2", "b", "b2"))
		}, "v2 v1 v1 v1"},
		"an automatic rollback takes back a source that its run changed well": {func(p platform) {
			p.undo(p.apply("v2", "v2", "", "b2"))
		}, "v1 v1 v1 v1"},
		"each source has its own last good state": {func(p platform) {
			p.apply("v2", "v2", "", "a2")
			p.apply("v3", "v2", "", "a2")
			p.rollBack("", "")
		}, "v1 v1 v2 v2"},
		"a rollback that failed is finished": {func(p platform) {
			p.apply("v2", "v2", "", "")
			p.rollBack("", "a2")
			p.rollBack("", "")
		}, "v1 v1 v1 v1"},
		"the same for one source, after a run on another": {func(p platform) {
			p.apply("v2", "v1", "", "")
			p.rollBack("a", "a2")
			p.apply("v2", "v2", "b", "")
			p.rollBack("a", "")
		}, "v1 v1 v2 v2"},
		"a source that was renamed since": {func(p platform) {
			renamed := project{"front": p.files("v2", "v1")["a"], "b": p.files("v2", "v2")["b"]}
			renamed.apply(p.t, p.cluster)
			p.rollBack("front", "")
			assert.Equal(p.t, []string{"b", "front"}, stored(p.t, p.cluster).MemberSources())
		}, "v1 v1 v2 v2"},
		"parts that someone deleted are not shared": {func(p platform) {
			for _, chunk := range stored(p.t, p.cluster).Current().Chunks {
				p.Remove("Secret/" + chunk.Secrets[0])
			}
			p.undo(p.apply("v1", "v2", "", "b2"))
			for _, revision := range stored(p.t, p.cluster).Revisions {
				_, err := stored(p.t, p.cluster).Load(p.t.Context(), p.Client, &revision)
				assert.NoError(p.t, err)
			}
		}, "v1 v1 v1 v1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := platform{clustertest.New(t), t}
			p.apply("v1", "v1", "", "")
			test.life(p)
			assert.Equal(t, test.want, p.state())
		})
	}
}

func TestFilesOfARevisionPlanAsUnchangedThoughItsClaimHasGrown(t *testing.T) {
	p := platform{clustertest.New(t), t}
	files := func(size string) project {
		claim := clustertest.Manifest("PersistentVolumeClaim/data", "metadata: {annotations: {kx/wait-for: none}}, spec: {resources: {requests: {storage: "+size+"}}}")
		return project{"a": {versioned("a", size), claim}}
	}
	p.run(files("1Gi").plan(t, p.cluster, plan.Options{}), "")
	p.run(files("2Gi").plan(t, p.cluster, plan.Options{}), "")
	p.rollBack("", "")
	assert.Equal(t, "1Gi", p.Get("ConfigMap/a").Query("data.version").Str)
	assert.False(t, files("1Gi").plan(t, p.cluster, plan.Options{}).Changes())

	p.run(files("3Gi").plan(t, p.cluster, plan.Options{}), "")
	assert.Equal(t, "3Gi", p.Get("PersistentVolumeClaim/data").Query("spec.resources.requests.storage").Str)
}

func TestEachSourceHasItsOwnOutcome(t *testing.T) {
	p := platform{clustertest.New(t), t}
	assert.Equal(t, []apply.SourceOutcome{{Name: "a", Status: "failed"}, {Name: "b", Status: "succeeded"}}, p.apply("v1", "v1", "", "a2").Sources)
	assert.Equal(t, []apply.SourceOutcome{{Name: "b", Status: "succeeded"}}, p.apply("v1", "v2", "b", "").Sources)
	assert.Equal(t, "failed", stored(t, p.cluster).Current().Source("a").Status)
}

func TestPlanForOneSourceOutlivesARunOnAnother(t *testing.T) {
	p := platform{clustertest.New(t), t}
	p.apply("v1", "v1", "", "")
	first, second := p.files("v2", "v1").plan(t, p.cluster, only("a")), p.files("v3", "v1").plan(t, p.cluster, only("a"))
	grown := p.files("v1", "v2")
	grown["b"] = append(grown["b"], configMap("b3"))
	p.run(grown.plan(t, p.cluster, only("b")), "")

	p.run(first, "")
	assert.Equal(t, "v2 v2 v2 v2", p.state())
	assert.Equal(t, []string{"a", "a2", "b", "b2", "b3"}, members(t, p.cluster))
	_, err := p.Apply(second)
	assert.ErrorIs(t, err, plan.ErrStale)
}

func TestMemberThatIsGoneAlreadyLeavesTheRevision(t *testing.T) {
	c := clustertest.New(t)
	c.Install(configMap("stays"), configMap("revoked"))
	c.Remove("ConfigMap/revoked")
	c.Install(configMap("stays"))
	after := stored(t, c)
	content, err := after.Load(t.Context(), c.Client, after.Current())
	require.NoError(t, err)
	assert.Len(t, content.Manifests, 1)
}

func TestHistoryLeavesHalfOfAQuotaFree(t *testing.T) {
	c := clustertest.New(t)
	for n := range 8 {
		// Two Secrets are not the history's.
		used := 2 + len(stored(t, c).Revisions)
		c.Edit("ResourceQuota/q", fmt.Sprintf(`spec: {hard: {secrets: "8"}}, status: {used: {secrets: "%d"}}`, used))
		c.Install(versioned("a", fmt.Sprint("v", n)))
	}
	assert.Len(t, stored(t, c).Revisions, 3)
}
