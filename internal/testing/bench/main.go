// Command bench runs kx and its peers in turn on generated workloads, checks that their results agree, and prints the
// figures as Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

// bench is one pass. Commands run in dir, which holds the workloads.
type bench struct {
	ctx       context.Context
	root, dir string
	kx        string
	runs      int
	divisor   int
	report    report
}

type row struct {
	name string
	run  func(*bench) error
}

var rows = []row{
	{"render-go", (*bench).renderGo},
	{"render-kustomize", (*bench).renderKustomize},
	{"render-starlark", (*bench).renderStarlark},
	{"render-small", (*bench).renderSmall},
	{"lint", (*bench).lint},
	{"apply", (*bench).applyNear},
	{"apply-far", (*bench).applyFar},
	{"no-change", (*bench).noChange},
	{"kube-prometheus", (*bench).kubePrometheus},
	{"scale-render", (*bench).scaleRender},
	{"scale-lint", (*bench).scaleLint},
	{"scale-apply", (*bench).scaleApply},
	{"runtimes", (*bench).runtimes},
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == launcherFlag {
		os.Exit(launch(os.Args[2:]))
	}
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	b := &bench{}
	picked := flag.String("rows", strings.Join(names, ","), "the rows to run")
	flag.IntVar(&b.runs, "runs", 5, "runs for each median")
	flag.IntVar(&b.divisor, "divide", 1, "divide every generated workload by this, to try the driver quickly")
	flag.StringVar(&b.kx, "kx", "", "measure this kx `binary` (default: a static build of this tree)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b.ctx = ctx
	err := b.run(strings.Split(*picked, ","), names)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (b *bench) run(picked, names []string) (err error) {
	if i := slices.IndexFunc(picked, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return fmt.Errorf("no row %q; there are %s", picked[i], strings.Join(names, ", "))
	}
	if b.runs < 1 || b.divisor < 1 || b.divisor > 100 {
		return errors.New("-runs must be at least 1, and -divide from 1 to 100")
	}
	if b.root, err = testenv.FindRoot(); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "kx-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.kx == "" {
		b.kx, err = b.goBuild("kx", []string{"CGO_ENABLED=0"}, "./cmd/kx")
	} else {
		b.kx, err = filepath.Abs(b.kx)
	}
	if err != nil {
		return err
	}

	var failures error
	for _, r := range rows {
		if !slices.Contains(picked, r.name) || b.ctx.Err() != nil {
			continue
		}
		fmt.Fprintln(os.Stderr, r.name)
		if err := r.run(b); err != nil {
			b.report.missing = append(b.report.missing, r.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	b.print(os.Stdout)
	return errors.Join(failures, b.ctx.Err())
}

// goBuild builds from the repository's root into the pass's folder.
func (b *bench) goBuild(name string, env []string, args ...string) (string, error) {
	path := filepath.Join(b.dir, name)
	cmd := exec.CommandContext(b.ctx, "go", append([]string{"build", "-o", path}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.root, append(os.Environ(), env...), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return path, nil
}
