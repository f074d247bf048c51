// Package stamp identifies what an interpreter is built from, so that a test can tell when it needs building again.
package stamp

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// starlarkLibraries matches go.mod's lines for the modules that the Starlark guest links.
var starlarkLibraries = regexp.MustCompile(`(go\.starlark\.net|go\.yaml\.in/yaml/v3) v\S+`)

// Current hashes a guest's sources and the versions of its libraries, but not the compiler's version. It is called
// from the folder of the language's package.
func Current(language string) (string, error) {
	hash := sha256.New()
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

// Check fails unless the gzipped module was built from the present sources.
func Check(language string, module []byte) error {
	built, err := gzip.NewReader(bytes.NewReader(module))
	if err != nil {
		return err
	}
	current, err := Current(language)
	if err == nil && current != built.Comment {
		return fmt.Errorf("the interpreter is stale: run go generate ./transforms/%s", language)
	}
	return err
}
