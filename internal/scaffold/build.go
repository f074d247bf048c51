package scaffold

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/internal/atomicfile"
)

const rustTarget = "wasm32-unknown-unknown"

// Build brings a project's module up to date. It runs the project's toolchain, outside any sandbox, and sends what
// that prints to log.
func (l Language) Build(ctx context.Context, dir string, log io.Writer) error {
	if l.Tool == "" {
		return nil
	}
	if _, err := exec.LookPath(l.Tool); err != nil {
		return fmt.Errorf("building a %s transform needs %s, which is not on PATH: get it from %s", l.Name, l.Tool, l.install)
	}
	b := builder{ctx, dir, l.Tool, log}
	var err error
	switch l.Name {
	case "go":
		command := b.command("build", "-trimpath", "-buildvcs=false", "-o", Module, ".")
		command.Env = append(command.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOWORK=off")
		err = command.Run()
	case "rust":
		err = b.cargo()
	case "c":
		err = b.cc()
	case "zig":
		err = b.command("build-exe", l.Source, "-target", "wasm32-wasi", "-O", "ReleaseSmall", "-rdynamic", "-femit-bin="+Module).Run()
	case "assemblyscript":
		err = b.npm()
	}
	if err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("building %s with %s: %w", dir, l.Tool, err))
	}
	return nil
}

type builder struct {
	ctx       context.Context
	dir, tool string
	log       io.Writer
}

func (b builder) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(b.ctx, b.tool, args...)
	command.Dir, command.Stdout, command.Stderr = b.dir, b.log, b.log
	return command
}

// cargo asks where the module went, since that depends on the crate's name and the user's settings.
func (b builder) cargo() error {
	var messages bytes.Buffer
	command := b.command("build", "--quiet", "--release", "--target", rustTarget, "--message-format=json-render-diagnostics")
	command.Stdout = &messages
	if err := command.Run(); err != nil {
		return err
	}
	built := ""
	for decoder := json.NewDecoder(&messages); decoder.More(); {
		var message struct{ Filenames []string }
		if err := decoder.Decode(&message); err != nil {
			return err
		}
		for _, name := range message.Filenames {
			if strings.HasSuffix(name, ".wasm") {
				built = name
			}
		}
	}
	if built == "" {
		return errors.New(`it made no module: Cargo.toml needs crate-type = ["cdylib"] under [lib]`)
	}
	module, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(b.dir, Module), module)
}

func (b builder) cc() error {
	entries, err := os.ReadDir(b.dir)
	if err != nil {
		return err
	}
	args := []string{"cc", "--target=wasm32-wasi", "-O2", "-s", "-Wall", "-Wextra", "-o", Module}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".c") {
			args = append(args, "./"+entry.Name())
		}
	}
	return b.command(args...).Run()
}

func (b builder) npm() error {
	if !exists(filepath.Join(b.dir, "node_modules")) {
		if err := b.command("install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error").Run(); err != nil {
			return err
		}
	}
	return b.command("run", "--silent", "build").Run()
}
