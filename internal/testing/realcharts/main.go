// Command realcharts checks kx against Helm on a folder of charts, each with its default values. It starts a control
// plane of its own, and needs helm on PATH.
//
//	go run ./internal/testing/realcharts -kx ./kx FOLDER
//
// kx must lint, plan and apply each chart, plan it as unchanged and delete it. Helm then installs the chart, and the
// objects must equal those that kx made, but for generated values. Last, kx imports and adopts Helm's release, which
// must change no Secret's data and no pod template. kx never has helm on its PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

func main() {
	kx := flag.String("kx", "kx", "the `program` to check")
	only := flag.String("only", "", "check only the charts whose paths match this `pattern`")
	jobs := flag.Int("jobs", 4, "how many charts to check side by side, of those that cannot disturb each other")
	flag.Parse()
	if err := run(*kx, *only, *jobs, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(kx, only string, jobs int, args []string) error {
	if len(args) != 1 {
		return errors.New("give one folder of charts")
	}
	root, rootErr := filepath.Abs(args[0])
	pattern, patternErr := regexp.Compile(only)
	kx, kxErr := exec.LookPath(kx)
	if err := errors.Join(rootErr, patternErr, kxErr); err != nil {
		return err
	}
	kx, kxErr = filepath.Abs(kx)
	charts, err := findCharts(root, pattern)
	if err := errors.Join(err, kxErr); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cp, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	defer cp.Stop()

	var passed atomic.Int32
	var mu sync.Mutex
	var later []func()
	var checks errgroup.Group
	checks.SetLimit(max(1, jobs))
	for i, chart := range charts {
		try := func(shared bool) bool {
			summary, err := check(ctx, cp, kx, filepath.Join(root, chart), fmt.Sprintf("chart-%d", i+1), shared)
			switch {
			case errors.Is(err, errNeedsCluster):
				return false
			case ctx.Err() != nil:
			case err != nil:
				fmt.Printf("FAIL  %s: %s\n", chart, strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n      "))
			default:
				passed.Add(1)
				fmt.Printf("ok    %s: %s\n", chart, summary)
			}
			return true
		}
		checks.Go(func() error {
			if !try(true) {
				mu.Lock()
				defer mu.Unlock()
				later = append(later, func() { try(false) })
			}
			return nil
		})
	}
	_ = checks.Wait() // each check has printed its own failure
	for _, check := range later {
		check()
	}
	if fmt.Printf("%d of %d charts pass\n", passed.Load(), len(charts)); int(passed.Load()) < len(charts) {
		return errors.New("some charts failed")
	}
	return nil
}

// findCharts lists the folders below root that hold a chart, but not their subcharts.
func findCharts(root string, pattern *regexp.Regexp) (charts []string, _ error) {
	folder := os.DirFS(root)
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if _, err := fs.Stat(folder, filepath.ToSlash(filepath.Join(path, "Chart.yaml"))); err != nil {
			return nil
		}
		if pattern.MatchString(path) {
			charts = append(charts, path)
		}
		return fs.SkipDir
	})
	if err == nil && len(charts) == 0 {
		err = fmt.Errorf("%s has no such chart", root)
	}
	return charts, err
}
