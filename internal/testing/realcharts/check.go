package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// trial is the check of one chart.
type trial struct {
	ctx context.Context
	*cluster
	program, kubeconfig, dir  string
	chart, release, namespace string
	// wait is the flag that says whether kx waits for readiness.
	wait string
	// err is the first failure of a command. Later commands are then skipped.
	err error
}

// errNeedsCluster means that a chart changes what others see or may do, and so must be checked while no other is.
var errNeedsCluster = errors.New("the chart needs the cluster to itself")

var clusterWide = regexp.MustCompile(`(?m)^kind: "?(CustomResourceDefinition|APIService|IngressClass|\w+WebhookConfiguration)\b`)

// check tries one chart. shared says that others are being tried at the same time.
func check(ctx context.Context, cp *controlplane.ControlPlane, kx, chart, namespace string, shared bool,
	test func(t *trial, rendered string) (string, error),
) (summary string, err error) {
	dir, err := os.MkdirTemp("", "realcharts-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	t := &trial{
		ctx: ctx, cluster: newCluster(cp, namespace), program: kx, kubeconfig: cp.Kubeconfig(), dir: dir,
		chart: chart, release: filepath.Base(chart), namespace: namespace,
	}
	first := t.template(chart)
	if shared && clusterWide.MatchString(first) {
		return "", errNeedsCluster
	}
	// An APIService never becomes available on this control plane.
	t.wait = fmt.Sprint("--wait=", !strings.Contains(first, "\nkind: APIService"))
	// Whatever a failure leaves behind, such as a webhook, would spoil the next chart's check.
	defer func() { err = errors.Join(err, t.clear(ctx)) }()
	if err := t.createNamespace(ctx); err != nil {
		return "", err
	}
	return test(t, first)
}

func (t *trial) template(chart string) string {
	return t.helm("template", t.release, chart, "--include-crds")
}

// firstInstall compares the two tools' installs, and then adopts Helm's. first is a rendering by Helm.
func (t *trial) firstInstall(first string) (summary string, err error) {
	byKx, err := t.installWithKx()
	if err != nil {
		return "", err
	}
	generated, err := t.differing(first, t.template(t.chart))
	if err = errors.Join(t.err, err); err != nil {
		return "", err
	}
	byHelm, err := t.installWithHelm()
	if err != nil {
		return "", err
	}
	if err := compare("kx apply and helm install differ", byKx, byHelm, func(object, path string) bool { return !generated[object+" "+path] }); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d objects, %d generated fields", len(byHelm), len(generated)), t.adopt(byHelm)
}

func (t *trial) writeProject(chart string) error {
	project := fmt.Sprintf("apiVersion: kx/v1\nkind: Project\nname: app\nnamespace: %s\nsources:\n  - name: %s\n    helm: {chart: %q}\n",
		t.namespace, t.release, chart)
	return os.WriteFile(filepath.Join(t.dir, "kx.yaml"), []byte(project), 0o600)
}

func (t *trial) installWithKx() (snapshot, error) {
	if err := t.writeProject(t.chart); err != nil {
		return nil, err
	}
	t.kx("lint")
	var plan struct{ Changes []ref }
	if output := t.kx("plan", "-o", "json"); t.err != nil {
		return nil, t.err
	} else if err := json.Unmarshal([]byte(output), &plan); err != nil {
		return nil, err
	}
	t.track(plan.Changes)
	t.kx("apply", "--yes", t.wait, "--timeout=5m")
	t.kx("plan", "--detailed-exitcode")
	made, err := t.snapshot(t.ctx)
	if err != nil {
		return nil, err
	}
	return made, errors.Join(t.deleteWithKx(false), os.Remove(filepath.Join(t.dir, "kx.yaml")))
}

// deleteWithKx checks that nothing stays but what the chart asks to keep, and the CRDs that kx found in place.
func (t *trial) deleteWithKx(adopted bool) error {
	if t.kx("delete", "--yes", "--timeout=5m"); t.err != nil {
		return t.err
	}
	left, err := t.snapshot(t.ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(left, func(name string, fields map[string]string) bool {
		return fields["metadata.annotations.helm.sh/resource-policy"] == "keep" || adopted && strings.HasPrefix(name, "CustomResourceDefinition ")
	})
	records, err := t.recordsOfKx(t.ctx)
	for name := range left {
		records = append(records, name)
	}
	if len(records) > 0 {
		return fmt.Errorf("kx delete left %s", strings.Join(records, ", "))
	}
	return errors.Join(err, t.clear(t.ctx))
}

func (t *trial) installWithHelm() (snapshot, error) {
	t.helm("install", t.release, t.chart, "--timeout=5m")
	manifests := t.helm("get", "manifest", t.release) + "\n---\n" + t.helm("get", "hooks", t.release)
	if t.err != nil {
		return nil, t.err
	}
	if _, err := t.parse(manifests); err != nil {
		return nil, err
	}
	return t.snapshot(t.ctx)
}

func (t *trial) adopt(before snapshot) error {
	t.kx("import", "helm", t.release, "--chart", t.chart, "-n", t.namespace)
	t.kx("apply", "--adopt", "--yes", t.wait, "--timeout=5m")
	t.kx("plan", "--detailed-exitcode")
	after, err := t.snapshot(t.ctx)
	if err = errors.Join(t.err, err); err != nil {
		return err
	}
	if err := compare("adopting changed", before, after, func(object, path string) bool {
		return strings.HasPrefix(object, "Secret ") && strings.HasPrefix(path, "data.") || strings.HasPrefix(path, "spec.template.")
	}); err != nil {
		return err
	}
	if err := t.retireHelm(t.ctx); err != nil {
		return err
	}
	t.kx("plan", "--detailed-exitcode")
	return t.deleteWithKx(true)
}

func (t *trial) kx(args ...string) string { return t.run(t.program, []string{"PATH="}, args) }

func (t *trial) helm(args ...string) string {
	return t.run("helm", nil, append(args, "--namespace="+t.namespace))
}

func (t *trial) run(program string, environment, args []string) string {
	if t.err != nil {
		return ""
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.dir, &stdout, &stderr
	cmd.Env = append(append(os.Environ(), "KUBECONFIG="+t.kubeconfig, "KUBECACHEDIR="+filepath.Join(t.dir, ".kube")), environment...)
	if err := cmd.Run(); err != nil {
		said := stdout.String() + stderr.String()
		t.err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, said[max(0, len(said)-2500):])
	}
	return stdout.String()
}
