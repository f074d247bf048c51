// Command gen writes the data on built-in kinds, from the Go sources of each release of k8s.io/api.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// firstRead is the first release whose sources say when an API is deprecated and removed.
const firstRead = 19

func main() {
	oldest := flag.Int("oldest", 0, "the oldest minor version to describe fields for")
	typesFile := flag.String("types", "", "where to write the types")
	kindsFile := flag.String("kinds", "", "where to write the table of kinds")
	flag.Parse()
	if err := generate(*oldest, *typesFile, *kindsFile); err != nil {
		log.Fatal(err)
	}
}

func generate(oldest int, typesFile, kindsFile string) error {
	releases, err := readReleases()
	if err != nil {
		return err
	}
	newest := releases[len(releases)-1].minor
	header := fmt.Sprintf("# Generated from k8s.io/api for Kubernetes 1.%d to 1.%d by `go generate ./engine/internal/lint/schema`.\n", oldest, newest)
	kinds := mergeKinds(releases)
	if err := os.WriteFile(kindsFile, []byte(header+formatKinds(kinds)), 0o644); err != nil {
		return err
	}
	types, err := formatTypes(kinds, releases[oldest-firstRead:])
	if err != nil {
		return err
	}
	return os.WriteFile(typesFile, []byte(header+types), 0o644)
}

// readReleases reads k8s.io/api at every minor version up to the one in go.mod. The types that it leaves to other
// modules change very little, so they are read once, at the version in go.mod.
func readReleases() ([]*release, error) {
	current, err := download("k8s.io/api")
	if err != nil {
		return nil, err
	}
	var newest int
	if _, err := fmt.Sscanf(current.Version, "v0.%d.", &newest); err != nil {
		return nil, fmt.Errorf("version %s of k8s.io/api: %w", current.Version, err)
	}
	shared, err := readShared()
	if err != nil {
		return nil, err
	}
	var releases []*release
	for minor := firstRead; minor <= newest; minor++ {
		api := current
		if minor < newest {
			if api, err = download(fmt.Sprintf("k8s.io/api@v0.%d.0", minor)); err != nil {
				return nil, err
			}
		}
		r, err := readRelease(minor, api.Dir, shared)
		if err != nil {
			return nil, err
		}
		releases = append(releases, r)
	}
	return releases, nil
}

func readShared() (*release, error) {
	shared := newRelease(0)
	for _, path := range []string{
		"k8s.io/apimachinery/pkg/apis/meta/v1",
		"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
		"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1",
		"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1",
		"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1beta1",
	} {
		name, rest, _ := strings.Cut(path, "/pkg/")
		m, err := download(name)
		if err != nil {
			return nil, err
		}
		if err := shared.readPackage(path, filepath.Join(m.Dir, "pkg", rest)); err != nil {
			return nil, err
		}
	}
	return shared, nil
}

type module struct{ Dir, Version string }

func download(query string) (module, error) {
	cmd := exec.Command("go", "mod", "download", "-json", query)
	if strings.Contains(query, "@") {
		cmd.Dir = os.TempDir() // outside this module, so that its go.sum is left alone
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return module{}, fmt.Errorf("downloading %s: %w: %s", query, err, out)
	}
	var m module
	return m, json.Unmarshal(out, &m)
}
