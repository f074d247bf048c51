package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/kx-engine/kx/engine/internal/pipeline"
	"github.com/kx-engine/kx/internal/object/images"
)

// Image is a container image, and where the input names it.
type Image struct {
	// Image is the reference as it is written.
	Image  string     `json:"image"`
	UsedBy []ImageUse `json:"usedBy"`
}

// ImageUse is one field that names an image.
type ImageUse struct {
	Object      Ref    `json:"object"`
	Path        string `json:"path"`
	Source      string `json:"source"`
	Environment string `json:"environment,omitempty"`
}

// Images lists the images of the inputs' transformed objects, sorted. Besides those of containers, it has those that
// operators will start: from custom resources, ConfigMaps, arguments and environment variables. The findings are warnings.
func Images(ctx context.Context, inputs ...Input) ([]Image, Findings, error) {
	list := imageList{warnings: Findings{}}
	for _, in := range inputs {
		bundle, err := load(ctx, in, loadOptions{})
		if err != nil {
			return nil, nil, err
		}
		list.warnings = append(list.warnings, findings(bundle.Findings)...)
		list.add(bundle, in.Environment)
	}
	return list.sorted(), list.warnings, nil
}

type imageList struct {
	uses     map[string][]ImageUse
	warnings Findings
}

func (l *imageList) add(bundle *pipeline.Bundle, environment string) {
	if l.uses == nil {
		l.uses = map[string][]ImageUse{}
	}
	for _, o := range slices.Concat(bundle.Objects, bundle.Reserve) {
		images.Each(o.ID().Group, o.ID().Kind, o.Body(), func(m images.Mention) {
			image := bundle.Secrets.Sensitive().Text(m.Image())
			if image != m.Image() {
				l.warnings = append(l.warnings, Finding{Severity: SeverityWarning, Object: Ref(o.Ref()), Path: m.Path.String(), Message: "this image holds a sensitive value, which is masked in the list"})
			}
			l.uses[image] = append(l.uses[image], ImageUse{Ref(o.Ref()), m.Path.String(), o.Position().String(), environment})
		})
	}
}

func (l *imageList) sorted() []Image {
	list := []Image{}
	for image, usedBy := range l.uses {
		list = append(list, Image{image, usedBy})
	}
	slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.Image, b.Image) })
	return list
}
