package installation

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// Describe returns what the inventory says of a chart's source.
func (c Chart) Describe() Source { return Source{Name: c.Source, Memory: c.Secret} }

// ForgetOtherCharts deletes the memories of the charts that are not installed, in the inventory's namespace and the given
// ones. Where holdsData is true a memory stays for the chart's return, which is then an install with the same passwords.
func (i Ref) ForgetOtherCharts(ctx context.Context, client *kube.Client, namespaces []string, installed map[string]bool, holdsData func(namespace string) bool) error {
	return i.eachSecret(ctx, client, namespaces, chartLabel+"="+i.ID(), func(target kube.Target, uid string) error {
		switch {
		case installed[target.Name]:
			return nil
		case holdsData(target.Namespace):
			patch := object.Encode(map[string]any{"data": map[string][]byte{"installed": []byte("false")}})
			_, err := client.Merge(ctx, target, patch, kube.WriteOptions{Manager: manager})
			return err
		}
		_, err := client.Delete(ctx, target, uid)
		return err
	})
}
