// Package update lists the newer versions of what a project fetches, and moves a project to one of them.
package update

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/loader"
)

// The kinds of things that have versions.
const (
	KindChart  = "chart"
	KindModule = "module"
	KindBase   = "base"
)

// pin is the version that a project asks for of one chart, module or remote base.
type pin struct {
	fetch.Versioned
	// name is that of the source or step. address has no credentials and no version.
	name, kind, address string
	// wanted is a version, a tag or a git reference. Only if ranged may it be a range, or empty for the newest.
	wanted string
	ranged bool
	// locked is the version that kx.lock has for a range, if any.
	locked string
	// place is where wanted is written, or would be. It is zero for a base that a kustomization names.
	place project.Place
	// chart is set if ranged. step is set for a module.
	chart *project.Chart
	step  *project.Step
}

// variant is a project as one environment has it.
type variant struct {
	in      loader.Input
	project *project.Project
	fetcher *fetch.Fetcher
	pins    []pin
}

// variantsOf reads a project in the environments that the patterns pick, or in all.
func variantsOf(ctx context.Context, in loader.Input, patterns []string) (all []variant, _ error) {
	if in.Project == "" {
		return nil, errors.New("there is no kx.yaml here; give one with Input.Project")
	}
	if in.Environment != "" && len(patterns) == 0 {
		patterns = []string{in.Environment}
	}
	in.Environment = ""
	environments, err := in.Environments(patterns...)
	if err != nil {
		return nil, err
	}
	if len(environments) == 0 {
		environments = []loader.Environment{{Input: in}}
	}
	for _, e := range environments {
		v, err := readVariant(ctx, e.Input)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

func readVariant(ctx context.Context, in loader.Input) (v variant, err error) {
	v.in = in
	if v.project, err = in.ReadProject(ctx, loader.ToInspect); err != nil {
		return v, err
	}
	if v.fetcher, err = in.Fetcher(v.project.Secrets); err != nil {
		return v, err
	}
	steps := slices.Concat(v.project.Transforms, v.project.Checks)
	for _, s := range v.project.Sources {
		steps = append(steps, s.Transforms...)
		if p, versioned := v.sourcePin(s); versioned {
			v.pins = append(v.pins, p)
		}
	}
	for _, step := range steps {
		if module, versioned := v.fetcher.ModuleVersions(step.Use); versioned {
			address, tag := fetch.SplitTag(step.Use)
			v.pins = append(v.pins, pin{
				Versioned: module, name: cmp.Or(step.Name, path.Base(address)), kind: KindModule, address: v.fetcher.Name(address),
				wanted: tag, place: step.PlaceOf("use"), step: &step,
			})
		}
	}
	return v, nil
}

func isLocal(location string) bool {
	_, err := os.Stat(location)
	return err == nil || strings.HasPrefix(location, ".")
}

func (v variant) sourcePin(s project.Source) (pin, bool) {
	switch {
	case s.Kustomize != "":
		return v.gitPin(s.Name, KindBase, s.Kustomize, v.project.PlaceOfSource(s.Name, "kustomize"))
	case s.Helm == nil || s.Helm.Repo == "" && isLocal(s.Helm.Chart):
		return pin{}, false
	}
	chart, versioned := v.fetcher.ChartVersions(chartOf(s.Helm))
	if !versioned {
		if project.IsURL(s.Helm.Chart) && !strings.Contains(s.Helm.Chart, "ref=") { // an archive
			return pin{}, false
		}
		return v.gitPin(s.Name, KindChart, s.Helm.Chart, s.Helm.PlaceOf("chart"))
	}
	p := pin{Versioned: chart, name: s.Name, kind: KindChart, address: chart.Key.Address}
	if _, tag := fetch.SplitTag(s.Helm.Chart); tag != "" {
		p.address, _ = fetch.SplitTag(p.address)
		p.wanted, p.place = tag, s.Helm.PlaceOf("chart")
		return p, true
	}
	entry, _ := v.fetcher.Lock.Find(chart.Key)
	p.wanted, p.ranged, p.locked, p.place, p.chart = s.Helm.Version, true, entry.Version, s.Helm.PlaceOf("version"), s.Helm
	return p, true
}

func chartOf(c *project.Chart) fetch.Chart {
	return fetch.Chart{Repo: c.Repo, Name: c.Chart, Version: c.Version, PlainHTTP: c.PlainHTTP}
}

func (v variant) gitPin(name, kind, address string, place project.Place) (pin, bool) {
	folder, isGit := fetch.ParseGitFolder(address)
	if !isGit || isLocal(address) {
		return pin{}, false
	}
	repository := v.fetcher.GitVersions(folder.Repository)
	return pin{Versioned: repository, name: name, kind: kind, address: repository.Key.Address, wanted: folder.Ref, place: place}, true
}
