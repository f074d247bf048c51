package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/proxy"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

const farAway = 30 * time.Millisecond

// installer applies a workload to the cluster that a configuration reaches.
type installer func(*rest.Config) (sample, error)

// withControlPlane runs no controllers, so that the client under test is the only writer.
func (b *bench) withControlPlane(use func(*controlplane.ControlPlane) error) error {
	cp, err := controlplane.Start(b.ctx, controlplane.Options{APIServerOnly: true})
	if err != nil {
		return err
	}
	defer cp.Stop()
	return use(cp)
}

// commands is an installer that runs each command in turn, and adds up their times.
func (b *bench) commands(commands ...[]string) installer {
	return func(config *rest.Config) (total sample, err error) {
		kubeconfig := filepath.Join(b.dir, "kubeconfig")
		if err := controlplane.WriteKubeconfig(kubeconfig, config); err != nil {
			return total, err
		}
		for _, command := range commands {
			s, err := b.execute([]string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + filepath.Join(b.dir, "kube-cache")}, command...)
			if err != nil {
				return total, err
			}
			total = sample{wall: total.wall + s.wall, peak: max(total.peak, s.peak)}
		}
		return total, nil
	}
}

// trial says how an installer is measured. Every run has a new cluster.
type trial struct {
	distance time.Duration
	inspect  func(*controlplane.ControlPlane) (string, error)
}

// contender measures install, after an unmeasured prepare if there is one.
func (t trial) contender(b *bench, name string, prepare, install installer) contender {
	return contender{name: name, run: func() (s sample, err error) {
		err = b.withControlPlane(func(cp *controlplane.ControlPlane) error {
			config := cp.Config()
			if prepare != nil {
				if _, err := prepare(config); err != nil {
					return err
				}
			}
			if t.distance > 0 {
				relay, err := proxy.StartRelay(config, t.distance)
				if err != nil {
					return err
				}
				defer relay.Close()
				config = relay.Config()
			}
			if s, err = install(config); err == nil {
				s.result, err = t.inspect(cp)
			}
			return err
		})
		return s, err
	}}
}

func (b *bench) kxApply(path string) installer {
	return b.commands([]string{b.kx, "apply", "--yes", "--wait=false", "--name", "bench", "-f", path})
}

func (b *bench) applyNear() error { return b.applyRow("First apply of %s objects", 0, false, 2.2) }
func (b *bench) applyFar() error {
	return b.applyRow("First apply of %s objects, 30 ms away", farAway, false, 12)
}
func (b *bench) noChange() error {
	return b.applyRow("No change to %s objects, 30 ms away", farAway, true, 35)
}

func (b *bench) applyRow(work string, distance time.Duration, again bool, speedup float64) error {
	const file = "chart/templates/all.yaml"
	documents := installation(1000 / b.divisor)
	if err := errors.Join(b.write(file, documents...), b.write("chart/Chart.yaml", "{apiVersion: v2, name: bench, version: 1.0.0}\n")); err != nil {
		return err
	}
	t := trial{distance: distance, inspect: b.digestCluster}
	enter := func(name string, slow bool, first, second installer) contender {
		c := t.contender(b, name, nil, first)
		if again {
			c = t.contender(b, name, first, second)
		}
		c.slow = slow
		return c
	}
	kx := b.kxApply(file)
	kubectl := b.commands([]string{"kubectl", "apply", "--server-side", "-f", file})
	helm := b.commands([]string{"helm", "upgrade", "--install", "bench", "./chart"})
	figures, err := b.race(enter("kx", false, kx, kx), enter("kubectl", distance > 0, kubectl, kubectl),
		enter("Helm", distance > 0, helm, helm), enter("bare requests", false, b.bareApplies(documents), b.bareLists))
	if err != nil {
		return err
	}
	b.report.compare(fmt.Sprintf(work, count(len(documents))), figures[0], figures[1], target{speedup: speedup})
	for _, also := range figures[2:] {
		b.report.compare("", figures[0], also, target{})
	}
	return nil
}

func (b *bench) kubePrometheus() error {
	dir, err := filepath.Abs(filepath.Join(testenv.CorpusDir(b.root), "kube-prometheus"))
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return errors.Join(err, missing)
	}
	t := trial{inspect: func(cp *controlplane.ControlPlane) (string, error) {
		if _, err := b.commands([]string{"kubectl", "get", "-R", "-f", dir, "-o", "name"})(cp.Config()); err != nil {
			return "", err
		}
		names, err := b.stdout()
		return digest([]string{string(names)}), err
	}}
	figures, err := b.race(t.contender(b, "kx", nil, b.kxApply(dir)), t.contender(b, "kubectl, in three steps", nil, b.commands(
		[]string{"kubectl", "create", "-f", filepath.Join(dir, "setup")},
		[]string{"kubectl", "wait", "--for", "condition=Established", "--all", "customresourcedefinitions"},
		[]string{"kubectl", "apply", "-f", dir})))
	if err == nil {
		b.report.compare("Install kube-prometheus", figures[0], figures[1], target{speedup: 1.5})
	}
	return err
}

func (b *bench) scaleApply() error {
	return b.tenfold("Apply", 1000/b.divisor, func(n int) (contender, error) {
		file, documents := fmt.Sprintf("installation-%d.yaml", n), installation(n)
		t := trial{inspect: func(cp *controlplane.ControlPlane) (string, error) {
			objects, err := b.listCluster(cp)
			if err == nil && len(objects) != len(documents) {
				err = fmt.Errorf("the cluster holds %d of %d objects", len(objects), len(documents))
			}
			return "all there", err
		}}
		return t.contender(b, count(n), nil, b.kxApply(file)), b.write(file, documents...)
	})
}
