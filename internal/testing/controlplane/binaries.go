package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

const (
	kubernetesVersion = "1.34.3"
	envtestVersion    = "1.34.x"
	setupEnvtest      = "sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.22"
)

// ErrNoBinaries means that etcd and kube-apiserver were not found and could not be installed.
var ErrNoBinaries = errors.New("no etcd and kube-apiserver")

// binaries holds paths. controllerManager may be empty.
type binaries struct{ etcd, apiServer, controllerManager string }

func findBinaries(ctx context.Context) (binaries, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		b, ok := binariesIn(dir)
		if !ok {
			return b, fmt.Errorf("KUBEBUILDER_ASSETS is %s, which lacks etcd or kube-apiserver", dir)
		}
		return b, nil
	}
	if b, ok := binariesIn(""); ok {
		return b, nil
	}
	b, err := install(ctx)
	if err != nil {
		return b, fmt.Errorf("%w in KUBEBUILDER_ASSETS or on PATH, and installing them failed: %w", ErrNoBinaries, err)
	}
	return b, nil
}

// binariesIn looks in dir, or on PATH for "".
func binariesIn(dir string) (binaries, bool) {
	find := func(name string) string {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			return ""
		}
		path, _ = filepath.Abs(path)
		return path
	}
	b := binaries{find("etcd"), find("kube-apiserver"), find("kube-controller-manager")}
	return b, b.etcd != "" && b.apiServer != ""
}

// install fills a cache folder once. A note of where the binaries landed is written last, so that an interrupted
// installation is done again.
func install(ctx context.Context) (binaries, error) {
	cache, err := testenv.CacheDir("kubernetes-" + kubernetesVersion)
	if err != nil {
		return binaries{}, err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(cache, "lock")).Lock()
	if err != nil {
		return binaries{}, err
	}
	defer unlock()

	note := filepath.Join(cache, "installed")
	if dir, err := os.ReadFile(note); err == nil {
		if b, ok := binariesIn(string(dir)); ok {
			return b, nil
		}
	}
	fmt.Fprintln(os.Stderr, "installing etcd and kube-apiserver into", cache)
	var failures error
	for _, installer := range []func(context.Context, string) (string, error){installWithConda, installWithEnvtest} {
		dir, err := installer(ctx, cache)
		if b, ok := binariesIn(dir); err == nil && ok {
			return b, os.WriteFile(note, []byte(dir), 0o644)
		}
		failures = errors.Join(failures, err)
	}
	return binaries{}, failures
}

func installWithConda(ctx context.Context, cache string) (string, error) {
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		prefix := filepath.Join(cache, "conda")
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
		_, err := output(ctx, tool, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels",
			"--channel", "conda-forge", "kubernetes-server="+kubernetesVersion, "etcd")
		return filepath.Join(prefix, "bin"), err
	}
	return "", errors.New("neither micromamba nor conda is on PATH")
}

func installWithEnvtest(ctx context.Context, cache string) (string, error) {
	return output(ctx, "go", "run", setupEnvtest, "use", envtestVersion, "--print", "path",
		"--bin-dir", filepath.Join(cache, "envtest"))
}

func output(ctx context.Context, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", name, args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(stdout)), nil
}
