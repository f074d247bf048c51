package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/kubeconform"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// The peers' versions of the edit that examples/transforms makes.
const (
	yqEdit = `.metadata.labels.team = "platform" |
		(.spec.template.spec.containers[].image |= sub("^docker.io/", "registry.example.com/"))`
	kustomizeEdit = `labels: [{pairs: {team: platform}}]
images: [{name: docker.io/example/app, newName: registry.example.com/example/app}]
`
)

// printer is a command whose result is what verdict makes of its output.
func (b *bench) printer(name string, verdict func([]byte) (string, error), command ...string) contender {
	// A verdict can take longer than the command, and the output is mostly the same each time.
	var judged []byte
	var result string
	return contender{name: name, run: func() (sample, error) {
		s, err := b.execute(nil, command...)
		if err != nil {
			return s, err
		}
		stdout, err := b.stdout()
		if err == nil && (result == "" || !bytes.Equal(stdout, judged)) {
			judged = stdout
			result, err = verdict(stdout)
		}
		s.result = result
		return s, err
	}}
}

// versus reports kx beside one peer. A first, unmeasured run of kx fills its compile cache.
func (b *bench) versus(work string, kx, peer contender) error {
	if _, err := kx.run(); err != nil {
		return err
	}
	return b.compare(work, kx, peer)
}

func (b *bench) goGuest() (string, error) {
	return b.goBuild("go.wasm", []string{"GOOS=wasip1", "GOARCH=wasm"}, "./examples/transforms/go")
}

func (b *bench) renderGo() error { return b.versusYQ("a Go guest", b.goGuest) }

func (b *bench) versusYQ(language string, build func() (string, error)) error {
	n := 10_000 / b.divisor
	guest, errGuest := build()
	file, errFile := b.deployments(n)
	if err := errors.Join(errGuest, errFile); err != nil {
		return err
	}
	return b.versus(fmt.Sprintf("Render %s Deployments, %s", count(n), language),
		b.printer("kx", digestYAML, b.kx, "render", "-f", file, "-t", guest), b.printer("yq", digestYAML, "yq", yqEdit, file))
}

func (b *bench) renderKustomize() error {
	n := 2000 / b.divisor
	guest, errGuest := b.goGuest()
	file, errFile := b.deployments(n)
	if err := errors.Join(errGuest, errFile, b.write("kustomization.yaml", "resources: ["+file+"]\n"+kustomizeEdit)); err != nil {
		return err
	}
	return b.versus(fmt.Sprintf("Render %s Deployments, a Go guest", count(n)),
		b.printer("kx", digestYAML, b.kx, "render", "-f", file, "-t", guest), b.printer("kustomize", digestYAML, "kustomize", "build", "."))
}

func (b *bench) renderSmall() error {
	manifests, err := os.ReadFile(filepath.Join(testenv.CorpusDir(b.root), "ingress-nginx", "deploy.yaml"))
	err = errors.Join(err, b.write("small/deploy.yaml", string(manifests)), b.write("small/kustomization.yaml", "resources: [deploy.yaml]\n"),
		b.write("strip.star", "def transform(obj):\n    obj.pop(\"status\", None)\n"))
	if err != nil {
		return err
	}
	kustomize := b.printer("kustomize", digestYAML, "kustomize", "build", "small")
	return errors.Join(
		b.versus("Render ingress-nginx",
			b.printer("kx", digestYAML, b.kx, "render", "-f", "small/deploy.yaml"), kustomize),
		b.versus("Render ingress-nginx, a Starlark step",
			b.printer("kx", digestYAML, b.kx, "render", "-f", "small/deploy.yaml", "-t", "strip.star"), kustomize))
}

// version measures the start of the program, which every command pays for.
func (b *bench) version() error {
	info, err := os.Stat(b.kx)
	if err != nil {
		return err
	}
	b.report.notes = append(b.report.notes, fmt.Sprintf("The kx binary has %d MB.", info.Size()/1e6))
	return b.often(func() error {
		return b.versus("Print the version", b.printer("kx", passed, b.kx, "version"), b.printer("helm version", passed, "helm", "version"))
	})
}

// often takes more runs for each median, for work so short that a few would mostly measure noise.
func (b *bench) often(measure func() error) error {
	defer func(runs int) { b.runs = runs }(b.runs)
	b.runs *= 5
	return measure()
}

// lintFlaws are planted in a copy of the workload, to show that both linters do read all of it.
const lintFlaws = 3

func (b *bench) lint() error {
	n := 10_000 / b.divisor
	file, err := b.deployments(n)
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
	kx := []string{b.kx, "lint", "-o", "json", "-f"}
	peer := append([]string{"kubeconform", "-output", "json"}, kubeconform.Args(schemas)...)
	if err := errors.Join(b.findsFlaws(n, kx, `findings.#(severity=="error")#`), b.findsFlaws(n, peer, "resources")); err != nil {
		return err
	}
	return b.versus(fmt.Sprintf("Lint %s Deployments", count(n)),
		b.printer("kx", passed, append(kx, file)...), b.printer("kubeconform", passed, append(peer, file)...))
}

// passed is the verdict on a command whose exit status has said all.
func passed([]byte) (string, error) { return "no errors", nil }

func (b *bench) findsFlaws(n int, command []string, errorList string) error {
	documents := generate(n, deploymentTemplate)
	for i := range lintFlaws {
		documents[i*(n-1)/(lintFlaws-1)] += "  replica: 2\n"
	}
	if err := b.write("flawed.yaml", documents...); err != nil {
		return err
	}
	_, failure := b.execute(nil, append(command[:len(command):len(command)], "flawed.yaml")...)
	stdout, err := b.stdout()
	if found := len(gjson.GetBytes(stdout, errorList).Array()); found != lintFlaws {
		return errors.Join(fmt.Errorf("%s found %d of %d planted errors", command[0], found, lintFlaws), failure, err)
	}
	return nil
}

// edited checks by counting, which is much quicker than parsing, that each of n Deployments got both edits.
func edited(n int) func([]byte) (string, error) {
	return func(stdout []byte) (string, error) {
		for _, edit := range []string{"team: platform", "registry.example.com/example/app"} {
			if found := bytes.Count(stdout, []byte(edit)); found != n {
				return "", fmt.Errorf("%q is in %d of %d objects", edit, found, n)
			}
		}
		return "all edited", nil
	}
}

// tenfold reports kx on n objects beside kx on ten times as many.
func (b *bench) tenfold(verb string, n int, sized func(n int) (contender, error)) error {
	small, errSmall := sized(n)
	large, errLarge := sized(10 * n)
	if err := errors.Join(errSmall, errLarge); err != nil {
		return err
	}
	if _, err := small.run(); err != nil {
		return err
	}
	figures, err := b.race(small, large)
	if err == nil {
		b.report.scaled(fmt.Sprintf("%s %s, then %s", verb, count(n), count(10*n)), figures[0], figures[1])
	}
	return err
}

func (b *bench) scaleRender() error {
	guest, err := b.goGuest()
	if err != nil {
		return err
	}
	return b.tenfold("Render", 10_000/b.divisor, func(n int) (contender, error) {
		file, err := b.deployments(n)
		return b.printer(count(n), edited(n), b.kx, "render", "-f", file, "-t", guest), err
	})
}

func (b *bench) scaleLint() error {
	return b.tenfold("Lint", 10_000/b.divisor, func(n int) (contender, error) {
		file, err := b.deployments(n)
		return b.printer(count(n), passed, b.kx, "lint", "-f", file), err
	})
}
