package installation

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// chartLabel marks the Secrets that hold what an installation remembers of its charts.
	chartLabel  = "kx/chart"
	chartFormat = "1"
	// maxChartMemory keeps the compressed memory under the server's limit for a Secret.
	maxChartMemory = 1000 << 10
)

// NamespaceSuffix follows the name of a chart's source, to name that of the Namespace which createNamespace adds. The
// Namespace is no part of the chart, since it comes before the chart's hooks and other charts may share it.
const NamespaceSuffix = " (createNamespace)"

// Chart is what a run does about one chart besides writing its objects. Saved plans hold it.
type Chart struct {
	// Source is the name of the chart's source.
	Source string `json:"source"`
	// Release is the name of the release, and Name and Version are those of the chart.
	Release string `json:"release,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Values are the user's, merged. They may be secret.
	Values json.RawMessage `json:"values,omitempty"`
	// Secret names the Secret with the chart's memory. It is empty for an installation without a name.
	Secret string `json:"secret,omitempty"`
	// Namespaces are where that Secret may be put, the best first.
	Namespaces []string `json:"namespaces,omitempty"`
	// Found is the Secret as the plan found it.
	Found ChartMemory `json:"found,omitzero"`
	// Memory is what to store. It is nil if the Secret holds it already.
	Memory json.RawMessage `json:"memory,omitempty"`
	// Sensitive is true if the chart generated a secret value or read one from the cluster.
	Sensitive bool `json:"sensitive,omitempty"`
	// Lookups are what the chart read from the cluster.
	Lookups []Lookup `json:"lookups,omitempty"`
	// Notes is the chart's NOTES.txt, masked.
	Notes string `json:"notes,omitempty"`
}

// ChartMemory is a Secret with what an installation remembers of a chart. It is zero if there is none.
type ChartMemory struct {
	Namespace string `json:"namespace"`
	Version   string `json:"version"`
	// Installed is true once a run with the chart has succeeded.
	Installed bool   `json:"installed,omitempty"`
	Content   []byte `json:"-"`
}

// ChartSecret names the Secret that remembers a release. identity tells it from other releases of that name.
func (i Ref) ChartSecret(release, identity string) string {
	hash := sha256.Sum256([]byte(identity))
	return i.objectName() + ".chart." + release + "-" + hex.EncodeToString(hash[:4])
}

// ReadChartMemory looks for the named Secret in a chart's namespace, and then in the inventory's.
func (i Ref) ReadChartMemory(ctx context.Context, client kube.Reader, name, namespace string) (ChartMemory, error) {
	for _, namespace := range slices.Compact([]string{namespace, i.Namespace}) {
		live, err := client.Get(ctx, kube.Target{Resource: kube.Secrets, Namespace: namespace, Name: name})
		if apierrors.IsForbidden(err) || err == nil && live == nil {
			continue
		}
		memory := ChartMemory{Namespace: namespace, Version: live.Version()}
		if err == nil {
			err = memory.decode(live)
		}
		if err != nil {
			return ChartMemory{}, fmt.Errorf("reading what kx remembers of the chart in Secret %s/%s: %w", namespace, name, err)
		}
		return memory, nil
	}
	return ChartMemory{}, nil
}

func (m *ChartMemory) decode(live object.JSON) error {
	var stored secretData
	if err := json.Unmarshal(live, &stored); err != nil {
		return err
	}
	if version := string(stored.Data["format"]); version != chartFormat {
		return fmt.Errorf("it has format %q and this kx reads format %s; use a newer kx", version, chartFormat)
	}
	m.Installed = string(stored.Data["installed"]) == "true"
	reader, err := gzip.NewReader(bytes.NewReader(stored.Data["memory"]))
	if err == nil {
		m.Content, err = io.ReadAll(io.LimitReader(reader, 256<<20))
	}
	if err != nil {
		return fmt.Errorf("it is damaged (%w); delete it, and kx takes the generated values from the live objects", err)
	}
	return nil
}

// StoreChart writes a chart's memory, and updates chart.Found. It fails with ErrChanged if another run got there first.
func (i Ref) StoreChart(ctx context.Context, client kube.Objects, chart *Chart, namespace string) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(chart.Memory)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	if compressed.Len() > maxChartMemory {
		return fmt.Errorf("its generated values and what it looked up come to %d KiB, and a Secret holds %d", compressed.Len()>>10, maxChartMemory>>10)
	}
	metadata := map[string]any{"name": chart.Secret, "labels": map[string]string{HistoryLabel: i.ID(), chartLabel: i.ID()}}
	write := client.Create
	if chart.Found.Version != "" {
		metadata["resourceVersion"], write = chart.Found.Version, client.Update
	}
	body := secretBody(metadata, map[string][]byte{
		"format": []byte(chartFormat), "memory": compressed.Bytes(), "installed": []byte(strconv.FormatBool(chart.Found.Installed)),
	})
	target := kube.Target{Resource: kube.Secrets, Namespace: namespace, Name: chart.Secret}
	reply, err := write(ctx, target, body, kube.WriteOptions{Manager: manager})
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// The first attempt may have landed, with its reply lost.
		if reply.Object, err = client.Get(ctx, target); err == nil && reply.Object.Query("data.memory").Str != body.Query("data.memory").Str {
			return ErrChanged
		}
	}
	if err == nil {
		chart.Found.Namespace, chart.Found.Version = namespace, reply.Object.Version()
	}
	return err
}

// MarkInstalled notes in a stored memory that a run with the chart has succeeded, so that its next change is an upgrade.
func (c *Chart) MarkInstalled(ctx context.Context, client kube.Objects) error {
	return markInstalled(ctx, client, kube.Target{Resource: kube.Secrets, Namespace: c.Found.Namespace, Name: c.Secret}, true)
}

func markInstalled(ctx context.Context, client kube.Objects, target kube.Target, installed bool) error {
	live, err := client.Get(ctx, target)
	if err != nil || live == nil {
		return err
	}
	// An update needs no right that the inventory does not.
	updated, err := live.Set(object.Encode([]byte(strconv.FormatBool(installed))), "data", "installed")
	if err == nil {
		_, err = client.Update(ctx, target, updated, kube.WriteOptions{Manager: manager})
	}
	return err
}

// ChartChanges names what has changed since the charts were rendered, of what they looked up or remember.
func (i Ref) ChartChanges(ctx context.Context, client kube.Reader, charts []Chart) ([]string, error) {
	changes := make([][]string, len(charts))
	var reads errgroup.Group
	for n, chart := range charts {
		reads.Go(func() (err error) {
			changes[n], err = i.chartChanges(ctx, client, chart)
			return err
		})
	}
	err := reads.Wait()
	return slices.Concat(changes...), err
}

func (i Ref) chartChanges(ctx context.Context, client kube.Reader, chart Chart) (changed []string, _ error) {
	for _, lookup := range chart.Lookups {
		if lookup.Resource == nil {
			return nil, fmt.Errorf("the plan's record of the chart of %q is damaged; plan again", chart.Source)
		}
		found, err := lookup.Read(ctx, client)
		if err != nil {
			return nil, fmt.Errorf("reading %s for the chart of %q: %w", lookup, chart.Source, err)
		}
		if lookup.Fingerprint(found) != lookup.Seen {
			changed = append(changed, fmt.Sprintf("%s (which the chart of %q looks up)", lookup, chart.Source))
		}
	}
	if len(chart.Namespaces) == 0 {
		return changed, nil
	}
	memory, err := i.ReadChartMemory(ctx, client, chart.Secret, chart.Namespaces[0])
	if memory.Version != chart.Found.Version {
		changed = append(changed, fmt.Sprintf("what kx remembers of the chart of %q", chart.Source))
	}
	return changed, err
}
