package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/object"
)

// entry is a source as kx.yaml spells it.
type entry struct {
	Name string `json:"name"`
	Helm struct {
		Chart       string   `json:"chart"`
		Repo        string   `json:"repo,omitempty"`
		Version     string   `json:"version,omitempty"`
		PlainHTTP   bool     `json:"plainHTTP,omitempty"`
		SkipCRDs    bool     `json:"skipCRDs,omitempty"`
		Release     string   `json:"release"`
		Namespace   string   `json:"namespace"`
		ValuesFiles []string `json:"valuesFiles,omitempty"`
	} `json:"helm"`
}

// newEntry returns the source for a chart, with its paths made relative to the project's folder.
func newEntry(name string, c project.Chart, dir string) (source entry, _ error) {
	source.Name = name
	helm := &source.Helm
	helm.Chart, helm.Repo, helm.Version, helm.PlainHTTP, helm.SkipCRDs = c.Chart, c.Repo, c.Version, c.PlainHTTP, c.SkipCRDs
	helm.Release, helm.Namespace = c.Release, c.Namespace
	for _, file := range c.ValuesFiles {
		helm.ValuesFiles = append(helm.ValuesFiles, filepath.Base(file))
	}
	if c.Repo != "" || !exists(c.Chart) || filepath.IsAbs(c.Chart) {
		return source, nil
	}
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(c.Chart)
	relative, err := filepath.Rel(from, to)
	helm.Chart = filepath.ToSlash(relative)
	if !strings.HasPrefix(relative, ".") {
		helm.Chart = "./" + helm.Chart
	}
	return source, errors.Join(fromErr, toErr, err)
}

// readProject returns the project in a file, or nil if there is no file. It fails if a source of that name cannot be added.
func readProject(file, newSource string) (*manifest.Object, error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	objects, findings := manifest.File{Name: file}.Parse(text)
	if err := findings.Err(); err != nil {
		return nil, errors.New(err.Error())
	}
	if len(objects) != 1 || !project.Is(objects[0].Ref()) {
		return nil, errors.New("it is no kx project; name another file with HelmImport.Project")
	}
	sources := objects[0].Body().Field("sources")
	if !sources.Unset() && sources.Type() != object.Array {
		return nil, errors.New("its sources are not a list")
	}
	if newSource != "" && slices.ContainsFunc(sources.List(), func(s object.JSON) bool { return s.Field("name").Is(newSource) }) {
		return nil, fmt.Errorf("it has a source named %q already; rename or remove that one first", newSource)
	}
	return objects[0], nil
}

// hasRelease reports whether a project has a source for the release.
func hasRelease(file string, record *chart.HelmRecord) bool {
	p, _ := readProject(file, "") // adding the source reports the error
	return p != nil && slices.ContainsFunc(p.Body().Field("sources").List(), func(s object.JSON) bool {
		release := cmp.Or(s.Get("helm", "release").Text(), s.Field("name").Text())
		namespace := cmp.Or(s.Get("helm", "namespace").Text(), p.Body().Field("namespace").Text())
		return s.Field("helm") != nil && release == record.Name && namespace == record.Namespace
	})
}

// addSource adds a chart to the project in a file, whose comments and layout stay. name and namespace are for a new project.
func addSource(file, name, namespace, sourceName string, c project.Chart) (created bool, _ error) {
	source, err := newEntry(sourceName, c, filepath.Dir(file))
	if err != nil {
		return false, err
	}
	p, err := readProject(file, sourceName)
	if err != nil {
		return false, err
	}
	if p == nil {
		return true, atomicfile.Write(file, manifest.Emit(object.Encode(struct {
			APIVersion string  `json:"apiVersion"`
			Kind       string  `json:"kind"`
			Name       string  `json:"name"`
			Namespace  string  `json:"namespace"`
			Sources    []entry `json:"sources"`
		}{"kx/v1", "Project", name, namespace, []entry{source}})))
	}
	body, err := p.Body().Set(object.NewArray(append(p.Body().Field("sources").List(), object.Encode(source))), "sources")
	if err != nil {
		return false, err
	}
	edited, err := p.Edit("import", body)
	if err != nil {
		return false, err
	}
	text := edited.YAML()
	if preamble := edited.Preamble(); preamble != nil {
		text = slices.Concat(preamble, []byte("---\n"), text)
	}
	return false, atomicfile.Write(file, text)
}
