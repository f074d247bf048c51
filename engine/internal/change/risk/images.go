package risk

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// imageChanges finds the images that a workload or a custom resource starts to use. It reads the step's differences
// rather than its objects, because those are masked already and show what admission webhooks make of an image.
func imageChanges(c change) (messages []string) {
	if c.Action == plan.Delete || kinds.BuiltinGroup(c.Group) && kinds.PodSpecPath(c.Group, c.Ref.Kind) == nil {
		return nil
	}
	var before, after []string
	for _, field := range c.Diff {
		if !strings.HasPrefix(field.Path, "spec") {
			continue
		}
		key := field.Path[strings.LastIndex(field.Path, ".")+1:]
		if field.Unknown {
			field.After = json.RawMessage(`"(known after apply)"`)
		}
		before = append(before, imagesIn(key, object.JSON(field.Before))...)
		after = append(after, imagesIn(key, object.JSON(field.After))...)
	}
	dropped, added := without(before, after), without(after, before)
	for _, image := range added {
		at := slices.IndexFunc(dropped, func(old string) bool { return repositoryOf(old) == repositoryOf(image) })
		switch {
		case at >= 0:
			tag := strings.TrimLeft(dropped[at][len(repositoryOf(image)):], ":@")
			messages = append(messages, "runs "+image+" (was "+cmp.Or(tag, "untagged")+")")
		case len(dropped) == 1 && len(added) == 1:
			messages = append(messages, "runs "+image+" (was "+dropped[0]+")")
		default:
			messages = append(messages, "runs "+image)
		}
	}
	return messages
}

// imagesIn returns the text of each field called "image" in a value, which stands under the given key.
func imagesIn(key string, value object.JSON) (images []string) {
	switch value.Type() {
	case object.String:
		if key == "image" && value.Text() != "" {
			return []string{value.Text()}
		}
	case object.Mapping:
		for name, member := range value.Members() {
			images = append(images, imagesIn(name.Text(), member)...)
		}
	case object.Array:
		for _, item := range value.Elements() {
			images = append(images, imagesIn("", item)...)
		}
	}
	return images
}

// repositoryOf returns an image without its tag and digest. The colon of a registry's port stands before a slash.
func repositoryOf(image string) string {
	name := strings.LastIndex(image, "/") + 1
	if end := strings.IndexAny(image[name:], ":@"); end >= 0 {
		return image[:name+end]
	}
	return image
}
