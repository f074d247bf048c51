// Package stamp identifies what the Starlark guest is built from.
package stamp

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// libraries matches go.mod's lines for the modules that the guest links.
var libraries = regexp.MustCompile(`(go\.starlark\.net|go\.yaml\.in/yaml/v3) v\S+`)

// Current hashes the guest's sources and the versions of its libraries, but not Go's own version. It is called from
// the folder of package starlark.
func Current() (string, error) {
	hash := sha256.New()
	guest, _ := filepath.Glob("internal/guest/*.go")
	script, _ := filepath.Glob("internal/script/*.go")
	for _, path := range append(guest, script...) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		hash.Write(bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")))
	}
	goMod, err := os.ReadFile("../../go.mod")
	if err != nil {
		return "", err
	}
	fmt.Fprintf(hash, "%s", libraries.FindAll(goMod, -1))
	return hex.EncodeToString(hash.Sum(nil)), nil
}
