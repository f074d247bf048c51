package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/kubeconform"
)

const releaseCount = 60

const (
	fluxRoot = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {interval: 1h, path: ./apps, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`
	fluxApp = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec: {interval: 1h, path: ./releases/NAME, prune: true, targetNamespace: NAME, sourceRef: {kind: GitRepository, name: flux-system}}
`
	fluxSource = `apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: NAME}
spec: {interval: 1h, url: oci://charts.example/CHART, ref: {tag: 1.0.0}}
`
	fluxRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: NAME}
`
)

// fluxRepository lints a repository in which each release has a Kustomization of its own, and reviews a change to one of them.
// The peer renders and checks only the releases, on all cores. Either may find errors in the charts, which are not ours.
func (b *bench) fluxRepository() error {
	n, err := b.writeFluxRepository()
	if err != nil {
		return err
	}
	schemas := filepath.Join(b.dir, "schemas")
	err = b.withControlPlane(func(cp *controlplane.ControlPlane) error {
		return kubeconform.WriteSchemas(b.ctx, cp.Config(), schemas)
	})
	if err != nil {
		return err
	}
	const kx = `"$0" "$@" flux --mirror oci://charts.example=archives -o json; [ $? -le 1 ]`
	lint := b.printer("kx", func(stdout []byte) (string, error) {
		releases := gjson.GetBytes(stdout, "units.0.releases").Int()
		if releases == 0 {
			return "", errors.New("no release was rendered")
		}
		return fmt.Sprint(releases, " releases"), nil
	}, "sh", "-c", kx, b.kx, "lint")
	pipes := fmt.Sprintf(`xargs -P %d -L 1 sh -c 'helm template "$0" "$1" -n "$0" --include-crds | kubeconform -summary -ignore-missing-schemas %s | tail -n 1' < releases.txt`,
		runtime.NumCPU(), strings.Join(kubeconform.Args(schemas), " "))
	peer := b.printer("helm template and kubeconform", func(stdout []byte) (string, error) {
		return fmt.Sprint(strings.Count(string(stdout), "Summary: ")-strings.Count(string(stdout), "Summary: 0 "), " releases"), nil
	}, "sh", "-c", pipes)
	if err := b.versus(fmt.Sprintf("Lint a Flux repository of %d releases", n), lint, peer); err != nil {
		return err
	}

	changed := strings.ReplaceAll(fluxRelease, "NAME", "app0") + "  commonMetadata: {labels: {team: shop}}\n"
	if err := b.write("flux/releases/app0/release.yaml", changed); err != nil {
		return err
	}
	review := b.printer("kx", func(stdout []byte) (string, error) {
		if strings.Count(string(stdout), `"update"`) < 2 {
			return "", errors.New("the plan lacks the changes to the release's objects")
		}
		return fmt.Sprint(n, " releases"), nil
	}, "sh", "-c", kx, b.kx, "plan", "--against", "HEAD")
	lint.name = "kx lint"
	figures, err := b.race(review, lint)
	if err == nil {
		b.report.compare("Review a change to one of those releases", figures[0], figures[1])
	}
	return err
}

// writeFluxRepository takes the charts of the row "charts" in turn, each with its default values.
func (b *bench) writeFluxRepository() (releases int, _ error) {
	charts, err := b.chartFolders()
	if err != nil {
		return 0, err
	}
	var archives []string
	for _, chart := range charts {
		if _, err := b.execute(nil, "helm", "package", chart, "--version", "1.0.0", "--destination", "archives"); err != nil {
			return 0, err
		}
		said, err := b.stdout()
		if err != nil {
			return 0, err
		}
		archives = append(archives, filepath.Base(strings.TrimSpace(string(said)))) // helm ends with the archive's path
	}
	releases, list := max(releaseCount/b.divisor, 1), ""
	err = b.write("flux/cluster/apps.yaml", fluxRoot)
	for i := range releases {
		name, archive := fmt.Sprint("app", i), archives[i%len(archives)]
		fill := strings.NewReplacer("NAME", name, "CHART", strings.TrimSuffix(archive, "-1.0.0.tgz")).Replace
		dir := "flux/releases/" + name
		err = errors.Join(err, b.write("flux/apps/"+name+".yaml", fill(fluxApp)), b.write(dir+"/source.yaml", fill(fluxSource)),
			b.write(dir+"/release.yaml", fill(fluxRelease)), b.write(dir+"/kustomization.yaml", "resources: [source.yaml, release.yaml]\n"))
		list += name + " archives/" + archive + "\n"
	}
	if err := errors.Join(err, b.write("releases.txt", list)); err != nil {
		return 0, err
	}
	return releases, b.commit("flux")
}

// commit makes a folder a git repository, with all that it holds in one commit.
func (b *bench) commit(dir string) error {
	_, err := b.execute(nil, "sh", "-c", `cd "$0" && git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm start`, dir)
	return err
}
