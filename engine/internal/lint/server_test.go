package lint

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/kubeconform"
)

var (
	kubeconformBinary = flag.String("kubeconform", "", "a kubeconform binary to score on the same cases")
	update            = flag.Bool("update", false, "rewrite testdata/messages.txt")
	sweepEvery        = flag.Int("sweep-every", 7, "run every Nth case of the mechanical sweep")
)

// TestAgainstServer has a real API server judge each case, by a dry run of the request that apply would send.
func TestAgainstServer(t *testing.T) {
	daily, others := read(t, "testdata/valid.yaml"), read(t, "testdata/others.yaml")
	s := startServer(t, daily)
	holdsToClaim := func(t *testing.T, cases []mutant, rejections []error) {
		assert.GreaterOrEqual(t, s.compare(t, cases, rejections).percent(), claimedPercent)
	}
	t.Run("random", func(t *testing.T) {
		cases, rejections := s.aboutTheObject(t, s.generate(t, *caseCount))
		holdsToClaim(t, cases, rejections)
	})
	t.Run("slips", func(t *testing.T) {
		cases := mistakes(t, daily)
		holdsToClaim(t, cases, s.judge(t, cases))
	})
	t.Run("valid", func(t *testing.T) {
		var unchanged []mutant
		for _, o := range slices.Concat(daily, others) {
			unchanged = append(unchanged, mutant{o.ID().String(), o, o.Map()})
		}
		for i, rejection := range s.judge(t, unchanged) {
			// Some use fields that an older server lacks, or has behind a feature gate.
			assert.True(t, rejection == nil || s.minor < 34, "%s: %v", unchanged[i].name, rejection)
			assert.Equal(t, rejection == nil, s.lint(t, unchanged[i]) == nil, unchanged[i].name)
		}
	})
	t.Run("sweep", func(t *testing.T) {
		cases, rejections := s.aboutTheObject(t, sample(sweep(slices.Concat(daily, others), variations)))
		holdsToClaim(t, cases, rejections)
	})
	t.Run("defaults", s.defaultsAlike)
	t.Run("admission", s.admitsAlike) // last, since it leaves its policies behind
}

// claimedPercent is the share of the server's refusals that docs/lint.md says lint catches.
const claimedPercent = 99.0

func sample(mutants []mutant) (some []mutant) {
	for chunk := range slices.Chunk(mutants, *sweepEvery) {
		some = append(some, chunk[0])
	}
	return some
}

type score struct{ rejected, caught, accepted, falseErrors int }

func (s *score) add(rejected, flagged bool) {
	switch {
	case rejected && flagged:
		s.caught++
	case flagged:
		s.falseErrors++
	}
	if rejected {
		s.rejected++
	} else {
		s.accepted++
	}
}

func (s score) percent() float64 { return 100 * float64(s.caught) / float64(s.rejected) }

func (s score) String() string {
	return fmt.Sprintf("catches %d of %d rejected (%.1f%%); errors on %d of %d accepted", s.caught, s.rejected, s.percent(), s.falseErrors, s.accepted)
}

func (s *server) compare(t *testing.T, mutants []mutant, rejections []error) score {
	var kx score
	for i, m := range mutants {
		verdict := s.lint(t, m)
		kx.add(rejections[i] != nil, verdict != nil)
		if rejections[i] == nil && verdict != nil {
			t.Errorf("the server accepts %s, but lint says: %v", m.name, verdict)
		} else if rejections[i] != nil && verdict == nil {
			t.Logf("missed %s: %.400v", m.name, rejections[i])
		}
	}
	t.Logf("kx lint %v", kx)
	if *kubeconformBinary != "" {
		var other score
		for i, flagged := range s.kubeconform(t, mutants) {
			other.add(rejections[i] != nil, flagged)
		}
		t.Logf("kubeconform %v", other)
	}
	return kx
}

type server struct {
	config      *rest.Config
	client      dynamic.Interface
	mapper      meta.RESTMapper
	minor       int
	crd         *manifest.Object
	schemas     *Checker
	services    sync.Mutex
	peerSchemas string
}

func startServer(t *testing.T, valid []*manifest.Object) *server {
	config := controlplane.New(t, controlplane.Options{APIServerOnly: true}).Config()
	config.WarningHandler = rest.NoWarnings{}
	version, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion()
	require.NoError(t, err)
	s := &server{config: config, client: dynamic.NewForConfigOrDie(config), schemas: NewChecker(valid, CheckerOptions{})}
	s.crd = valid[slices.IndexFunc(valid, func(o *manifest.Object) bool { return IsCRD(o.Ref()) })]
	s.minor, err = strconv.Atoi(strings.TrimSuffix(version.Minor, "+"))
	require.NoError(t, err)
	t.Logf("kube-apiserver %s", version)
	// Pods need the account that the controller manager would make.
	account := parse(t, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")[0]
	s.eventually(t, account, nil)
	if *kubeconformBinary != "" {
		s.peerSchemas = s.writePeerSchemas(t)
	}
	return s
}

func (s *server) eventually(t *testing.T, o *manifest.Object, dryRun []string) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		groups, err := restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(s.config))
		require.NoError(c, err)
		s.mapper = restmapper.NewDiscoveryRESTMapper(groups)
		require.NoError(c, s.apply(t.Context(), o.Map(), dryRun))
	}, time.Minute, 100*time.Millisecond)
}

// judge returns the server's objection to each case, or nil. The CRD is installed only once its own cases are done, so
// that every case is a create.
func (s *server) judge(t *testing.T, mutants []mutant) []error {
	rejections := make([]error, len(mutants))
	pass := func(custom bool) {
		var group errgroup.Group
		group.SetLimit(4)
		for i, m := range mutants {
			if custom == (s.schemas.SchemaOf(m.base.Ref()) != nil) {
				group.Go(func() error {
					rejections[i] = s.apply(t.Context(), m.body, []string{metav1.DryRunAll})
					if err := rejections[i]; apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) {
						return err // no verdict
					}
					return nil
				})
			}
		}
		require.NoError(t, group.Wait())
	}
	pass(false)
	if custom := slices.IndexFunc(mutants, func(m mutant) bool { return s.schemas.SchemaOf(m.base.Ref()) != nil }); custom >= 0 {
		s.eventually(t, s.crd, nil)
		s.eventually(t, mutants[custom].base, []string{metav1.DryRunAll})
		pass(true)
		s.removeCRD(t)
	}
	return rejections
}

func (s *server) removeCRD(t *testing.T) {
	crds := s.client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	require.Eventually(t, func() bool {
		return apierrors.IsNotFound(crds.Delete(t.Context(), s.crd.ID().Name, metav1.DeleteOptions{}))
	}, time.Minute, 100*time.Millisecond)
}

func (s *server) apply(ctx context.Context, body map[string]any, dryRun []string) error {
	_, err := s.send(ctx, body, dryRun)
	return err
}

// resourceOf returns a body as apply would send it, and where to.
func (s *server) resourceOf(body map[string]any) (dynamic.ResourceInterface, *unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(body)}
	ssa.Normalize(obj.Object, s.schemas.SchemaOf(object.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind()}))
	kind := obj.GroupVersionKind()
	mapping, err := s.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, nil, err
	}
	if mapping.Scope == meta.RESTScopeRoot {
		obj.SetNamespace("")
	} else if namespace := lookUp(obj.Object, []string{"metadata", "namespace"}); namespace == nil || namespace == "" {
		obj.SetNamespace("default")
	}
	return s.client.Resource(mapping.Resource).Namespace(obj.GetNamespace()), obj, nil
}

func (s *server) send(ctx context.Context, body map[string]any, dryRun []string) (*unstructured.Unstructured, error) {
	resource, obj, err := s.resourceOf(body)
	if err != nil {
		return nil, err
	}
	// An apply cuts a number that is too large for its field, but a create refuses it.
	if mayOverflow(object.Encode(obj.Object)) {
		_, err := resource.Create(ctx, obj, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "of type int32") {
			return nil, err
		}
	}
	if obj.GetKind() == "Service" && dryRun != nil && strings.Contains(string(object.Encode(body)), `odePort"`) {
		// A dry run allocates no node port, and so takes any. Such Services are created and deleted, one at a time.
		s.services.Lock()
		defer s.services.Unlock()
		stored, err := resource.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "kx"})
		if err != nil {
			return nil, err
		}
		return stored, resource.Delete(ctx, obj.GetName(), metav1.DeleteOptions{})
	}
	return resource.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "kx", DryRun: dryRun})
}

func (s *server) lint(t *testing.T, m mutant) error {
	objects, findings := manifest.Parse("case.json", m.json(t))
	if err := findings.Err(); err != nil {
		return err
	}
	result, err := Run(t.Context(), Input{Input: graph.Input{Objects: objects}, CRDs: []*manifest.Object{s.crd}, KubeMinor: s.minor})
	require.NoError(t, err)
	return result.Findings.Err()
}

// writePeerSchemas returns a folder with the server's schemas and the test's CRD, as kubeconform reads them.
func (s *server) writePeerSchemas(t *testing.T) string {
	schemas := t.TempDir()
	s.eventually(t, s.crd, nil)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, kubeconform.WriteSchemas(t.Context(), s.config, schemas))
		custom, _ := filepath.Glob(filepath.Join(schemas, "example.com_*"))
		assert.NotEmpty(c, custom, "the server does not publish the CRD's schema yet")
	}, time.Minute, time.Second)
	s.removeCRD(t)
	return schemas
}

// kubeconform reports for each case whether kubeconform fails on it, be that only for want of a schema.
func (s *server) kubeconform(t *testing.T, mutants []mutant) []bool {
	cases := t.TempDir()
	for i, m := range mutants {
		require.NoError(t, os.WriteFile(filepath.Join(cases, strconv.Itoa(i)+".json"), m.json(t), 0o644))
	}
	out, _ := exec.CommandContext(t.Context(), *kubeconformBinary, append(kubeconform.Args(s.peerSchemas), "-output", "json", cases)...).Output()
	var report struct{ Resources []struct{ Filename string } }
	require.NoError(t, json.Unmarshal(out, &report), "%s", out)
	flagged := make([]bool, len(mutants))
	for _, failure := range report.Resources {
		i, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(failure.Filename), ".json"))
		require.NoError(t, err)
		flagged[i] = true
	}
	return flagged
}
