// Command generate rebuilds the guest.wasm.gz of the package that go generate calls it from, with the stamp of its
// sources as the gzip comment.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kx-engine/kx/transforms/internal/stamp"
)

func main() {
	if err := generate(os.Getenv("GOPACKAGE")); err != nil {
		log.Fatal(err)
	}
}

func generate(language string) error {
	build := buildFromC
	if language == "starlark" {
		build = buildFromGo
	}
	module, err := build()
	if err == nil && language == "python" {
		module, err = snapshot(module)
	}
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	if zipper.Comment, err = stamp.Current(language); err != nil {
		return err
	}
	_, err = zipper.Write(module)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return err
	}
	return os.WriteFile("guest.wasm.gz", compressed.Bytes(), 0o644)
}

func buildFromGo() ([]byte, error) {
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

// buildFromC runs guest/library.sh, which downloads and compiles the interpreter, and then guest/build.sh, which links
// kx's part with it. The first takes minutes, so its result stays in the user's cache folder.
func buildFromC() ([]byte, error) {
	recipe, errRecipe := os.ReadFile("guest/library.sh")
	cache, errCache := os.UserCacheDir()
	if err := errors.Join(errRecipe, errCache); err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "kx-generate", fmt.Sprintf("%.8x", sha256.Sum256(recipe)))
	done := filepath.Join(dir, "library.done")
	if _, err := os.Stat(done); err != nil {
		if err := runScript("guest/library.sh", dir); err != nil {
			return nil, err
		}
		if err := os.WriteFile(done, nil, 0o644); err != nil {
			return nil, err
		}
	}
	if err := runScript("guest/build.sh", dir); err != nil {
		return nil, err
	}
	licenses, err := os.ReadFile(filepath.Join(dir, "LICENSES"))
	if err == nil {
		err = os.WriteFile("LICENSES", licenses, 0o644)
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "guest.wasm"))
}

func runScript(script, dir string) error {
	path, err := filepath.Abs(script)
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	command := exec.Command("sh", path)
	command.Dir, command.Stdout, command.Stderr = dir, os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s in %s: %w", script, dir, err)
	}
	return nil
}
