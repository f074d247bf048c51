package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/project"
)

// renderChart runs the user's helm, which has their repositories, credentials and plugins.
func renderChart(ctx context.Context, s project.Source, o Options) ([]file, error) {
	chart := project.WithoutCredentials(s.Helm.Chart)
	args, err := helmArguments(ctx, s, o)
	if err != nil {
		return nil, fmt.Errorf("cannot describe the cluster to the chart %s: %w", chart, err)
	}
	helm := exec.CommandContext(ctx, "helm", args...)
	var stderr bytes.Buffer
	// Values go through a pipe, since arguments and files can be seen by others.
	helm.Stdin, helm.Stderr, helm.WaitDelay = bytes.NewReader(s.Helm.Values), &stderr, time.Second
	output, err := helm.Output()
	said := strings.TrimSpace(stderr.String())
	for _, address := range []string{s.Helm.Repo, s.Helm.Chart} {
		said = strings.ReplaceAll(said, address, project.WithoutCredentials(address))
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("the chart %s needs helm, which is not on PATH; see https://helm.sh/docs/intro/install/", chart)
	case err != nil:
		said, _, _ = strings.Cut(said, "\n\nUse --debug")
		return nil, fmt.Errorf("helm cannot render %s: %s", chart, cmp.Or(strings.TrimPrefix(said, "Error: "), err.Error()))
	case said != "":
		o.Log("helm: " + said)
	}
	return templates(output, s.Helm), nil
}

func helmArguments(ctx context.Context, s project.Source, o Options) ([]string, error) {
	c := s.Helm
	chart := c.Chart
	args := []string{"template", "--include-crds", "--namespace=" + cmp.Or(c.Namespace, o.Namespace)}
	if strings.HasPrefix(c.Repo, "oci://") {
		chart = strings.TrimSuffix(c.Repo, "/") + "/" + chart
	} else if c.Repo != "" {
		args = append(args, "--repo="+c.Repo)
	}
	if c.PlainHTTP {
		args = append(args, "--plain-http")
	}
	if c.Version != "" {
		args = append(args, "--version="+c.Version)
	}
	for _, file := range c.ValuesFiles {
		args = append(args, `--values="`+strings.ReplaceAll(file, `"`, `""`)+`"`) // helm reads this flag as CSV
	}
	if c.Values.Filled() {
		args = append(args, "--values=-")
	}
	if o.Capabilities != nil {
		version, apiVersions, err := o.Capabilities(ctx)
		if err != nil {
			return nil, err
		}
		args = append(args, "--kube-version="+version)
		for some := range slices.Chunk(apiVersions, 200) {
			args = append(args, "--api-versions="+strings.Join(some, ","))
		}
	}
	release := s.Name
	if release == c.Chart { // the source has no name of its own
		release = strings.TrimSuffix(path.Base(filepath.ToSlash(c.Chart)), ".tgz")
	}
	return append(args, "--", cmp.Or(c.Release, release), chart), nil
}

// templates splits helm's output at the comments that name each template.
func templates(output []byte, chart *project.Chart) (files []file) {
	const separator, comment = "\n---\n", "# Source: "
	info, err := os.Stat(chart.Chart)
	unpacked := err == nil && info.IsDir() && chart.Repo == ""
	// What comes before the first template is helm's own talk about pulling the chart.
	for _, part := range bytes.Split(append([]byte("\n"), output...), []byte(separator+comment))[1:] {
		line, _, _ := bytes.Cut(part, []byte("\n"))
		name := strings.TrimSpace(string(line))
		if _, inside, ok := strings.Cut(name, "/"); ok && unpacked {
			name = filepath.Join(chart.Chart, inside)
		}
		text := slices.Concat([]byte(comment), bytes.TrimSuffix(part, []byte("\n")), []byte("\n"))
		files = append(files, file{name: name, generated: true, read: inMemory(text)})
	}
	return files
}
