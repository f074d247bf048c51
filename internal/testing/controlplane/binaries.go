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
	minorVersion = "1.34."
	setupEnvtest = "sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.22"
)

// ErrNoBinaries means that etcd and kube-apiserver were not found and could not be installed.
var ErrNoBinaries = errors.New("no etcd and kube-apiserver")

// binaries holds paths. controllerManager may be empty.
type binaries struct{ etcd, apiServer, controllerManager string }

// findBinaries takes the first of: the folder that the user names, the pinned toolset, the same minor release on PATH,
// and setup-envtest's download.
func findBinaries(ctx context.Context) (binaries, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		b, ok := binariesIn(dir)
		if !ok {
			return b, fmt.Errorf("KUBEBUILDER_ASSETS is %s, which lacks etcd or kube-apiserver", dir)
		}
		return b, nil
	}
	errConda := testenv.Kubernetes.Install(ctx)
	if b, ok := binariesIn(testenv.Kubernetes.Bin()); ok && errConda == nil {
		return b, nil
	}
	if b, ok := binariesIn(""); ok {
		if version, _ := output(ctx, b.apiServer, "--version"); strings.Contains(version, "v"+minorVersion) {
			return b, nil
		}
	}
	b, errEnvtest := downloadWithEnvtest(ctx)
	if errEnvtest != nil {
		return b, fmt.Errorf("%w %sx on PATH or in KUBEBUILDER_ASSETS, and installing them failed: %w",
			ErrNoBinaries, minorVersion, errors.Join(errConda, errEnvtest))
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

// downloadWithEnvtest fills a cache folder once. A note of where the binaries landed is written last, so that an
// interrupted download is done again.
func downloadWithEnvtest(ctx context.Context) (binaries, error) {
	cache, err := testenv.CacheDir("envtest-" + testenv.KubernetesVersion)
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
	dir, err := output(ctx, "go", "run", setupEnvtest, "use", minorVersion+"x", "--print", "path", "--bin-dir", cache)
	if err != nil {
		return binaries{}, err
	}
	b, ok := binariesIn(dir)
	if !ok {
		return b, fmt.Errorf("setup-envtest left none in %s", dir)
	}
	return b, os.WriteFile(note, []byte(dir), 0o644)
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
