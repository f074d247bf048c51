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
			total = sample{wall: total.wall + s.wall, cpu: total.cpu + s.cpu, peak: max(total.peak, s.peak)}
		}
		return total, nil
	}
}

// trial says how an installer is measured.
type trial struct {
	distance time.Duration
	inspect  func(*controlplane.ControlPlane) (string, error)
}

func (t trial) measure(cp *controlplane.ControlPlane, install installer) (sample, error) {
	config := cp.Config()
	if t.distance > 0 {
		relay, err := proxy.StartRelay(config, t.distance)
		if err != nil {
			return sample{}, err
		}
		defer relay.Close()
		config = relay.Config()
	}
	s, err := install(config)
	if err == nil {
		s.result, err = t.inspect(cp)
	}
	return s, err
}

// first measures each run on a new cluster.
func (t trial) first(b *bench, name string, install installer) contender {
	return contender{name: name, run: func() (s sample, err error) {
		err = b.withControlPlane(func(cp *controlplane.ControlPlane) error {
			s, err = t.measure(cp, install)
			return err
		})
		return s, err
	}}
}

// lasting is a cluster that is started and filled at its first use, and then serves every run. The baseline gets another,
// since it may not read what a later kx has stored.
type lasting struct {
	fill installer
	// runsJobs is for charts, whose hooks wait for their Jobs.
	runsJobs bool
	started  map[bool]*controlplane.ControlPlane
}

func (l *lasting) stop() {
	for _, cp := range l.started {
		cp.Stop()
	}
}

// renew replaces the cluster with an empty one.
func (l *lasting) renew(b *bench) (*controlplane.ControlPlane, error) {
	if l.started == nil {
		l.started = map[bool]*controlplane.ControlPlane{}
	} else if old := l.started[b.baseline.active]; old != nil {
		old.Stop()
		delete(l.started, b.baseline.active)
	}
	cp, err := controlplane.Start(b.ctx, controlplane.Options{APIServerOnly: !l.runsJobs, NoControllerManager: l.runsJobs})
	if err == nil {
		l.started[b.baseline.active] = cp
	}
	return cp, err
}

// filling measures the filling of a new cluster, which stays for later runs.
func (t trial) filling(b *bench, name string, cluster *lasting) contender {
	return contender{name: name, run: func() (sample, error) {
		cp, err := cluster.renew(b)
		if err != nil {
			return sample{}, err
		}
		return t.measure(cp, cluster.fill)
	}}
}

// again measures each run on the same cluster.
func (t trial) again(b *bench, name string, cluster *lasting, install installer) contender {
	return contender{name: name, run: func() (_ sample, err error) {
		cp := cluster.started[b.baseline.active]
		if cp == nil {
			if cp, err = cluster.renew(b); err != nil {
				return sample{}, err
			}
			if _, err := cluster.fill(cp.Config()); err != nil {
				return sample{}, err
			}
		}
		return t.measure(cp, install)
	}}
}

func (b *bench) kxApply(path string) installer {
	return b.commands([]string{b.kx, "apply", "--yes", "--wait=false", "--name", "bench", "-f", path})
}

// The generated installation is also the only template of a chart, so that Helm can install it.
const installationFile = "chart/templates/all.yaml"

func (b *bench) writeInstallation() ([]string, error) {
	documents := installation(1000 / b.divisor)
	return documents, errors.Join(b.write(installationFile, documents...), b.write("chart/Chart.yaml", "{apiVersion: v2, name: bench, version: 1.0.0}\n"))
}

func (b *bench) kubectlApply() installer {
	return b.commands([]string{"kubectl", "apply", "--server-side", "-f", installationFile})
}

func (b *bench) helmUpgrade() installer {
	return b.commands([]string{"helm", "upgrade", "--install", "bench", "./chart"})
}

func (b *bench) applyNear() error { return b.firstApply("First apply of %s objects", 0) }
func (b *bench) applyFar() error {
	return b.firstApply("First apply of %s objects, 30 ms away", farAway)
}

func (b *bench) firstApply(work string, distance time.Duration) error {
	documents, err := b.writeInstallation()
	if err != nil {
		return err
	}
	t := trial{distance: distance, inspect: b.digestCluster}
	kubectl, helm := t.first(b, "kubectl", b.kubectlApply()), t.first(b, "Helm", b.helmUpgrade())
	kubectl.slow, helm.slow = distance > 0, distance > 0
	return b.compare(fmt.Sprintf(work, count(len(documents))), t.first(b, "kx", b.kxApply(installationFile)),
		kubectl, helm, t.first(b, "bare requests", b.bareApplies(documents)))
}

func (b *bench) noChange() error {
	documents, err := b.writeInstallation()
	if err != nil {
		return err
	}
	ofKx, ofKubectl, ofHelm := &lasting{fill: b.kxApply(installationFile)}, &lasting{fill: b.kubectlApply()}, &lasting{fill: b.helmUpgrade()}
	defer ofKx.stop()
	defer ofKubectl.stop()
	defer ofHelm.stop()
	t := trial{distance: farAway, inspect: b.digestCluster}
	kubectl, helm := once(t.again(b, "kubectl", ofKubectl, ofKubectl.fill)), once(t.again(b, "Helm", ofHelm, ofHelm.fill))
	return b.compare(fmt.Sprintf("No change to %s objects, 30 ms away", count(len(documents))), t.again(b, "kx", ofKx, ofKx.fill),
		kubectl, helm, t.again(b, "bare requests", ofKx, b.bareLists))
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
	return b.compare("Install kube-prometheus", t.first(b, "kx", b.kxApply(dir)), t.first(b, "kubectl in three steps", b.commands(
		[]string{"kubectl", "create", "-f", filepath.Join(dir, "setup")},
		[]string{"kubectl", "wait", "--for", "condition=Established", "--all", "customresourcedefinitions"},
		[]string{"kubectl", "apply", "-f", dir})))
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
		return t.first(b, count(n), b.kxApply(file)), b.write(file, documents...)
	})
}
