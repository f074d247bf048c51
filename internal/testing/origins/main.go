// Command origins measures how well kx knows where fields come from, on a folder of charts. It changes each chart's
// values mechanically, and takes the output of helm template as the truth. It needs helm on PATH, and no cluster.
//
//	go run ./internal/testing/origins -kx ./kx FOLDER
//
// It fails unless kx lint reports 95% of the misspelt and misplaced values that change nothing and none that changes
// something, and kx why names the right line for 95% of the fields that a value sets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

// options are the command's flags.
type options struct {
	kx               string
	seed             uint64
	mistakes, values int
}

// score counts the outcomes on one chart, or on all.
type score struct {
	// idle values change nothing, and reported are those of them that kx warns of.
	idle, reported int
	// effective values change something, and accused are those of them that kx warns of.
	effective, accused int
	// fields are set by a value, and traced are those for which kx names that value's line, and no line without effect.
	fields, traced int
}

func (s *score) add(other score) {
	*s = score{
		s.idle + other.idle, s.reported + other.reported, s.effective + other.effective, s.accused + other.accused,
		s.fields + other.fields, s.traced + other.traced,
	}
}

func (s score) row(name string) string {
	return fmt.Sprintf("| %s | %d of %d | %d of %d | %d of %d |", name, s.reported, s.idle, s.accused, s.effective, s.traced, s.fields)
}

func main() {
	var o options
	flag.StringVar(&o.kx, "kx", "kx", "the `program` to measure")
	flag.Uint64Var(&o.seed, "seed", 1, "picks the values and the mistakes")
	flag.IntVar(&o.mistakes, "mistakes", 10, "how many mistakes to try on each chart")
	flag.IntVar(&o.values, "values", 10, "how many values to trace in each chart")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, args []string) (err error) {
	if len(args) != 1 {
		return errors.New("give one folder of charts")
	}
	if o.kx, err = exec.LookPath(o.kx); err != nil {
		return err
	}
	root, rootErr := filepath.Abs(args[0])
	o.kx, err = filepath.Abs(o.kx)
	files, _ := filepath.Glob(filepath.Join(root, "*", "Chart.yaml"))
	if len(files) == 0 {
		err = fmt.Errorf("no folder in %s has a Chart.yaml", root)
	}
	if err := errors.Join(rootErr, err); err != nil {
		return err
	}
	fmt.Println("| Chart | Values without effect, reported | Values with an effect, reported | Fields traced to their line |\n|---|---|---|---|")
	var total score
	for _, file := range files {
		chart := filepath.Dir(file)
		s, err := measure(ctx, o, chart)
		if err != nil {
			return fmt.Errorf("%s: %w", chart, err)
		}
		fmt.Println(s.row(filepath.Base(chart)))
		total.add(s)
	}
	fmt.Println(total.row(fmt.Sprintf("all %d", len(files))))
	if total.reported*100 < total.idle*95 || total.accused > 0 || total.traced*100 < total.fields*95 {
		return errors.New("kx misses its targets")
	}
	return nil
}

func measure(ctx context.Context, o options, chart string) (s score, _ error) {
	dir, err := os.MkdirTemp("", "kx-origins-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	// Each chart has random numbers of its own, so that its result does not depend on the folder's other charts.
	name := fnv.New64()
	name.Write([]byte(filepath.Base(chart)))
	t := &trial{options: o, chart: chart, dir: dir, random: rand.New(rand.NewPCG(o.seed, name.Sum64()))}
	if err := t.prepare(ctx); err != nil {
		return s, err
	}
	if err := t.tryMistakes(ctx, &s); err != nil {
		return s, err
	}
	err = t.traceValues(ctx, &s)
	return s, err
}
