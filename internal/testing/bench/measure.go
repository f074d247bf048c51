package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"
)

// sample is one run. Runs of the same work must have equal results.
type sample struct {
	wall   time.Duration
	cpu    time.Duration
	peak   int64 // bytes; 0 for work done inside the driver
	result string
}

func (s sample) log(name string) {
	fmt.Fprintf(os.Stderr, "  %-20s %7.3f s %7.3f s of CPU %5d MB\n", name, s.wall.Seconds(), s.cpu.Seconds(), s.peak/1e6)
}

// contender is one way to do a row's work.
type contender struct {
	name string
	run  func() (sample, error)
	slow bool // run once only
}

func once(c contender) contender {
	c.slow = true
	return c
}

// figure is a contender's median time and highest peak.
type figure struct {
	name string
	sample
	once bool
}

// race runs the contenders in turn, so that a drift in the machine's speed touches all alike.
func (b *bench) race(contenders ...contender) ([]figure, error) {
	samples, earlier := make([][]sample, len(contenders)), make([][]time.Duration, len(contenders))
	for round := range b.runs {
		for i, c := range contenders {
			if c.slow && round > 0 {
				continue
			}
			s, err := b.baseline.around(c, round, &earlier[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			s.log(c.name)
			samples[i] = append(samples[i], s)
			if first := samples[0][0].result; s.result != first {
				return nil, fmt.Errorf("results differ: %s gave %s, and %s gave %s", contenders[0].name, first, c.name, s.result)
			}
		}
	}
	figures := make([]figure, len(contenders))
	for i, c := range contenders {
		figures[i] = figure{name: c.name, sample: summarize(samples[i]), once: len(samples[i]) < b.runs}
		b.besideBaseline(c.name, samples[i], earlier[i])
	}
	return figures, nil
}

func summarize(samples []sample) sample {
	var summary sample
	var walls, cpus []time.Duration
	for _, s := range samples {
		walls, cpus, summary.peak = append(walls, s.wall), append(cpus, s.cpu), max(summary.peak, s.peak)
	}
	summary.wall, summary.cpu = median(walls), median(cpus)
	return summary
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// compare reports kx beside those of the peers that the user picked.
func (b *bench) compare(work string, kx contender, peers ...contender) error {
	peers = slices.DeleteFunc(peers, func(c contender) bool { return !b.peers.match(c.name) })
	figures, err := b.race(append([]contender{kx}, peers...)...)
	if err == nil {
		b.report.compare(work, figures[0], figures[1:]...)
	}
	return err
}

// execute times one command, also one that fails. Its standard output is left for stdout to read.
func (b *bench) execute(env []string, command ...string) (sample, error) {
	self, err := os.Executable()
	if err != nil {
		return sample{}, err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(b.ctx, self, append([]string{launcherFlag}, b.baseline.swap(command, b.kx)...)...)
	cmd.Dir, cmd.Stderr = b.dir, &stderr
	cmd.Env = slices.Concat(os.Environ(), []string{
		"KUBECONFIG=" + os.DevNull, "KX_CACHE_DIR=" + b.cache(), "HELM_PLUGINS=" + filepath.Join(b.dir, "no-plugins"),
	}, env)
	runtime.GC() // now, rather than on a core that the command needs
	figures, failure := cmd.Output()
	var s sample
	_, err = fmt.Sscan(string(figures), &s.wall, &s.cpu, &s.peak)
	if failure != nil {
		// The cause comes after any progress lines.
		return s, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), failure, stderr.String()[max(0, stderr.Len()-2000):])
	}
	return s, err
}

// cache is the folder in which kx keeps compiled code. The baseline has its own.
func (b *bench) cache() string { return filepath.Join(b.caches, fmt.Sprint(b.baseline.active)) }

const stdoutFile = "stdout"

func (b *bench) stdout() ([]byte, error) { return os.ReadFile(filepath.Join(b.dir, stdoutFile)) }

// Linux counts the memory of the process that starts a command toward that command's peak. So each command is started
// by a fresh, small copy of the driver, which prints its time and peak.
const launcherFlag = "-launch"

func launch(command []string) int {
	stdout, err := os.Create(stdoutFile)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer stdout.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, os.Stderr
	start := time.Now()
	err = cmd.Run()
	if state := cmd.ProcessState; state != nil {
		fmt.Println(int64(time.Since(start)), int64(state.UserTime()+state.SystemTime()), peakMemory(state))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// peakMemory reads the field by name, since Windows has none.
func peakMemory(state *os.ProcessState) int64 {
	peak := reflect.ValueOf(state.SysUsage()).Elem().FieldByName("Maxrss")
	switch {
	case !peak.IsValid():
		return 0
	case runtime.GOOS == "darwin":
		return peak.Int()
	default:
		return peak.Int() * 1024
	}
}
