package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

var (
	shellBlock   = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```$")
	needsCluster = regexp.MustCompile(`\bkubectl\b|\bhelm (install|upgrade)|\bkx (plan|diff|apply|delete|status|output)\b`)
	anyBlock     = regexp.MustCompile("(?ms)^ *```.*?^ *```$|`[^`\n]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

// pages lists the manual, relative to the repository's root.
func pages(t *testing.T) []string {
	var all []string
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/README.md"} {
		all = append(all, must(fs.Glob(os.DirFS(testenv.Root(t)), pattern))...)
	}
	require.NotEmpty(t, all)
	return all
}

// A page's sh blocks run in order in one shell, beside a copy of examples/, against an empty cluster.
func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		var script string
		for _, block := range shellBlock.FindAllStringSubmatch(readFile(t, filepath.Join(testenv.Root(t), page)), -1) {
			script += block[1]
		}
		if script == "" {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(script, "late-webhook") {
				needServiceAddresses(t)
			}
			for _, tool := range []string{"kubectl", "helm", "kustomize", "yq", "cargo", "zig", "npm"} {
				if regexp.MustCompile(`(?m)(^|\| *)` + tool + ` `).MatchString(script) {
					testenv.Need(t, tool)
				}
			}
			s := &scene{TB: t, dir: t.TempDir(), kubeconfig: os.DevNull}
			if needsCluster.MatchString(script) {
				s.kubeconfig = alone(t, controlplane.Options{}).kubeconfig
			} else {
				sharedSlots.take(t)
			}
			s.shell("-euxc", script).ok()
		})
	}
}

// shell runs bash with kx on PATH, beside a copy of examples/ that holds what `make demo` builds.
func (s *scene) shell(args ...string) result {
	s.Helper()
	s.copyExamples()
	guest := readFile(s, testenv.GoGuest(s, "examples/transforms/go"))
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, "examples", "demo", "mirror.wasm"), []byte(guest), 0o644))
	bin := s.TempDir()
	for _, name := range []string{"kx", "kubectl-kx"} {
		require.NoError(s, os.Symlink(testenv.Kx(s), filepath.Join(bin, name)))
	}
	s.env = append(s.env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "HELM_DATA_HOME="+s.TempDir())
	return s.startProgram(testenv.Need(s, "bash"), append([]string{"-o", "pipefail"}, args...)...).wait()
}

func (s *scene) copyExamples() {
	root := testenv.Root(s)
	require.NoError(s, fs.WalkDir(os.DirFS(root), "examples", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "target" || entry.Name() == "node_modules" || entry.Name() == ".zig-cache":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(s.dir, path), 0o755)
		}
		return os.WriteFile(filepath.Join(s.dir, path), []byte(readFile(s, filepath.Join(root, path))), 0o755)
	}))
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		path := filepath.Join(testenv.Root(t), page)
		for _, link := range relativeLink.FindAllStringSubmatch(anyBlock.ReplaceAllString(readFile(t, path), ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, page)
		}
	}
}

func TestDemo(t *testing.T) {
	begin(t).shell("examples/demo/run.sh").ok().says("Backup", "mirror.example.com/example/backup-controller:1.4.2")
}
