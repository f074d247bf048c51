//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/controlplane"
)

// screen is kx on a pseudo-terminal of 80 columns, with its manifests on a pipe.
type screen struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	closed   chan struct{}
	mu       sync.Mutex
	output   bytes.Buffer
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(data)
}

func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

func onTerminal(t *testing.T, environment []string, manifests string, args ...string) *screen {
	s := &screen{t: t, cmd: exec.CommandContext(t.Context(), "kx", args...), closed: make(chan struct{})}
	s.cmd.Stdin = strings.NewReader(manifests)
	s.cmd.Env = append(append(os.Environ(), "TERM=xterm", "NO_COLOR="), environment...)
	var err error
	s.keyboard, err = pty.StartWithAttrs(s.cmd, &pty.Winsize{Rows: 24, Cols: 80}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2})
	require.NoError(t, err)
	go func() {
		defer close(s.closed)
		_, _ = s.keyboard.WriteTo(s) // ends with an error when kx does
	}()
	t.Cleanup(func() { _ = s.keyboard.Close() })
	return s
}

func (s *screen) await(text string) {
	if !assert.Eventually(s.t, func() bool { return strings.Contains(s.text(), text) }, time.Minute, 10*time.Millisecond) {
		s.t.Fatalf("no %q in:\n%s", text, s.text())
	}
}

func (s *screen) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	require.NoError(s.t, err)
}

func (s *screen) exitCode() int {
	_ = s.cmd.Wait()
	<-s.closed
	return s.cmd.ProcessState.ExitCode()
}

func TestTerminal(t *testing.T) {
	kubeconfig := "KUBECONFIG=" + controlplane.New(t, controlplane.Options{APIServerOnly: true}).Kubeconfig()
	const question = `Apply on context "kx-test"?`
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"

	t.Run("asks although stdin has the manifests", func(t *testing.T) {
		for _, answer := range []struct {
			keys, then string
			exitCode   int
		}{{"\n", "nothing was written", 1}, {"\x03", "nothing was written", 1}, {"y\n", "1 applied", 0}} {
			s := onTerminal(t, []string{kubeconfig}, settings, "apply", "-f", "-")
			s.await(question)
			assert.Contains(t, s.text(), "\x1b[32m+ create")
			s.press(answer.keys)
			assert.Equal(t, answer.exitCode, s.exitCode())
			assert.Contains(t, s.text(), answer.then)
		}
		s := onTerminal(t, []string{kubeconfig, "NO_COLOR=1"}, settings, "plan", "-f", "-")
		assert.Zero(t, s.exitCode())
		assert.Equal(t, "Plan on context \"kx-test\": no changes, 1 unchanged.\r\n", s.text())
	})

	t.Run("shows the wait live, within its width, and stops on Ctrl-C", func(t *testing.T) {
		const stuck = `{apiVersion: v1, kind: ConfigMap, metadata: {name: stuck,
  annotations: {kx/wait-for: "jsonpath={.data.a-key-with-so-long-a-name-that-the-line-cannot-fit-the-screen}"}}}`
		s := onTerminal(t, []string{kubeconfig}, stuck, "apply", "-f", "-", "--yes")
		s.await("[1s] 0 of 1 done, 1 waiting")
		s.await("ConfigMap default/stuck: jsonpath=")
		s.press("\x03")
		assert.Equal(t, 1, s.exitCode())
		assert.Contains(t, s.text(), "\x1b[2F\x1b[J", "the block is redrawn in place")
		plain := regexp.MustCompile("\x1b\\[[0-9]*[A-Za-z]").ReplaceAllString(s.text(), "")
		assert.Contains(t, plain, "applied   ConfigMap default/stuck: created")
		for line := range strings.SplitSeq(plain, "\r\n") {
			assert.LessOrEqual(t, len(line), 80, line)
		}
	})
}
