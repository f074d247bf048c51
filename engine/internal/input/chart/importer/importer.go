// Package importer writes the project file and the values files that describe a Helm release.
package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// Written names the values files that were written, and says whether the project file is new.
type Written struct {
	Created              bool
	Values, SecretValues string
}

// entry is a source as kx.yaml spells it.
type entry struct {
	Name string `json:"name"`
	Helm struct {
		Chart       string   `json:"chart"`
		Repo        string   `json:"repo,omitempty"`
		Version     string   `json:"version,omitempty"`
		PlainHTTP   bool     `json:"plainHTTP,omitempty"`
		Release     string   `json:"release"`
		Namespace   string   `json:"namespace"`
		ValuesFiles []string `json:"valuesFiles,omitempty"`
	} `json:"helm"`
}

// Write adds a chart to the project in a file, which need not exist, and puts its values beside it. If it fails, it
// leaves no file behind.
func Write(file string, chart project.Chart, values, secretValues map[string]any) (written Written, err error) {
	dir := filepath.Dir(file)
	source, err := describe(chart, dir)
	if err != nil {
		return Written{}, err
	}
	type valuesFile struct {
		suffix string
		values map[string]any
		mode   fs.FileMode
		path   *string
	}
	files := slices.DeleteFunc([]valuesFile{
		{".values.yaml", values, 0o644, &written.Values}, {".secret-values.yaml", secretValues, 0o600, &written.SecretValues},
	}, func(f valuesFile) bool { return len(f.values) == 0 })
	for _, f := range files {
		source.Helm.ValuesFiles = append(source.Helm.ValuesFiles, chart.Release+f.suffix)
	}
	text, err := os.ReadFile(file)
	if written.Created = errors.Is(err, fs.ErrNotExist); written.Created {
		text, err = newProject(source), nil
	} else if err == nil {
		text, err = withSource(file, text, source)
	}
	if err != nil {
		return Written{}, err
	}
	var created []string
	defer func() {
		if err != nil {
			for _, path := range created {
				os.Remove(path)
			}
		}
	}()
	for _, f := range files {
		*f.path = filepath.Join(dir, chart.Release+f.suffix)
		if err := create(*f.path, f.values, f.mode); err != nil {
			return Written{}, err
		}
		created = append(created, *f.path)
	}
	return written, os.WriteFile(file, text, 0o644)
}

// describe returns the source for a chart, with a path made relative to the project's folder.
func describe(chart project.Chart, dir string) (source entry, _ error) {
	for _, address := range []string{chart.Chart, chart.Repo} {
		if project.WithoutCredentials(address) != address {
			return source, fmt.Errorf("the address %s holds credentials, which do not belong in a project; give them to 'helm repo add'", project.WithoutCredentials(address))
		}
	}
	source.Name = chart.Release
	helm := &source.Helm
	helm.Chart, helm.Repo, helm.Version, helm.PlainHTTP = chart.Chart, chart.Repo, chart.Version, chart.PlainHTTP
	helm.Release, helm.Namespace = chart.Release, chart.Namespace
	if _, err := os.Stat(chart.Chart); err != nil || chart.Repo != "" {
		return source, nil
	}
	if helm.Version = ""; filepath.IsAbs(chart.Chart) {
		return source, nil
	}
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(chart.Chart)
	relative, err := filepath.Rel(from, to)
	if helm.Chart = filepath.ToSlash(relative); !strings.HasPrefix(relative, ".") {
		helm.Chart = "./" + helm.Chart
	}
	return source, errors.Join(fromErr, toErr, err)
}

func newProject(source entry) []byte {
	return manifest.Emit(object.Encode(struct {
		APIVersion string  `json:"apiVersion"`
		Kind       string  `json:"kind"`
		Name       string  `json:"name"`
		Namespace  string  `json:"namespace"`
		Sources    []entry `json:"sources"`
	}{"kx/v1", "Project", strings.ReplaceAll(source.Name, ".", "-"), source.Helm.Namespace, []entry{source}}))
}

// withSource returns a project's text with one more source. Its comments and layout stay.
func withSource(file string, text []byte, source entry) ([]byte, error) {
	objects, findings := manifest.File{Name: file}.Parse(text)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	if len(objects) != 1 || !project.Is(objects[0].Ref()) {
		return nil, errors.New("it is no kx project; name another file with -c")
	}
	body := objects[0].Body()
	if sources := body.Field("sources"); !sources.Unset() && sources.Type() != object.Array {
		return nil, errors.New("its sources are not a list")
	}
	sources := body.Field("sources").List()
	if slices.ContainsFunc(sources, func(s object.JSON) bool { return s.Field("name").Text() == source.Name }) {
		return nil, fmt.Errorf("it has a source named %q already; rename or remove that one first", source.Name)
	}
	body, err := body.Set(object.NewArray(append(sources, object.Encode(source))), "sources")
	if err != nil {
		return nil, err
	}
	edited, err := objects[0].Edit("import", body)
	if err != nil {
		return nil, err
	}
	if preamble := edited.Preamble(); preamble != nil {
		return slices.Concat(preamble, []byte("---\n"), edited.YAML()), nil
	}
	return edited.YAML(), nil
}

func create(path string, values map[string]any, mode fs.FileMode) error {
	// This is the library that Helm reads values with, so each value reads back as it was.
	text, err := yaml.Marshal(values)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; move it away first", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
