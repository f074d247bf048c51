// Command generate rebuilds the guest.wasm.gz of the package that go generate calls it from, with the stamp of its
// sources as the gzip comment.
//
// With -check and the folders of such packages, it writes nothing, and fails unless each build gives the very bytes
// that are checked in.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kx-engine/kx/transforms/internal/stamp"
)

func main() {
	checking := flag.Bool("check", false, "compare the interpreters in these folders with fresh builds")
	flag.Parse()
	var err error
	if *checking {
		err = checkAll(flag.Args())
	} else {
		err = generate(os.Getenv("GOPACKAGE"))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func checkAll(dirs []string) error {
	start, err := os.Getwd()
	if err != nil || len(dirs) == 0 {
		return cmp.Or(err, errors.New("name the folders to check, such as transforms/python"))
	}
	for _, dir := range dirs {
		if err := os.Chdir(filepath.Join(start, dir)); err != nil {
			return err
		}
		if err := check(filepath.Base(dir)); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

func check(language string) error {
	gzipped, err := os.ReadFile("guest.wasm.gz")
	if err != nil {
		return err
	}
	checkedIn, _, err := stamp.Unpack(gzipped)
	if err != nil {
		return err
	}
	module, _, err := build(language)
	if err == nil && !bytes.Equal(module, checkedIn) {
		return fmt.Errorf("its sources build a module with the sha256 %x, but guest.wasm.gz holds one with %x", sha256.Sum256(module), sha256.Sum256(checkedIn))
	}
	return err
}

// build returns the module, and the licences of what is in it where Go's modules do not list them.
func build(language string) (module, licenses []byte, err error) {
	if language == "starlark" {
		module, err = buildFromGo()
		return module, nil, err
	}
	module, licenses, err = buildFromC()
	if err == nil && language == "python" {
		module, err = snapshot(module)
	}
	return module, licenses, err
}

func generate(language string) error {
	module, licenses, err := build(language)
	if err == nil && licenses != nil {
		err = os.WriteFile("LICENSES", licenses, 0o644)
	}
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	zipper.Comment, err = stamp.Of(language, module)
	if err != nil {
		return err
	}
	_, err = zipper.Write(module)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return err
	}
	return os.WriteFile("guest.wasm.gz", compressed.Bytes(), 0o644)
}

// goToolchain builds the Starlark interpreter. Another release would give other bytes.
const goToolchain = "go1.26.8"

func buildFromGo() ([]byte, error) {
	dir, err := os.MkdirTemp("", "kx-starlark-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "guest.wasm")
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", path, "./internal/guest")
	command.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOFLAGS=-mod=readonly", "GOTOOLCHAIN="+goToolchain)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// buildFromC runs guest/library.sh, which downloads and compiles the interpreter, and then guest/build.sh, which links
// kx's part with it. The first takes minutes, so its result stays in the user's cache folder.
func buildFromC() (module, licenses []byte, _ error) {
	recipe, errRecipe := os.ReadFile("guest/library.sh")
	cache, errCache := os.UserCacheDir()
	if err := errors.Join(errRecipe, errCache); err != nil {
		return nil, nil, err
	}
	dir := filepath.Join(cache, "kx-generate", fmt.Sprintf("%.8x", sha256.Sum256(recipe)))
	done := filepath.Join(dir, "library.done")
	if _, err := os.Stat(done); err != nil {
		if err := runScript("guest/library.sh", dir); err != nil {
			return nil, nil, err
		}
		if err := os.WriteFile(done, nil, 0o644); err != nil {
			return nil, nil, err
		}
	}
	if err := runScript("guest/build.sh", dir); err != nil {
		return nil, nil, err
	}
	licenses, errLicenses := os.ReadFile(filepath.Join(dir, "LICENSES"))
	module, errModule := os.ReadFile(filepath.Join(dir, "guest.wasm"))
	return module, licenses, errors.Join(errLicenses, errModule)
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
