// Command gen writes the built-in CRDs of Flux, Argo CD and the Gateway API, from their Go modules.
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// fluxAPIs are those of Flux 2.9. They hold Go types only, from which controller-gen makes the CRDs, as it does for Flux.
var fluxAPIs = []string{
	"github.com/fluxcd/helm-controller/api@v1.6.4",
	"github.com/fluxcd/image-automation-controller/api@v1.2.5",
	"github.com/fluxcd/image-reflector-controller/api@v1.2.5",
	"github.com/fluxcd/kustomize-controller/api@v1.9.5",
	"github.com/fluxcd/notification-controller/api@v1.9.4",
	"github.com/fluxcd/source-controller/api@v1.9.5",
	"github.com/fluxcd/source-watcher/api/v2@v2.2.4",
}

const controllerGen = "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0"

// shipped are the modules that hold their CRDs, each with the folder. The Gateway API's experimental channel has all that
// the standard one has.
var shipped = map[string]string{
	"github.com/argoproj/argo-cd/v3@v3.5.13": "manifests/crds",
	"sigs.k8s.io/gateway-api@v1.6.3":         "config/crd/experimental",
}

func main() {
	out := flag.String("o", "", "where to write the archive")
	flag.Parse()
	if err := generate(*out); err != nil {
		log.Fatal(err)
	}
}

func generate(out string) error {
	// A module of its own leaves kx's go.sum alone.
	scratch, err := os.MkdirTemp("", "kx-crds-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := generateFlux(scratch); err != nil {
		return err
	}
	dirs := []string{scratch}
	for module, dir := range shipped {
		output, err := goCommand(scratch, "mod", "download", "-json", module)
		if err != nil {
			return err
		}
		var downloaded struct{ Dir string }
		if err := json.Unmarshal(output, &downloaded); err != nil {
			return err
		}
		dirs = append(dirs, filepath.Join(downloaded.Dir, dir))
	}
	crds := map[string][]byte{}
	for _, dir := range dirs {
		if err := readCRDs(dir, crds); err != nil {
			return err
		}
	}
	return writeArchive(out, crds)
}

func generateFlux(dir string) error {
	generate := []string{"run", controllerGen, "crd", "output:crd:dir=."}
	for _, module := range fluxAPIs {
		path, _, _ := strings.Cut(module, "@")
		generate = append(generate, "paths="+path+"/...")
	}
	get := []string{"get"}
	for _, module := range fluxAPIs {
		get = append(get, strings.Replace(module, "@", "/...@", 1))
	}
	for _, args := range [][]string{{"mod", "init", "crds"}, get, generate} {
		if _, err := goCommand(dir, args...); err != nil {
			return err
		}
	}
	return nil
}

func goCommand(dir string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return output, nil
}

// readCRDs adds the CRDs of a folder, each under the name "GROUP/KIND".
func readCRDs(dir string, crds map[string][]byte) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		return err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var crd struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Metadata   struct {
				Name string `json:"name"`
			} `json:"metadata"`
			Spec map[string]any `json:"spec"`
		}
		if err := yaml.Unmarshal(text, &crd); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if crd.Kind != "CustomResourceDefinition" {
			continue
		}
		removeDescriptions(crd.Spec)
		if crd.Spec["group"] == "notification.toolkit.fluxcd.io" {
			allowOperatorKinds(crd.Spec)
		}
		names, _ := crd.Spec["names"].(map[string]any)
		if crds[fmt.Sprint(crd.Spec["group"], "/", names["kind"])], err = json.Marshal(crd); err != nil {
			return err
		}
	}
	return nil
}

// removeDescriptions keeps a field that is named "description": its value is a schema, not a text.
func removeDescriptions(value any) {
	switch value := value.(type) {
	case map[string]any:
		if _, isText := value["description"].(string); isText {
			delete(value, "description")
		}
		for _, member := range value {
			removeDescriptions(member)
		}
	case []any:
		for _, item := range value {
			removeDescriptions(item)
		}
	}
}

// allowOperatorKinds widens each list of the kinds that may send or get events, as the Flux Operator does when it installs Flux.
func allowOperatorKinds(value any) {
	switch value := value.(type) {
	case map[string]any:
		if kinds, _ := value["enum"].([]any); slices.Contains(kinds, "HelmRelease") {
			value["enum"] = append(kinds, "FluxInstance", "ResourceSet", "ResourceSetInputProvider")
		}
		for _, member := range value {
			allowOperatorKinds(member)
		}
	case []any:
		for _, item := range value {
			allowOperatorKinds(item)
		}
	}
}

func writeArchive(path string, crds map[string][]byte) error {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(crds)) {
		file, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := file.Write(crds[name]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, buffer.Bytes(), 0o644)
}
