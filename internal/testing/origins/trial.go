package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/testing/chartvalues"
)

const valuesFile, kubeVersion = "values.yaml", "1.34"

// trial is the measuring of one chart. Commands run in dir.
type trial struct {
	options
	chart, dir string
	random     *rand.Rand
	defaults   map[string]any
	// base is Helm's output for the defaults, less the noisy fields, which differ from run to run.
	base  fields
	noisy map[field]bool
}

// field names one scalar of Helm's output.
type field struct {
	object, path string
	// isLeftOut marks what kx has no object for: a test hook, or a List.
	isLeftOut bool
}

type fields map[field]string

func (t *trial) prepare(ctx context.Context) (err error) {
	if t.defaults, err = chartvalues.Defaults(t.chart); err != nil {
		return err
	}
	project := fmt.Sprintf("apiVersion: kx/v1\nkind: Project\nsources: [{name: app, helm: {chart: %q, release: app, valuesFiles: [%s]}}]\n", t.chart, valuesFile)
	if err := os.WriteFile(filepath.Join(t.dir, "kx.yaml"), []byte(project), 0o600); err != nil {
		return err
	}
	t.base, t.noisy, err = t.helmTwice(ctx)
	return err
}

func (t *trial) helmTwice(ctx context.Context, settings ...chartvalues.Setting) (steady fields, noisy map[field]bool, err error) {
	if steady, err = t.helm(ctx, settings...); err != nil {
		return nil, nil, err
	}
	again, err := t.helm(ctx, settings...)
	noisy = map[field]bool{}
	for f, value := range steady {
		if again[f] != value {
			noisy[f] = true
			delete(steady, f)
		}
	}
	return steady, noisy, err
}

var separator = regexp.MustCompile(`(?m)^---.*$`)

// helm writes the values file, and returns what Helm makes of it.
func (t *trial) helm(ctx context.Context, settings ...chartvalues.Setting) (fields, error) {
	if err := t.write(settings); err != nil {
		return nil, err
	}
	output, err := t.output(ctx, "helm", "template", "app", t.chart, "--values", valuesFile, "--kube-version", kubeVersion, "--namespace", "default")
	if err != nil {
		return nil, err
	}
	all := fields{}
	tests := 0
	for _, document := range separator.Split(string(output), -1) {
		var body map[string]any
		if err := yaml.Unmarshal([]byte(document), &body); err != nil {
			return nil, err
		}
		metadata, _ := body["metadata"].(map[string]any)
		hook, _ := fieldpath.Get(body, fieldpath.Path{"metadata", "annotations", "helm.sh/hook"})
		f := field{object: fmt.Sprintf("%v/%v", body["kind"], metadata["name"]), isLeftOut: strings.Contains(fmt.Sprint(hook), "test")}
		if namespace, _ := metadata["namespace"].(string); namespace != "" {
			f.object = fmt.Sprintf("%v/%s/%v", body["kind"], namespace, metadata["name"])
		}
		if f.isLeftOut { // many have random names
			tests++
			f.object = fmt.Sprint("test ", tests)
		}
		f.isLeftOut = f.isLeftOut || body["kind"] == "List"
		fieldpath.EachLeaf(body, func(path fieldpath.Path, value any) {
			f.path = path.String()
			all[f] = fmt.Sprint(value)
		})
	}
	maps.DeleteFunc(all, func(f field, _ string) bool { return t.noisy[f] || f.path == "" })
	return all, nil
}

func (t *trial) write(settings []chartvalues.Setting) error {
	return os.WriteFile(filepath.Join(t.dir, valuesFile), chartvalues.YAML(settings...), 0o600)
}

func (t *trial) output(ctx context.Context, command ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.Env = t.dir, &stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, err
}

// askKx decodes what kx prints, also where it exits with an error, as lint does.
func (t *trial) askKx(ctx context.Context, answer any, args ...string) error {
	output, err := t.output(ctx, slices.Concat([]string{t.kx}, args, []string{"-o", "json", "--kube-version", kubeVersion})...)
	if len(output) == 0 {
		return err
	}
	return json.Unmarshal(output, answer)
}

func (t *trial) remark(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", filepath.Base(t.chart), fmt.Sprintf(format, args...))
}
