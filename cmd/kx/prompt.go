package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// keyboard returns where answers come from, or nil if nobody is there. Manifests may have used up stdin.
func (t *terminal) keyboard() (*os.File, func()) {
	if _, interactive := terminalFD(t.in); interactive {
		return t.in.(*os.File), func() {}
	}
	if _, watched := terminalFD(t.err); !watched {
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

// confirm asks a question, and fails unless the answer is yes.
func (t *terminal) confirm(ctx context.Context, answers *os.File, question string) error {
	fmt.Fprintf(t.err, "\n%s [y/N] ", t.errColor.bold(oneLine(question)))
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
		fmt.Fprintln(t.err)
	}
	return errors.New("cancelled; nothing was written")
}
