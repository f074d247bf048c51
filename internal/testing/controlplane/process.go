package controlplane

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var errPortTaken = errors.New("its port was taken")

// processGroup is a process group led by a watchdog. The watchdog reads a pipe that only this process holds, so
// however this process ends, the servers and their files go with it.
type processGroup struct {
	dir      string
	watchdog *exec.Cmd
	pipe     io.Closer
	running  sync.WaitGroup
	exited   chan error // why the first server to end did so
}

func newProcessGroup(dir string) (*processGroup, error) {
	watchdog := exec.Command("sh", "-c", `read -r _; rm -rf "$1"; kill -9 0`, "watchdog", dir)
	if err := joinGroup(watchdog, 0); err != nil {
		return nil, err
	}
	pipe, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	return &processGroup{dir: dir, watchdog: watchdog, pipe: pipe, exited: make(chan error, 1)}, nil
}

func (g *processGroup) start(binary string, args ...string) error {
	log, err := os.Create(filepath.Join(g.dir, filepath.Base(binary)+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	// The caller's proxy and etcd settings must not reach the servers. A lazier collector leaves more CPU to the tests.
	cmd.Env = []string{"GOGC=200"}
	if err := joinGroup(cmd, g.watchdog.Process.Pid); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.running.Go(func() {
		select {
		case g.exited <- explainExit(cmd, cmd.Wait(), log.Name()):
		default:
		}
	})
	return nil
}

func explainExit(cmd *exec.Cmd, err error, logFile string) error {
	log, _ := os.ReadFile(logFile)
	if err == nil {
		err = errors.New("exit status 0")
	}
	if bytes.Contains(log, []byte("address already in use")) {
		err = errPortTaken
	}
	return fmt.Errorf("%s stopped: %w\n%s", filepath.Base(cmd.Path), err, log[max(0, len(log)-2000):])
}

func (g *processGroup) kill() {
	g.pipe.Close()
	_ = g.watchdog.Wait() // it kills itself along with the rest
	g.running.Wait()
}
