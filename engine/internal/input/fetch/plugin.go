package fetch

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

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// pullWithHelm has the user's helm download a chart from an address that only one of its plugins understands, such as s3://.
func pullWithHelm(ctx context.Context, repo, name, version string) (Content, error) {
	dir, err := os.MkdirTemp("", "kx-chart-")
	if err != nil {
		return Content{}, err
	}
	defer os.RemoveAll(dir)
	args := []string{"pull", "--destination=" + dir, "--version=" + version}
	if alias, isAlias := strings.CutPrefix(repo, "@"); isAlias {
		name = alias + "/" + name
	} else if repo != "" {
		args = append(args, "--repo="+repo)
	}
	helm := exec.CommandContext(ctx, "helm", append(args, "--", name)...)
	helm.WaitDelay = time.Second
	output, err := helm.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return Content{}, errors.New("its address needs a Helm plugin, and helm is not on PATH")
	} else if err != nil {
		said := strings.TrimPrefix(strings.TrimSpace(string(output)), "Error: ")
		for _, address := range []string{repo, name} {
			said = strings.ReplaceAll(said, address, project.WithoutCredentials(address))
		}
		return Content{}, fmt.Errorf("helm cannot download it: %s", cmp.Or(said, err.Error()))
	}
	archives, err := os.ReadDir(dir)
	if err != nil || len(archives) != 1 {
		return Content{}, cmp.Or(err, errors.New("helm downloaded no archive"))
	}
	archive := filepath.Join(dir, archives[0].Name())
	chart, err := loader.LoadFile(archive)
	if err != nil {
		return Content{}, fmt.Errorf("what helm downloaded is no chart: %w", err)
	}
	data, err := os.ReadFile(archive)
	return Content{data, chart.Metadata.Version}, err
}
