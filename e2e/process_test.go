package e2e

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

// patience is there to end a hung test, so it is far beyond any slow one.
var patience = flag.Duration("patience", 3*time.Minute, "the bound on every wait")

// process is a program that was started in a scene.
type process struct {
	s              *scene
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// start runs kx in the background.
func (s *scene) start(args ...string) *process {
	s.Helper()
	if i := slices.Index(args, shortTimeout); i >= 0 {
		args = slices.Clone(args)
		args[i] = "--timeout=" + s.timeToGetFar().Round(time.Second).String()
	}
	return s.startProgram(testenv.Kx(s), args...)
}

func (s *scene) startProgram(program string, args ...string) *process {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 2**patience)
	p := &process{s: s, cmd: exec.CommandContext(ctx, program), done: make(chan struct{})}
	for _, arg := range args {
		p.cmd.Args = append(p.cmd.Args, s.expand(arg))
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = s.dir, &p.stdout, &p.stderr, time.Second
	p.cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig, "KUBECACHEDIR="+filepath.Join(s.dir, ".kube"),
		"KX_CACHE_DIR="+must(testenv.CacheDir("kx")), "KX_PLAN_KEY=", "NO_COLOR=1", "GORACE=atexit_sleep_ms=0")
	p.cmd.Env = append(p.cmd.Env, s.env...)
	if err := p.cmd.Start(); err != nil {
		cancel()
		s.Fatal(err)
	}
	go func() {
		defer close(p.done)
		defer cancel()
		_ = p.cmd.Wait() // the status is read from ProcessState
	}()
	s.Cleanup(func() { <-p.done })
	return p
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// until waits for something that should happen while the process runs.
func (p *process) until(what string, happened func() bool) {
	p.s.Helper()
	p.s.eventually(what, func() bool {
		running := p.running()
		if happened() {
			return true
		}
		if !running {
			p.s.Fatalf("expected %s before the end of\n%s", what, p.wait())
		}
		return false
	})
}

// untilEvent waits for a line of `-o json`.
func (p *process) untilEvent(kind, object string) {
	p.s.Helper()
	p.until(kind+" "+object, func() bool {
		stdout := p.stdout.String()
		return result{s: p.s, stdout: stdout[:strings.LastIndex(stdout, "\n")+1]}.index(kind, object) >= 0
	})
}

func (p *process) wait() result {
	p.s.Helper()
	<-p.done
	r := result{
		s: p.s, command: filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " "),
		code: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String(),
	}
	for _, crash := range []string{"WARNING: DATA RACE", "\ngoroutine "} {
		require.False(p.s, strings.Contains(r.stderr, crash), r)
	}
	return r
}

// result is what a program left behind.
type result struct {
	s                       *scene
	command, stdout, stderr string
	code                    int
}

func (r result) String() string {
	clip := func(text string) string {
		if len(text) > 5000 {
			return text[:2500] + "\n[...]\n" + text[len(text)-2500:]
		}
		return text
	}
	return "$ " + r.command + "\nstdout:\n" + clip(r.stdout) + "\nstderr:\n" + clip(r.stderr)
}

func (r result) exits(code int) result {
	r.s.Helper()
	if r.code != code {
		r.s.Fatalf("exit status %d, expected %d\n%s", r.code, code, r)
	}
	return r
}

func (r result) ok() result {
	r.s.Helper()
	return r.exits(0)
}

// fails expects exit status 1 and the key words.
func (r result) fails(words ...string) result {
	r.s.Helper()
	return r.exits(1).says(words...)
}

// says expects key words on either stream, in any case.
func (r result) says(words ...string) result {
	r.s.Helper()
	for _, word := range words {
		if !strings.Contains(strings.ToLower(r.stdout+r.stderr), strings.ToLower(r.s.expand(word))) {
			r.s.Errorf("expected the word %q in\n%s", word, r)
		}
	}
	return r
}

func (r result) omits(words ...string) result {
	r.s.Helper()
	for _, word := range words {
		assert.False(r.s, strings.Contains(r.stdout+r.stderr, r.s.expand(word)), "did not expect %q in\n%s", word, r)
	}
	return r
}

func (s *scene) kx(args ...string) result {
	s.Helper()
	return s.start(args...).wait()
}

func (s *scene) kubectl(args ...string) result {
	s.Helper()
	return s.startProgram(testenv.Need(s, "kubectl"), args...).wait()
}

// unattended gives the arguments of an apply or a delete that asks nothing and prints JSON.
func unattended(command string, args ...string) []string {
	return append([]string{command, "--yes", "-o", "json", "--timeout", patience.String()}, args...)
}

// shortTimeout is for runs that are meant to time out. start replaces it with the time that the machine needs to get
// that far.
const shortTimeout = "--timeout=SHORT"

// timeToGetFar scales with the machine's load, which it measures by starting kx for a few requests.
func (s *scene) timeToGetFar() time.Duration {
	const least, factor = 6 * time.Second, 30
	probe := *s
	probe.kubeconfig = s.cp.Kubeconfig() // not through a proxy that counts or spoils requests
	probe.dir = s.TempDir()
	testenv.Kx(s) // building it is not to count
	started := time.Now()
	probe.kx("history", "--name", "none", "-n", "default")
	return min(max(least, factor*time.Since(started)), *patience/2)
}

func (s *scene) startApply(args ...string) *process {
	s.Helper()
	return s.start(unattended("apply", args...)...)
}

func (s *scene) tryApply(args ...string) result {
	s.Helper()
	return s.startApply(args...).wait()
}

func (s *scene) tryDelete(args ...string) result {
	s.Helper()
	return s.kx(unattended("delete", args...)...)
}

// apply expects success, in the exit status and in the summary.
func (s *scene) apply(args ...string) result {
	s.Helper()
	r := s.tryApply(args...).ok()
	require.True(s, r.summary().Get("ok").Bool(), r)
	return r
}

// install applies those documents as the whole installation.
func (s *scene) install(documents ...string) result {
	s.Helper()
	s.manifests(documents...)
	return s.apply()
}

// uninstall deletes by name alone, from a folder without the inputs.
func (s *scene) uninstall(args ...string) result {
	s.Helper()
	elsewhere := *s
	elsewhere.dir = s.TempDir()
	return elsewhere.tryDelete(append([]string{"--name", "app", "-n", "$NS"}, args...)...)
}
