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
	"sync/atomic"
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

// server is one of the control plane's own processes.
type server struct {
	cmd    *exec.Cmd
	killed atomic.Bool
	ended  chan struct{}
}

func (g *processGroup) start(binary string, args ...string) (*server, error) {
	log, err := os.Create(filepath.Join(g.dir, filepath.Base(binary)+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.dir, log, log
	// The caller's proxy and etcd settings must not reach the servers. A lazier collector leaves more CPU to the tests.
	cmd.Env = []string{"GOGC=200"}
	if err := g.add(cmd); err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, ended: make(chan struct{})}
	g.running.Go(func() {
		defer close(s.ended)
		if err := cmd.Wait(); !s.killed.Load() {
			select {
			case g.exited <- explainExit(cmd, err, log.Name()):
			default:
			}
		}
	})
	return s, nil
}

// add starts cmd as a member of the group.
func (g *processGroup) add(cmd *exec.Cmd) error {
	if err := joinGroup(cmd, g.watchdog.Process.Pid); err != nil {
		return err
	}
	return cmd.Start()
}

// restart kills a server and starts it again with the same arguments.
func (g *processGroup) restart(s *server) (*server, error) {
	s.killed.Store(true)
	if err := s.cmd.Process.Kill(); err != nil {
		return nil, err
	}
	<-s.ended
	return g.start(s.cmd.Path, s.cmd.Args[1:]...)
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
