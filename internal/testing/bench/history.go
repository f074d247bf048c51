package main

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/reconcile"
)

// oneChange sets an apply that changes one ConfigMap, and so stores a revision, beside an apply that changes nothing.
func (b *bench) oneChange() error {
	documents, err := b.writeInstallation()
	if err != nil {
		return err
	}
	cluster := &lasting{fill: b.kxApply(installationFile)}
	defer cluster.stop()
	changed := slices.Index(documents, fmt.Sprintf(configMapTemplate, 0, namespacePrefix+"0"))
	// The baseline has a cluster of its own, and so its own count.
	original, releases := documents[changed], map[bool]int{}
	release := func() string { return fmt.Sprintf("r%d-%t", releases[b.baseline.active], b.baseline.active) }
	advance := func(by int) installer {
		return func(config *rest.Config) (sample, error) {
			releases[b.baseline.active] += by
			documents[changed] = fmt.Sprintf("%s  release: %s\n", original, release())
			if err := b.write(installationFile, documents...); err != nil {
				return sample{}, err
			}
			return cluster.fill(config)
		}
	}
	t := trial{distance: farAway, inspect: func(cp *controlplane.ControlPlane) (string, error) {
		live, err := cp.Client().Resource(resources["ConfigMap"]).Namespace(namespacePrefix+"0").Get(b.ctx, "app-0", metav1.GetOptions{})
		if err == nil && reconcile.String(live, "data", "release") != release() {
			err = errors.New("the ConfigMap lacks the change")
		}
		return "changed", err
	}}
	figures, err := b.race(t.again(b, "kx", cluster, advance(1)), t.again(b, "kx with no change", cluster, advance(0)))
	if err != nil {
		return err
	}
	b.report.compare(fmt.Sprintf("One changed ConfigMap among %s objects, 30 ms away", count(len(documents))), figures[0], figures[1])
	b.report.notes = append(b.report.notes, fmt.Sprintf("One changed ConfigMap takes as long as no change and %.1f round trips.",
		float64(figures[0].wall-figures[1].wall)/float64(farAway)))
	return nil
}

func (b *bench) costOfHistory() error {
	documents, err := b.writeInstallation()
	if err != nil {
		return err
	}
	t := trial{inspect: b.digestCluster}
	var contenders []contender
	for i, history := range []struct{ name, setting string }{{"kx", ""}, {"kx with no history", "history: 0"}} {
		project := fmt.Sprintf("history-%d.yaml", i)
		if err := b.write(project, projectHeader+"name: bench\nsources: [{path: "+installationFile+"}]\n"+history.setting); err != nil {
			return err
		}
		contenders = append(contenders, t.first(b, history.name, b.commands([]string{b.kx, "apply", "--yes", "--wait=false", "-c", project})))
	}
	return b.compare(fmt.Sprintf("First apply of %s objects, with history", count(len(documents))), contenders[0], contenders[1])
}
