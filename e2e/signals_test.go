//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/testing/testenv"
)

// stuckOnAPipe starts kx on an input that it has opened and that never ends.
func (s *scene) stuckOnAPipe(args ...string) *process {
	path := filepath.Join(s.TempDir(), "pipe.yaml")
	require.NoError(s, syscall.Mkfifo(path, 0o600))
	run := s.start(append(args, "-f", path)...)
	run.until("kx to open the pipe", func() bool {
		writer, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			s.Cleanup(func() { _ = writer.Close() })
		}
		return err == nil
	})
	return run
}

func TestReadingAPipeCanBeStopped(t *testing.T) {
	s := begin(t)
	for command, signal := range map[string]os.Signal{"render": os.Interrupt, "plan": syscall.SIGTERM} {
		run := s.stuckOnAPipe(command)
		require.NoError(t, run.cmd.Process.Signal(signal))
		run.wait().fails("interrupted")
	}
	s.stuckOnAPipe("apply", "--yes", shortTimeout).wait().fails("timed out")
}

func TestClosedStdoutDoesNotEndARun(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(configMap("first"), "kx/wait-for", "jsonpath={.data.go}"), dependsOn(configMap("second"), "/namespaces/$NS/ConfigMap/first"))
	script := fmt.Sprintf(`"$0" %s | { head -n 1; exec <&-; echo closed; }`, strings.Join(unattended("apply"), " "))
	run := s.startProgram(testenv.Need(t, "bash"), "-o", "pipefail", "-c", script, testenv.Kx(t))
	run.until("the reader to leave", func() bool { return strings.Contains(run.stdout.String(), "closed") && s.exists("ConfigMap/first") })
	s.edit("ConfigMap/first", "data: {go: now}")
	run.wait().fails("stdout was closed")
	s.present("ConfigMap/second")
	s.absent("Lease/kx-app")

	s.manifests(configMap("large", "k: "+strings.Repeat("x", 1<<19)))
	r := s.startProgram(testenv.Need(t, "bash"), "-o", "pipefail", "-c", `"$0" render | head -c 1`, testenv.Kx(t)).wait()
	assert.Empty(t, r.exits(141).stderr, "a command that only prints ends as if by SIGPIPE")
}
