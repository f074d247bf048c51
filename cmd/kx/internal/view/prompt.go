package view

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// Keyboard returns where answers come from, or nil if nobody is there. Manifests may have used up stdin.
func (t *Terminal) Keyboard() (*os.File, func()) {
	if _, interactive := TerminalFD(t.In); interactive {
		return t.In.(*os.File), func() {}
	}
	if _, watched := TerminalFD(t.Err); !watched {
		return nil, nil
	}
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONIN$"
	}
	file, err := os.Open(device)
	if err != nil {
		return nil, nil
	}
	return file, func() { _ = file.Close() }
}

// Confirm asks a question, and fails unless the answer is yes.
func (t *Terminal) Confirm(ctx context.Context, answers *os.File, question string) error {
	fmt.Fprintf(t.Err, "\n%s [y/N] ", t.ErrColor.Bold(OneLine(question)))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(answers).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(t.Err)
	}
	return errors.New("cancelled; nothing was written")
}
