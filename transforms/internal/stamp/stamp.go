// Package stamp ties an interpreter's bytes to what it was built from, so that a test can tell when either has changed.
// That catches mistakes. Only building it again, with generate -check, shows that the bytes come from the sources.
package stamp

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// starlarkLibraries matches go.mod's lines for the modules that the Starlark guest links.
var starlarkLibraries = regexp.MustCompile(`(go\.starlark\.net|go\.yaml\.in/yaml/v3) v\S+`)

// Of hashes a module with its sources and the versions of its libraries. It is called from the folder of the language's
// package.
func Of(language string, module []byte) (string, error) {
	hash := sha256.New()
	hash.Write(module)
	paths, _ := filepath.Glob("guest/*.*") // The build scripts among them pin the libraries.
	if language == "starlark" {
		paths, _ = filepath.Glob("internal/*/*.go")
		goMod, err := os.ReadFile("../../go.mod")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%s", starlarkLibraries.FindAll(goMod, -1))
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || strings.HasPrefix(filepath.Base(path), ".") {
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		hash.Write(bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")))
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// Unpack returns the module in a guest.wasm.gz, and its stamp.
func Unpack(gzipped []byte) (module []byte, stamp string, _ error) {
	reader, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, "", err
	}
	module, err = io.ReadAll(reader)
	return module, reader.Comment, err
}

// Check fails unless the gzipped module is the one that was stamped, with the present sources.
func Check(language string, gzipped []byte) error {
	module, stamped, err := Unpack(gzipped)
	if err != nil {
		return err
	}
	current, err := Of(language, module)
	if err == nil && current != stamped {
		return fmt.Errorf("the interpreter or its sources have changed since it was built: run go generate ./transforms/%s", language)
	}
	return err
}
