// Command realcharts checks kx against Helm on a folder of charts, each with its default values. It starts a control
// plane of its own, and needs helm on PATH.
//
//	go run ./internal/testing/realcharts -kx ./kx FOLDER
//
// kx must lint, plan and apply each chart, plan it as unchanged and delete it. Helm then installs the chart, and the
// objects must equal those that kx made, but for generated values. Last, kx imports and adopts Helm's release, which
// must change no Secret's data and no pod template. kx never has helm on its PATH.
//
//	go run ./internal/testing/realcharts -kx ./kx -before EARLIER FOLDER
//
// With -before, it takes each chart through a life instead. EARLIER has earlier versions of the charts at the same
// paths. Helm and then kx install the earlier version, upgrade, roll back, and apply the earlier version again. After
// each step the objects must be equal, kx must plan as unchanged, and no generated password may have changed.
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
	before := flag.String("before", "", "a `folder` with earlier versions of the charts, to upgrade from and roll back to")
	flag.Parse()
	if err := run(*kx, *only, *before, *jobs, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(kx, only, before string, jobs int, args []string) error {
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
	var options controlplane.Options
	if before != "" {
		// A life has many steps, and none of them needs pods.
		options.Controllers = []string{"namespace", "garbagecollector", "serviceaccount", "clusterrole-aggregation", "pvc-protection"}
		if before, err = filepath.Abs(before); err != nil {
			return err
		}
	}
	cp, err := controlplane.Start(ctx, options)
	if err != nil {
		return err
	}
	defer cp.Stop()

	var passed, skipped atomic.Int32
	var mu sync.Mutex
	var later []func()
	var checks errgroup.Group
	checks.SetLimit(max(1, jobs))
	for i, chart := range charts {
		try := func(shared bool) bool {
			test := (*trial).firstInstall
			if before != "" {
				test = func(t *trial, _ string) (string, error) { return t.life(filepath.Join(before, chart)) }
			}
			summary, err := check(ctx, cp, kx, filepath.Join(root, chart), fmt.Sprintf("chart-%d", i+1), shared, test)
			switch {
			case errors.Is(err, errNeedsCluster):
				return false
			case ctx.Err() != nil:
			case errors.Is(err, errHelmFails):
				skipped.Add(1)
				fmt.Printf("skip  %s: %s\n", chart, strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n      "))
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
	fmt.Printf("%d of %d charts pass, and Helm itself fails on %d\n", passed.Load(), len(charts), skipped.Load())
	if int(passed.Load()+skipped.Load()) < len(charts) {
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
