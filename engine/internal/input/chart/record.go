package chart

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

// HelmRecord is what Helm 3 and 4 store of one revision of a release.
type HelmRecord struct {
	Name string `json:"name"`
	// Namespace is where the release is installed.
	Namespace string `json:"namespace"`
	Revision  int    `json:"version"`
	// Chart has no subcharts.
	Chart struct {
		Metadata  helm.Metadata  `json:"metadata"`
		Lock      *helm.Lock     `json:"lock"`
		Templates []*common.File `json:"templates"`
		Files     []*common.File `json:"files"`
		Values    map[string]any `json:"values"`
		Schema    []byte         `json:"schema"`
	} `json:"chart"`
	// Values are those that the user gave. Numbers are json.Number, here and in the chart.
	Values   map[string]any `json:"config"`
	Manifest string         `json:"manifest"`
	Hooks    []struct {
		Manifest string `json:"manifest"`
	} `json:"hooks"`

	// Latest is the status of the newest revision, which is a later one than this if an upgrade failed.
	Latest string `json:"-"`
	// Storage is where Helm keeps the record: "secrets" or "configmaps". Flux may keep it outside the release's namespace.
	Storage          string `json:"-"`
	StorageNamespace string `json:"-"`
}

var configMaps = &kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}

// HelmRelease is the stored revisions of one release.
type HelmRelease struct {
	// Namespace is where they are stored.
	Namespace, Name string

	storage *kube.Resource
	// revisions have only their metadata. The newest comes first.
	revisions []object.JSON
}

// ListHelmReleases lists the releases that are stored in a namespace, or with "" in all, by namespace and name.
func ListHelmReleases(ctx context.Context, reader kube.Reader, namespace string) (releases []HelmRelease, _ error) {
	for _, storage := range []*kube.Resource{kube.Secrets, configMaps} {
		revisions, err := reader.List(ctx, kube.Target{Resource: storage, Namespace: namespace}, kube.ListOptions{Labels: "owner=helm", MetadataOnly: true})
		if storage == configMaps && apierrors.IsForbidden(err) && len(releases) > 0 {
			break // few keep their records there
		} else if err != nil {
			return nil, fmt.Errorf("looking for Helm's records: %w", err)
		}
		number := func(o object.JSON) int { n, _ := strconv.Atoi(o.Label("version")); return n }
		slices.SortFunc(revisions, func(a, b object.JSON) int {
			return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Label("name"), b.Label("name")), number(b)-number(a))
		})
		for i, o := range revisions {
			if i == 0 || o.Namespace() != revisions[i-1].Namespace() || o.Label("name") != revisions[i-1].Label("name") {
				releases = append(releases, HelmRelease{Namespace: o.Namespace(), Name: o.Label("name"), storage: storage})
			}
			releases[len(releases)-1].revisions = append(releases[len(releases)-1].revisions, o)
		}
	}
	return releases, nil
}

// Read returns the deployed revision, or the newest if none is deployed.
func (r HelmRelease) Read(ctx context.Context, reader kube.Reader) (*HelmRecord, error) {
	deployed := slices.IndexFunc(r.revisions, func(o object.JSON) bool { return o.Label("status") == "deployed" })
	target := kube.Target{Resource: r.storage, Namespace: r.Namespace, Name: r.revisions[max(deployed, 0)].Name()}
	stored, err := reader.Get(ctx, target)
	record := &HelmRecord{Name: r.Name, Namespace: r.Namespace, Latest: r.revisions[0].Label("status"), Storage: r.storage.Plural, StorageNamespace: r.Namespace}
	if err == nil {
		err = record.decode(stored.Get("data", "release").Text(), r.storage == kube.Secrets)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record in %s %s/%s: %w", r.storage.Kind, r.Namespace, target.Name, err)
	}
	return record, nil
}

// ReadHelmRecord reads the release that is stored in a namespace, or else the one that is installed there.
func ReadHelmRecord(ctx context.Context, reader kube.Reader, namespace, name string) (*HelmRecord, error) {
	here, err := ListHelmReleases(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, release := range here {
		if release.Name == name {
			return release.Read(ctx, reader)
		}
		others = append(others, release.Name)
	}
	everywhere, _ := ListHelmReleases(ctx, reader, "") // the user may see only some namespaces
	for _, release := range everywhere {
		if release.Name != name {
			continue
		}
		if record, err := release.Read(ctx, reader); err == nil && record.Namespace == namespace {
			return record, nil
		}
	}
	hint := "give its namespace with HelmImport.Namespace"
	if match, ok := nearest.Match(name, others); ok {
		hint = fmt.Sprintf("did you mean %q?", match)
	}
	return nil, fmt.Errorf("namespace %s has no Helm release %q; %s", namespace, name, hint)
}

// Objects returns those that Helm installed, without the hooks and the crds folder.
func (h *HelmRecord) Objects() ([]*manifest.Object, error) {
	objects, findings := manifest.File{Name: "Helm's manifest", Generated: true, SharedAnchors: true}.Parse([]byte(h.Manifest))
	if err := findings.Err(); err != nil {
		return objects, errors.New(err.Error()) // it is no mistake in the user's input
	}
	return objects, nil
}

func (h *HelmRecord) decode(text string, inSecret bool) error {
	content, err := base64.StdEncoding.DecodeString(text)
	if err == nil && inSecret {
		content, err = base64.StdEncoding.DecodeString(string(content))
	}
	if err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(io.LimitReader(reader, source.MaxSize))
	decoder.UseNumber()
	return decoder.Decode(h)
}

// matches reports whether the record is of the same chart and values.
func (h *HelmRecord) matches(l *load.Loaded) bool {
	return h.SameChart(l.Chart.Helm) && (len(h.Values)+len(l.Given) == 0 || object.Equal(object.Encode(h.Values), object.Encode(l.Given)))
}

// SameChart compares the top chart only, since Helm does not record subcharts.
func (h *HelmRecord) SameChart(chart *helm.Chart) bool {
	content := func(files []*common.File) map[string]string {
		byName := map[string]string{}
		for _, file := range files {
			byName[file.Name] = string(file.Data)
		}
		return byName
	}
	return h.Chart.Metadata.Name == chart.Name() && h.Chart.Metadata.Version == chart.Metadata.Version &&
		reflect.DeepEqual(content(h.Chart.Templates), content(chart.Templates))
}

// DroppedSinceHelm returns the objects that Helm installed for the release and that the chart no longer has, if this run
// would take the release over. Helm's own upgrade would delete them, and once its record is gone nothing lists them.
func (r *Release) DroppedSinceHelm(ctx context.Context) (dropped []installation.Entry, _ error) {
	t := r.target
	if r.err != nil || !t.remembers() || t.stored.memory != nil {
		return nil, nil
	}
	record := helmRecordOf(ctx, t, t.live)
	if record == nil || record.Namespace != t.namespace {
		return nil, nil
	}
	installed, err := record.Objects()
	rendered := map[object.ID]bool{}
	for _, o := range r.result.Objects {
		rendered[t.identify(o)] = true
	}
	for _, o := range installed {
		policy, _ := o.Annotation("helm.sh/resource-policy")
		if id := t.identify(o); !rendered[id] && policy != "keep" {
			dropped = append(dropped, installation.Entry{
				APIVersion: o.Ref().APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
				Source: r.source.Name, HelmRelease: t.namespace + "/" + t.name,
			})
		}
	}
	return dropped, err
}
