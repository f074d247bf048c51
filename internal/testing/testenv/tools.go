package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Toolset is a list of conda-forge packages that are installed together, in a folder of their own.
type Toolset struct {
	Name     string
	packages string
}

// KubernetesVersion is the release that the tests run against.
const KubernetesVersion = "1.34.3"

var (
	// Kubernetes holds the control plane, kx's peers and the linters.
	Kubernetes = Toolset{"tools", "kubernetes-server=" + KubernetesVersion + " kubernetes-client=" + KubernetesVersion +
		" etcd=3.4.16 kubernetes-helm=4.2.0 kustomize=5.8.1 go-yq=4.53.2 golangci-lint=2.12.2 goreleaser=2.11.2 wabt=1.0.40"}
	languages = Toolset{"languages", "rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 zig=0.15.2 nodejs=24"}
	extras    = Toolset{"extras", "go-sops=3.13.1 age=1.3.1 helmfile=1.5.2 kubernetes-helm=4.2.0"}
	// helm3 gets the name helm3 too, since Helm 4 comes before it on PATH.
	helm3 = Toolset{"helm3", "kubernetes-helm=3.19.0"}
	// authors holds what checks a transform's types and its signature. Its Python also compiles the interpreter's modules.
	authors = Toolset{"authors", "python=3.13.5 pip mypy=1.20.0 cosign=3.0.4"}
	// OldestKubernetes holds the servers of the oldest release that kx supports. Only `make oldest` installs it.
	OldestKubernetes = Toolset{"oldest", "kubernetes-server=1.25.3 etcd=3.4.16"}

	// Toolsets lists those that `make test` needs, in their order on PATH.
	Toolsets = []Toolset{Kubernetes, languages, extras, helm3, authors}
)

// pin says where a tool comes from, and how to tell whether a copy from elsewhere is the same minor release.
type pin struct {
	from    Toolset
	command string // prints the version
	version string
}

var pins = map[string]pin{
	"kubectl":    {Kubernetes, "kubectl version --client", "Client Version: v1.34."},
	"helm":       {Kubernetes, "helm version --short", "v4.2."},
	"kustomize":  {Kubernetes, "kustomize version", "v5.8."},
	"yq":         {Kubernetes, "yq --version", "v4.53."},
	"wat2wasm":   {Kubernetes, "wat2wasm --version", "1.0.40"},
	"cargo":      {languages, "cargo --version", "cargo 1.96."},
	"zig":        {languages, "zig version", "0.15."},
	"node":       {languages, "node --version", "v24."},
	"npm":        {languages, "node --version", "v24."},
	"sops":       {extras, "sops --version --disable-version-check", "sops 3.13."},
	"age-keygen": {extras, "age-keygen --version", "1.3."},
	"helmfile":   {extras, "helmfile --version", "1.5."},
	"cosign":     {authors, "cosign version", "v3.0."},
	"mypy":       {authors, "mypy --version", "mypy 1.20."},
	"helm3":      {helm3, "helm3 version --short", "v3.19."},
}

// The installed tools go first on PATH, so that a plain `go test` and the scripts that it starts use them too.
func init() { _ = os.Setenv("PATH", PathWithTools()) }

// PathWithTools returns PATH with the installed toolsets in front.
func PathWithTools() string {
	var front []string
	for _, set := range Toolsets {
		if set.Installed() {
			front = append(front, set.Bin())
		}
	}
	rest := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return slices.Contains(front, dir) })
	return strings.Join(append(front, rest...), string(os.PathListSeparator))
}

// Need returns the path of a tool. It skips the test if the tool is missing, or is pinned and has another version.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := findTool(tool)
	if err != nil {
		Missing(t, "%v", err)
	}
	return path
}

func findTool(tool string) (string, error) {
	const remedy = "`make tools` installs it with micromamba, mamba or conda"
	pinned, isPinned := pins[tool]
	path, err := exec.LookPath(tool)
	switch {
	case err != nil && isPinned:
		return "", fmt.Errorf("%s is not on PATH; %s", tool, remedy)
	case err != nil:
		return "", fmt.Errorf("%s is not on PATH", tool)
	case !isPinned || filepath.Dir(path) == pinned.from.Bin():
		return path, nil
	}
	command := strings.Fields(pinned.command)
	output, _ := exec.Command(command[0], command[1:]...).Output() // a failure prints no version
	if !strings.Contains(string(output), pinned.version) {
		return "", fmt.Errorf("%s is not the version that the tests expect (`%s` should print %q); %s", path, pinned.command, pinned.version, remedy)
	}
	return path, nil
}

func (s Toolset) prefix() string { return filepath.Join(userCache, "kx-ci", s.Name) }

// Bin is the folder of the toolset's programs.
func (s Toolset) Bin() string { return filepath.Join(s.prefix(), "bin") }

// receipt is written last, so that an interrupted installation is done again.
func (s Toolset) receipt() string { return filepath.Join(s.prefix(), ".packages") }

// Installed reports whether exactly these packages are in place.
func (s Toolset) Installed() bool {
	receipt, _ := os.ReadFile(s.receipt())
	return errUserCache == nil && strings.TrimSpace(string(receipt)) == s.packages
}

// ErrNoInstaller means that the machine has no program that installs conda packages.
var ErrNoInstaller = errors.New("none of micromamba, mamba and conda is on PATH")

// Install puts the toolset into the user's cache folder, unless it is there.
func (s Toolset) Install(ctx context.Context) error {
	if s.Installed() {
		return nil
	}
	installer, err := findInstaller()
	if err != nil {
		return err
	}
	locks, err := CacheDir("locks")
	if err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(locks, s.Name)).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if s.Installed() { // by the process that held the lock
		return nil
	}

	fmt.Fprintf(os.Stderr, "installing %s into %s\n", s.packages, s.prefix())
	if err := os.RemoveAll(s.prefix()); err != nil {
		return err
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", s.prefix(), "--override-channels", "--channel", "conda-forge"}
	if output, err := exec.CommandContext(ctx, installer, append(args, strings.Fields(s.packages)...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w\n%s", s.packages, err, output)
	}
	if s == helm3 {
		if err := os.Symlink("helm", filepath.Join(s.Bin(), "helm3")); err != nil {
			return err
		}
	}
	return os.WriteFile(s.receipt(), []byte(s.packages+"\n"), 0o644)
}

func findInstaller() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoInstaller
}
