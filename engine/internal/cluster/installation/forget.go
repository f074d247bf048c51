package installation

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// ForgetOtherCharts deletes the memories of the charts that are not installed, in the inventory's namespace and the given
// ones. Where holdsData is true a memory stays for the chart's return, which is then an install with the same passwords.
func (i Ref) ForgetOtherCharts(ctx context.Context, client *kube.Client, namespaces []string, installed map[string]bool, holdsData func(namespace string) bool) error {
	return i.eachSecret(ctx, client, namespaces, chartLabel+"="+i.ID(), func(target kube.Target, uid string) error {
		switch {
		case installed[target.Name]:
			return nil
		case holdsData(target.Namespace):
			return markInstalled(ctx, client, target, false)
		}
		_, err := client.Delete(ctx, target, uid)
		return err
	})
}
