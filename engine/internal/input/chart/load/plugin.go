package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// pullWithHelm has the user's helm download a chart from an address that only one of its plugins understands.
func pullWithHelm(ctx context.Context, c fetch.Chart) ([]byte, error) {
	dir, err := os.MkdirTemp("", "kx-chart-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	args, name := []string{"pull", "--destination=" + dir, "--version=" + c.Version}, c.Name
	if strings.Contains(c.Repo, "://") {
		args = append(args, "--repo="+c.Repo)
	} else if c.Repo != "" {
		name = strings.TrimPrefix(strings.TrimPrefix(c.Repo, "@"), "alias:") + "/" + name
	}
	helm := exec.CommandContext(ctx, "helm", append(args, "--", name)...)
	helm.WaitDelay = time.Second
	output, err := helm.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("its address needs a Helm plugin, and helm is not on PATH")
	} else if err != nil {
		said := strings.TrimPrefix(strings.TrimSpace(string(output)), "Error: ")
		for _, address := range []string{c.Repo, c.Name} {
			said = strings.ReplaceAll(said, address, project.WithoutCredentials(address))
		}
		return nil, fmt.Errorf("helm cannot download it: %s", cmp.Or(said, err.Error()))
	}
	archives, err := os.ReadDir(dir)
	if err != nil || len(archives) != 1 {
		return nil, cmp.Or(err, errors.New("helm downloaded no archive"))
	}
	return os.ReadFile(filepath.Join(dir, archives[0].Name()))
}
