// Command generate rebuilds guest.wasm.gz, with the stamp of its sources as the gzip comment.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kx-engine/kx/transforms/starlark/internal/stamp"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	module, err := build()
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	if zipper.Comment, err = stamp.Current(); err != nil {
		return err
	}
	_, err = zipper.Write(module)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return err
	}
	return os.WriteFile("guest.wasm.gz", compressed.Bytes(), 0o644)
}

func build() ([]byte, error) {
	dir, err := os.MkdirTemp("", "kx-starlark-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "guest.wasm")
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", path, "./internal/guest")
	command.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
