// Command repositories measures kx on Flux and Argo CD repositories that others wrote: how much of each it checks, whether it
// renders what flux build, helm template and kustomize build do, and how many planted mistakes it finds at their line.
//
//	go run ./internal/testing/repositories -charts DIR -schemas DIR FOLDER...
//
// Each FOLDER is in a git repository, and is only read. -charts is a folder of chart archives, which stands in for every chart
// repository and registry. Nothing uses the network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine"
)

// trial is the measuring of one folder, in a copy of its repository that is the working directory.
type trial struct {
	ctx     context.Context
	paths   []string
	charts  string
	input   engine.Input
	options engine.LintOptions
	// scratch is for the judges' files.
	scratch string
	// kubeVersion is the one that kx has rendered for, such as "1.34".
	kubeVersion string
}

func main() {
	t := trial{ctx: context.Background()}
	flag.StringVar(&t.charts, "charts", "", "the `folder` of chart archives")
	schemas := flag.String("schemas", "", "a `folder` in the layout of datreeio/CRDs-catalog")
	judge := flag.Bool("judge", true, "compare the objects with those of flux, helm and kustomize, which must be on PATH")
	rounds := flag.Int("rounds", 2, "how often to plant mistakes in each repository")
	seed := flag.Uint64("seed", 1, "picks the mistakes")
	flag.Parse()
	if err := t.run(flag.Args(), *schemas, *judge, *rounds, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (t trial) run(folders []string, schemas string, judge bool, rounds int, seed uint64) error {
	if t.charts == "" || schemas == "" || len(folders) == 0 {
		return errors.New("give -charts, -schemas and at least one folder")
	}
	paths := append([]string{t.charts, schemas}, folders...)
	for i := range paths {
		var err error
		if paths[i], err = filepath.Abs(paths[i]); err != nil {
			return err
		}
	}
	t.charts, t.options.Schemas = paths[0], paths[1:2]
	t.input.Mirrors = []engine.Mirror{{From: "oci://", To: t.charts}, {From: "https://", To: t.charts}}
	fmt.Println("| Repository | Objects | Checked | Releases rendered | Errors | Same as the judges | Mistakes found at their line |\n|---|---|---|---|---|---|---|")
	for _, folder := range paths[2:] {
		fmt.Fprintln(os.Stderr, folder)
		row, err := t.measure(folder, judge, rounds, seed)
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
		fmt.Printf("| %s | %s |\n", filepath.Base(folder), strings.Join(row, " | "))
	}
	return nil
}

// measure returns a row of the table. It lists each error, difference and missed mistake on standard error.
func (t trial) measure(folder string, judge bool, rounds int, seed uint64) (row []string, err error) {
	if t.scratch, err = os.MkdirTemp("", "kx-repositories-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(t.scratch)
	if t.paths, err = enterCopy(folder, filepath.Join(t.scratch, "repository")); err != nil {
		return nil, err
	}
	result, err := engine.LintRepository(t.ctx, t.paths, t.input, t.options)
	if err != nil {
		return nil, err
	}
	t.kubeVersion = result.KubeVersion
	var releases, left, errorCount int
	skipped := map[string]bool{}
	for _, unit := range result.Units {
		releases += unit.Releases
		for _, s := range unit.Skipped {
			skipped[s.Object] = true
			if s.Release {
				left++
			}
		}
	}
	for _, f := range result.Findings {
		if f.Severity == engine.SeverityError {
			errorCount++
			fmt.Fprintf(os.Stderr, "  error: %s:%d: %s %s: %.300s\n", f.File, f.Line, f.Object, f.Path, f.Message)
		}
	}
	var same, found share
	if judge {
		if same, err = t.judge(skipped); err != nil {
			return nil, err
		}
	}
	for round := range uint64(rounds) {
		if err := t.plant(result.Findings, seed, round, &found); err != nil {
			return nil, err
		}
	}
	all := result.Checked + result.Unchecked
	return []string{
		fmt.Sprint(all), fmt.Sprintf("%d (%.1f%%)", result.Checked, 100*float64(result.Checked)/float64(max(all, 1))),
		share{releases, releases + left}.String(), fmt.Sprint(errorCount), same.String(), found.String(),
	}, nil
}

type share struct{ part, whole int }

func (s share) String() string { return fmt.Sprintf("%d of %d", s.part, s.whole) }

// enterCopy makes a copy of a folder's repository the working directory, and returns the folder's path in it. The copy has the
// files that git tracks, and no remote.
func enterCopy(folder, copied string) ([]string, error) {
	const script = `mkdir "$1" && git -C "$(git rev-parse --show-toplevel)" ls-files -z | tar -C "$(git rev-parse --show-toplevel)" --null --ignore-failed-read -T - -cf - | tar -C "$1" -xf - &&
		git -C "$1" init -q && git -C "$1" add -f . && echo "./$(git rev-parse --show-prefix)"`
	command := exec.Command("sh", "-c", script, "sh", copied)
	command.Dir = folder
	path, err := output(command)
	if err != nil {
		return nil, err
	}
	return []string{strings.TrimSpace(string(path))}, os.Chdir(copied)
}

func output(command *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	command.Stderr, command.Env = &stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %.400s", command.Args[0], err, strings.TrimSpace(stderr.String()))
	}
	return stdout, nil
}
