package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

// HelmRecord is what Helm 3 and 4 store of one revision of a release.
type HelmRecord struct {
	Revision int `json:"version"`
	Info     struct {
		Status string `json:"status"`
	} `json:"info"`
	Chart struct {
		Metadata  helm.Metadata  `json:"metadata"`
		Templates []*common.File `json:"templates"`
	} `json:"chart"`
	// Values are those that the user gave.
	Values   map[string]any `json:"config"`
	Manifest string         `json:"manifest"`
	Hooks    []struct {
		Manifest string `json:"manifest"`
	} `json:"hooks"`

	// Latest is the status of the newest revision, which is a later one than this if an upgrade failed.
	Latest string `json:"-"`
	// Storage is where Helm keeps the record: "secrets" or "configmaps".
	Storage string `json:"-"`
}

var configMaps = &kube.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}

// ReadHelmRecord returns the deployed revision of a release, or its newest if none is deployed.
func ReadHelmRecord(ctx context.Context, reader kube.Reader, namespace, name string) (*HelmRecord, error) {
	var others []string
	for _, storage := range []*kube.Resource{kube.Secrets, configMaps} {
		target := kube.Target{Resource: storage, Namespace: namespace}
		revisions, err := reader.List(ctx, target, kube.ListOptions{Labels: "owner=helm", MetadataOnly: true})
		if err != nil {
			return nil, fmt.Errorf("looking for Helm's record in namespace %s: %w", namespace, err)
		}
		revisions = slices.DeleteFunc(revisions, func(o object.JSON) bool {
			others = append(others, o.Label("name"))
			return o.Label("name") != name
		})
		if len(revisions) == 0 {
			continue
		}
		number := func(o object.JSON) int { n, _ := strconv.Atoi(o.Label("version")); return n }
		slices.SortFunc(revisions, func(a, b object.JSON) int { return number(b) - number(a) })
		deployed := slices.IndexFunc(revisions, func(o object.JSON) bool { return o.Label("status") == "deployed" })
		target.Name = revisions[max(deployed, 0)].Name()
		stored, err := reader.Get(ctx, target)
		record := &HelmRecord{Latest: revisions[0].Label("status"), Storage: storage.Plural}
		if err == nil {
			err = record.decode(stored.Get("data", "release").Text(), storage == kube.Secrets)
		}
		if err != nil {
			return nil, fmt.Errorf("reading Helm's record in %s %s/%s: %w", storage.Kind, namespace, target.Name, err)
		}
		return record, nil
	}
	hint := "give its namespace with -n"
	if match, ok := nearest.Match(name, others); ok {
		hint = fmt.Sprintf("did you mean %q?", match)
	}
	return nil, fmt.Errorf("namespace %s has no Helm release %q; %s", namespace, name, hint)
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
	return json.NewDecoder(io.LimitReader(reader, source.MaxSize)).Decode(h)
}

// matches reports whether the record is of the same chart and values.
func (h *HelmRecord) matches(l *load.Loaded) bool {
	return h.sameChart(l.Chart.Helm) && (len(h.Values)+len(l.Given) == 0 || object.Equal(object.Encode(h.Values), object.Encode(l.Given)))
}

// sameChart compares the top chart only, since Helm does not record subcharts.
func (h *HelmRecord) sameChart(chart *helm.Chart) bool {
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
