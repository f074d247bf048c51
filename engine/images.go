package engine

import (
	"cmp"
	"context"
	"slices"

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
	uses, warnings := map[string][]ImageUse{}, Findings{}
	for _, in := range inputs {
		bundle, err := load(ctx, in, loadOptions{})
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, findings(bundle.Findings)...)
		for _, o := range slices.Concat(bundle.Objects, bundle.Reserve) {
			images.Each(o.ID().Group, o.ID().Kind, o.Body(), func(m images.Mention) {
				image := bundle.Secrets.Sensitive().Text(m.Image())
				if image != m.Image() {
					warnings = append(warnings, Finding{Severity: SeverityWarning, Object: Ref(o.Ref()), Path: m.Path.String(), Message: "this image holds a sensitive value, which is masked in the list"})
				}
				uses[image] = append(uses[image], ImageUse{Ref(o.Ref()), m.Path.String(), o.Position().String(), in.Environment})
			})
		}
	}
	list := []Image{}
	for image, usedBy := range uses {
		list = append(list, Image{image, usedBy})
	}
	slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.Image, b.Image) })
	return list, warnings, nil
}
