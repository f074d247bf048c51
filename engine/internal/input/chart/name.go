package chart

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

const maxReleaseName = 53

var notInReleaseName = regexp.MustCompile(`[^a-z0-9]+`)

// releaseName returns .Release.Name: the one given, or else the source's name, the chart's folder or the chart's name.
func releaseName(s project.Source, chartName string) (string, error) {
	valid := func(name string) bool { return chartutil.ValidateReleaseName(name) == nil }
	if given := s.Helm.Release; given != "" {
		if !valid(given) {
			return "", fmt.Errorf(`%q cannot name a release: use up to %d lower-case letters, digits and inner "-" or "."`, given, maxReleaseName)
		}
		return given, nil
	}
	name := s.Name
	if name == "" || name == project.WithoutCredentials(s.Helm.Chart) {
		// An archive's name holds its version, so an upgrade would rename every object.
		name = path.Base(filepath.ToSlash(s.Helm.Chart))
		if !valid(name) || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz") {
			name = chartName
		}
	}
	if !valid(name) {
		name = notInReleaseName.ReplaceAllString(strings.ToLower(name), "-")
		name = strings.Trim(name[:min(len(name), maxReleaseName)], "-")
	}
	if !valid(name) {
		return "", fmt.Errorf("no release name can be made of %q; set release", s.Name)
	}
	return name, nil
}
