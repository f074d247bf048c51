package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Source is one of Path, URL, Kustomize and Helm.
type Source struct {
	Name       string
	Path       string // "-" for standard input
	URL        string
	Kustomize  string
	EnableHelm bool // lets a kustomization run helm for its helmCharts
	// Overlay, if set, edits the kustomization as Flux and Argo CD do before they build it. The folder then needs none of
	// its own, and it may read any file within Boundary.
	Overlay    func(kustomization map[string]any)
	Helm       *Chart
	SHA256     string
	DependsOn  []string
	Transforms []Step
	// Timeout is zero unless the source sets its own.
	Timeout  time.Duration
	Position manifest.Position
	// Namespace is that of the included project that the source belongs to, if any.
	Namespace string
	Provenance
}

// Chart is a Helm chart with its values.
type Chart struct {
	Chart, Repo, Version, Release, Namespace string
	Values                                   object.JSON
	PlainHTTP, CreateNamespace               bool
	ValuesFiles                              []string
	// SkipCRDs leaves out the chart's crds folders.
	SkipCRDs bool
	// SkipSchemaValidation does not check the values against the chart's schema.
	SkipSchemaValidation bool
	// AlwaysRegenerate names the annotations and keys whose generated value is to be new on every run.
	AlwaysRegenerate []string
	// Signer, if set, must have signed the chart.
	Signer *Signer
	// LocateValue, if set, says where one of Values is written. It is for a chart that is in no kx.yaml.
	LocateValue func(fieldpath.Path) manifest.Position

	node *node // nil unless it stands in a file
}

// sourceTypes has the keys of which a source takes exactly one. read fills in the source's location, and returns the
// name that the source has by default.
var sourceTypes = []struct {
	key  string
	read func(n node, s *Source) (name string)
}{
	{"path", node.pathSource},
	{"url", node.urlSource},
	{"kustomize", node.kustomizeSource},
	{"helm", node.chartSource},
}

func sourceTypeKeys() (keys []string) {
	for _, t := range sourceTypes {
		keys = append(keys, t.key)
	}
	return keys
}

var (
	sourceKeys       = append(sourceTypeKeys(), "name", "sha256", "dependsOn", "transforms", "environments", "enableHelm", "timeout")
	chartKeys        = []string{"chart", "repo", "version", "release", "namespace", "values", "valuesFiles", "plainHTTP", "createNamespace", "alwaysRegenerate", "skipCRDs", "verify"}
	optionalFileKeys = []string{"path", "optional"}
)

func (n node) source() Source {
	if n.value.Type() != object.Mapping {
		n.errorf("a source is a mapping, such as {name: app, path: app/}")
		return Source{}
	}
	before := len(n.errors)
	n.allow(sourceKeys)
	s := Source{
		SHA256: n.child("sha256").sha256(), DependsOn: n.child("dependsOn").texts(), Transforms: n.child("transforms").steps(),
		Position: n.position(), EnableHelm: n.child("enableHelm").boolean(), Timeout: n.child("timeout").duration(),
	}
	var names []string
	for _, t := range sourceTypes {
		if location := n.child(t.key); !location.value.Unset() {
			names = append(names, t.read(location, &s))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" }) // a variable left it empty
	s.Name = cmp.Or(n.child("name").text(), cmp.Or(names...))
	switch keys := sourceTypeKeys(); {
	case len(names) != 1 && len(n.errors) == before:
		n.errorf("a source needs exactly one of %s and %s", strings.Join(keys[:len(keys)-1], ", "), keys[len(keys)-1])
	case s.SHA256 != "" && s.Path+s.URL == "":
		n.child("sha256").errorf("only a url or a file can be pinned")
	case s.EnableHelm && s.Kustomize == "":
		n.child("enableHelm").errorf("this is only for a kustomize source")
	}
	return s
}

func (n node) pathSource(s *Source) string {
	path := n.text()
	if IsURL(path) {
		n.errorf("use url for an address")
	}
	s.Path = path
	if path != "-" {
		s.Path = resolve(n.dir, path)
	}
	return n.locationName(path)
}

func (n node) urlSource(s *Source) string {
	s.URL = n.text()
	if s.URL != "" && !IsURL(s.URL) {
		n.errorf("expected an http:// or https:// address; use path for a file")
	}
	return n.withoutSensitive(WithoutCredentials(s.URL))
}

func (n node) kustomizeSource(s *Source) string {
	location := n.text()
	s.Kustomize = n.localOrRemote(location, strings.Contains(location, ":") || strings.HasPrefix(location, "github.com/"))
	if s.Kustomize != resolve(n.dir, location) || strings.Contains(location, "://") {
		return n.withoutSensitive(withoutUser(location))
	}
	return n.withoutSensitive(n.locationName(location))
}

func (n node) chartSource(s *Source) string {
	s.Helm = n.chart()
	return n.withoutSensitive(WithoutCredentials(s.Helm.Chart))
}

// localOrRemote resolves a path, but leaves alone one that is not there and could be remote.
func (n node) localOrRemote(location string, remote bool) string {
	local := resolve(n.dir, location)
	if _, err := os.Stat(local); err != nil && remote && !strings.HasPrefix(location, ".") {
		return location
	}
	return local
}

func (n node) chart() *Chart {
	n.allow(chartKeys)
	if n.value.Type() != object.Mapping {
		return &Chart{}
	}
	c := &Chart{
		Chart: n.child("chart").required(), Repo: n.child("repo").text(), Version: n.child("version").text(),
		Release: n.child("release").text(), Namespace: n.child("namespace").text(), Values: n.child("values").obj(node.json),
	}
	c.PlainHTTP, c.CreateNamespace = n.child("plainHTTP").boolean(), n.child("createNamespace").boolean()
	c.AlwaysRegenerate, c.node = n.child("alwaysRegenerate").texts(), &n
	if c.Repo == "" {
		c.Chart = n.localOrRemote(c.Chart, true)
	}
	c.Signer = n.child("verify").signer(cmp.Or(c.Repo, c.Chart))
	c.ValuesFiles, c.SkipCRDs = n.child("valuesFiles").valuesFiles(), n.child("skipCRDs").boolean()
	return c
}

// valuesFiles reads a list of files and addresses, less the optional files that are absent.
func (n node) valuesFiles() (files []string) {
	for _, element := range n.oneOrMany() {
		if element.value.Type() == object.Mapping {
			if path, present := element.optionalFile(node.text); present {
				files = append(files, path)
			}
			continue
		}
		for _, file := range element.texts() {
			if !IsURL(file) && file != "-" {
				file = resolve(n.dir, file)
			}
			files = append(files, file)
		}
	}
	return files
}

// optionalFile reads {path: FILE, optional: true}. A link that leads nowhere is present, and so fails to be read.
func (n node) optionalFile(text func(node) string) (path string, present bool) {
	n.allow(optionalFileKeys)
	written, optional := n.child("path"), n.child("optional").boolean()
	if optional && n.Environment == "" && n.namesEnvironment(written.value.Text()) {
		return "", false
	}
	before := len(n.errors)
	path = text(written)
	if (path == "" || path == "-" || IsURL(path)) && len(n.errors) == before {
		written.errorf("expected the path of a file on this machine")
	}
	path = resolve(n.dir, path)
	_, err := os.Lstat(path)
	return path, len(n.errors) == before && (!optional || !errors.Is(err, fs.ErrNotExist))
}

func (n node) duration() time.Duration {
	if n.value.Unset() {
		return 0
	}
	duration, err := time.ParseDuration(n.value.Text())
	if err != nil || duration <= 0 {
		n.errorf("expected a length of time, such as 90s or 20m")
	}
	return duration
}
