package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// memoryCluster holds objects as they were given, and installs one chart. It refuses reads in the namespace "closed".
type memoryCluster struct {
	t            *testing.T
	installation installation.Ref
	objects      map[object.ID]object.JSON
	// transform stands for a project's transforms.
	transform func(*manifest.Object) *manifest.Object
	// record is that of the latest run.
	record   *installation.Chart
	warnings string
}

func newMemoryCluster(t *testing.T) *memoryCluster {
	return &memoryCluster{t: t, installation: installation.Ref{Name: "shop", Namespace: "home"}, objects: map[object.ID]object.JSON{}}
}

func (c *memoryCluster) Get(_ context.Context, t kube.Target) (object.JSON, error) {
	if t.Namespace == "closed" {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: t.Resource.Plural}, t.Name, errors.New("no right"))
	}
	return c.objects[object.ID{Group: t.Resource.Group, Kind: t.Resource.Kind, Namespace: t.Namespace, Name: t.Name}], nil
}

func (c *memoryCluster) List(_ context.Context, t kube.Target, options kube.ListOptions) (found []object.JSON, _ error) {
	for id, o := range c.objects {
		if id.Kind == t.Resource.Kind && (t.Namespace == "" || id.Namespace == t.Namespace) && options.Labels == "" {
			found = append(found, o)
		}
	}
	return found, nil
}

func (c *memoryCluster) Discover(context.Context) (*kube.API, error) {
	return kube.NewAPI([]*kube.Resource{kube.Secrets, configMaps, {Group: "batch", Version: "v1", Kind: "Job", Plural: "jobs", Namespaced: true}}, nil), nil
}

func (c *memoryCluster) Concurrency() int { return 1 }

func (c *memoryCluster) put(body object.JSON) {
	ref := object.Ref{APIVersion: body.Field("apiVersion").Text(), Kind: body.Field("kind").Text(), Namespace: body.Namespace(), Name: body.Name()}
	c.objects[ref.ID()] = body
}

func (c *memoryCluster) remove(prefix string) {
	maps.DeleteFunc(c.objects, func(id object.ID, _ object.JSON) bool { return strings.HasPrefix(id.Name, prefix) })
}

// forget deletes the chart's memory.
func (c *memoryCluster) forget() { c.remove("kx-") }

// apply installs a chart of one template, and prunes what it no longer has.
func (c *memoryCluster) apply(template, values string, regenerate ...string) error {
	dir := write(c.t, map[string]string{"Chart.yaml": metadata, "templates/all.yaml": template, "mine.yaml": values})
	return c.applyChart(project.Chart{Chart: dir, ValuesFiles: []string{dir + "/mine.yaml"}}, regenerate...)
}

func (c *memoryCluster) applyChart(chart project.Chart, regenerate ...string) error {
	ctx, with := c.t.Context(), surroundings(c.t)
	with.Installation, with.Regenerate = c.installation, regenerate
	with.SecretAccess = (&project.Project{ReadSecrets: []string{"shared/*"}}).SecretAccess(c.installation.Namespace)
	with.Cluster = func() (Cluster, error) {
		api, err := c.Discover(ctx)
		return Cluster{Reader: c, API: api, Version: "v1.34.0"}, err
	}
	release := Open(ctx, project.Source{Name: "db", Helm: &chart}, with)
	var objects []*manifest.Object
	for again := true; again; again = release.FollowMoves(ctx, objects) {
		var findings manifest.Findings
		if objects, findings = release.Objects(ctx, nil); findings.Err() != nil {
			return findings.Err()
		}
		c.warnings = ""
		for _, finding := range findings {
			c.warnings += finding.Message
		}
		for i, o := range objects {
			if c.transform != nil {
				objects[i] = c.transform(o)
			}
		}
	}
	maps.DeleteFunc(c.objects, func(_ object.ID, o object.JSON) bool { return o.Label(installation.PartOfLabel) == c.installation.ID() })
	for _, o := range objects {
		body := o.Map()
		ssa.Normalize(body, nil)
		c.put(object.Encode(body).Merge(object.Encode(map[string]any{"metadata": map[string]any{
			"namespace": release.target.identify(o).Namespace, "labels": map[string]any{installation.PartOfLabel: c.installation.ID()},
		}})))
	}
	c.record = release.Record(objects)
	if c.record.Memory != nil {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, err := writer.Write(c.record.Memory)
		require.NoError(c.t, errors.Join(err, writer.Close()))
		c.put(object.Encode(map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": c.record.Secret, "namespace": c.record.Namespaces[0], "resourceVersion": "1"},
			"data": map[string][]byte{"format": []byte("1"), "memory": compressed.Bytes(), "installed": []byte("true")},
		}))
	}
	return nil
}

// settle applies a chart, and checks that applying it again changes nothing.
func (c *memoryCluster) settle(template, values string, regenerate ...string) {
	c.t.Helper()
	require.NoError(c.t, c.apply(template, values, regenerate...))
	before, warnings := c.texts(), c.warnings
	require.NoError(c.t, c.apply(template, values))
	require.Equal(c.t, before, c.texts(), "the second run changed something")
	require.Nil(c.t, c.record.Memory, "the second run changed the memory")
	c.warnings = warnings
}

// texts returns the fields of the chart's objects, as "NAME FIELD".
func (c *memoryCluster) texts() map[string]string {
	texts := map[string]string{}
	for id, o := range c.objects {
		for _, f := range fields.Of(id, o) {
			server := slices.Contains([]string{"uid", "resourceVersion", "creationTimestamp"}, strings.TrimPrefix(f.Name, "metadata > "))
			if !strings.HasPrefix(id.Name, "kx-") && !server {
				texts[id.Name+" "+strings.ReplaceAll(f.Name, fields.Step, ".")] = f.Text
			}
		}
	}
	return texts
}
