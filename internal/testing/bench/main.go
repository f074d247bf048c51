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
	"path"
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
	caches    string
	kx        string
	baseline  baseline
	charts    string
	peers     globs
	runs      int
	divisor   int
	// row names the one that is being measured.
	row    string
	report report
}

type row struct {
	name string
	run  func(*bench) error
}

var rows = append([]row{
	{"version", (*bench).version},
	{"render-go", (*bench).renderGo},
	{"render-starlark", func(b *bench) error { return b.renderScript(starlark) }},
	{"render-javascript", func(b *bench) error { return b.renderScript(javaScript) }},
	{"render-python", func(b *bench) error { return b.renderScript(python) }},
	{"render-allow", (*bench).renderConfined},
	{"render-kustomize", (*bench).renderKustomize},
	{"render-small", (*bench).renderSmall},
	{"first-step", (*bench).firstStep},
	{"lint", (*bench).lint},
	{"apply", (*bench).applyNear},
	{"apply-far", (*bench).applyFar},
	{"no-change", (*bench).noChange},
	{"one-change", (*bench).oneChange},
	{"history", (*bench).costOfHistory},
	{"charts", (*bench).installCharts},
	{"platform", (*bench).unchangedPlatform},
	{"sensitive", (*bench).costOfSensitive},
	{"why", (*bench).costOfWhy},
	{"flux-repository", (*bench).fluxRepository},
	{"kube-prometheus", (*bench).kubePrometheus},
	{"scale-render", (*bench).scaleRender},
	{"scale-lint", (*bench).scaleLint},
	{"scale-apply", (*bench).scaleApply},
	{"runtimes", (*bench).runtimes},
}, growthRows()...)

// globs is the value of a flag that picks names. A pattern that starts with ! leaves its matches out.
type globs string

func (g globs) patterns() []string {
	return strings.FieldsFunc(string(g), func(r rune) bool { return r == ',' })
}

func (g globs) match(name string) (picked bool) {
	for _, pattern := range g.patterns() {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if matches, _ := path.Match(pattern, name); matches {
			picked = !excludes
		}
	}
	return picked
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
	picked := flag.String("rows", "*,!growth-*", "the rows to run, as `globs` with commas between them; !GLOB leaves rows out.\nThere are "+strings.Join(names, ", "))
	peers := flag.String("peers", "*", "the peers to run, as `globs` in the same form, such as '*,!Helm'")
	flag.StringVar(&b.charts, "charts", os.Getenv("KX_CHARTS"), "the `folder` whose subfolders are the charts to install")
	flag.IntVar(&b.runs, "runs", 5, "runs for each median")
	flag.IntVar(&b.divisor, "divide", 1, "divide every generated workload by this, to try the driver quickly")
	flag.StringVar(&b.kx, "kx", "", "measure this kx `binary` (default: a static build of this tree)")
	flag.StringVar(&b.baseline.binary, "baseline", "", "repeat each run of kx with this `binary`, such as an earlier release; give an absolute path")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b.ctx, b.peers = ctx, globs(*peers)
	err := b.run(globs(*picked), names)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (b *bench) run(picked globs, names []string) (err error) {
	for _, pattern := range picked.patterns() {
		if !slices.ContainsFunc(names, globs(strings.TrimPrefix(pattern, "!")).match) {
			return fmt.Errorf("no row matches %q; there are %s", pattern, strings.Join(names, ", "))
		}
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
	b.caches = filepath.Join(b.dir, "caches")
	if b.kx == "" {
		b.kx, err = b.goBuild("kx", []string{"CGO_ENABLED=0"}, "-pgo=auto", "./cmd/kx")
	} else {
		b.kx, err = filepath.Abs(b.kx)
	}
	if err != nil {
		return err
	}

	var failures error
	for _, r := range rows {
		if !picked.match(r.name) || b.ctx.Err() != nil {
			continue
		}
		b.row = r.name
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
	built := filepath.Join(b.dir, name)
	cmd := exec.CommandContext(b.ctx, "go", append([]string{"build", "-o", built}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.root, append(os.Environ(), env...), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return built, nil
}
