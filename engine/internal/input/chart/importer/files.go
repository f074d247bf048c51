package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v2"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Written names the values files that were written, and says whether the project file is new.
type Written struct {
	Created                      bool
	ValuesFile, SecretValuesFile string
}

func (w Written) valuesFiles() []string {
	return slices.DeleteFunc([]string{w.ValuesFile, w.SecretValuesFile}, func(name string) bool { return name == "" })
}

// newFiles lists the files and folders that an import has made, so that a failure leaves none behind.
type newFiles []string

func (n *newFiles) create(path string, text []byte, mode fs.FileMode) error {
	if exists(path) {
		return fmt.Errorf("%s exists already; move it away first", path)
	}
	if err := n.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	*n = append(*n, path)
	return atomicfile.Replace(path, text, mode)
}

func (n *newFiles) makeFolder(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := n.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	*n = append(*n, dir)
	return os.Mkdir(dir, 0o777)
}

func (n *newFiles) remove() {
	for _, path := range slices.Backward(*n) {
		_ = os.Remove(path) // the error that led here is the one to report
	}
	*n = nil
}

// writeValues writes each set of values that is not empty, to a file whose name starts with stem.
func writeValues(stem string, plain, secret map[string]any, files *newFiles) (written Written, _ error) {
	write := func(path string, values map[string]any, mode fs.FileMode) (string, error) {
		if len(values) == 0 {
			return "", nil
		}
		// Helm reads values with this library, so each reads back as it was.
		text, err := yaml.Marshal(values)
		if err != nil {
			return "", err
		}
		return path, files.create(path, text, mode)
	}
	var plainErr, secretErr error
	written.ValuesFile, plainErr = write(stem+".values.yaml", plain, 0o666)
	written.SecretValuesFile, secretErr = write(stem+".secret-values.yaml", secret, 0o600)
	return written, errors.Join(plainErr, secretErr)
}

// writeChart copies the chart in Helm's record to a new folder. The record has no subcharts, so kx fetches those.
func writeChart(folder string, record *chart.HelmRecord, files *newFiles) error {
	if exists(folder) {
		return fmt.Errorf("%s is not that chart", folder)
	}
	stored := record.Chart
	if slices.ContainsFunc(stored.Metadata.Dependencies, func(d *helm.Dependency) bool { return d == nil || d.Alias != "" || d.Repository == "" }) {
		return errors.New("the subcharts are not in Helm's record")
	}
	// After --reuse-values, the record's defaults hold the user's values too, and those may be secret.
	defaults, err := yaml.Marshal(withNumbers(without(fieldpath.Clone(stored.Values), record.Values)))
	if err != nil {
		return err
	}
	contents := map[string][]byte{chartutil.ChartfileName: manifest.Emit(object.Encode(stored.Metadata)), chartutil.ValuesfileName: defaults}
	if stored.Schema != nil {
		contents[chartutil.SchemafileName] = stored.Schema
	}
	if stored.Lock != nil {
		contents["Chart.lock"] = manifest.Emit(object.Encode(stored.Lock))
	}
	for _, file := range slices.Concat(stored.Templates, stored.Files) {
		if file == nil || !filepath.IsLocal(file.Name) {
			return errors.New("the chart in Helm's record is damaged")
		}
		contents[file.Name] = file.Data
	}
	for name, text := range contents {
		if err := files.create(filepath.Join(folder, filepath.FromSlash(name)), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// without removes from defaults each value that given overrides.
func without(defaults, given map[string]any) map[string]any {
	for key, value := range given {
		own, ownIsMap := defaults[key].(map[string]any)
		if below, isMap := value.(map[string]any); isMap && ownIsMap {
			without(own, below)
		} else {
			delete(defaults, key)
		}
	}
	return defaults
}
