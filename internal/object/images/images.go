// Package images finds the container images that an object names, for listing and for rewriting alike.
package images

import (
	"regexp"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// Mention is one place where an object names an image.
type Mention struct {
	// Path leads to Value, the string that holds the image. It is valid only during the visit.
	Path  fieldpath.Path
	Value object.JSON
	// Start and End bound the image in the string's text.
	Start, End int
	// Direct marks the image of a container or a volume. The others are for an operator to start.
	Direct bool
}

// Image returns the image as it is written.
func (m Mention) Image() string { return m.Value.Text()[m.Start:m.End] }

const (
	host    = `(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?::\d+)?`
	segment = `[a-z0-9]+(?:[._-]+[a-z0-9]+)*`
	version = `(?::\w[\w.-]{0,127}(?:@sha256:[0-9a-f]{64})?|@sha256:[0-9a-f]{64})`
)

var (
	// complete has a registry and a tag or digest, so it can be little else than an image.
	complete = regexp.MustCompile(`^` + host + `(?:/` + segment + `)+` + version + `$`)
	// short lacks one of the two, and counts only under a name that says "image".
	short = regexp.MustCompile(`^(?:` + host + `(?:/` + segment + `)+|(?:[a-z0-9-]+:\d+/)?` + segment + `(?:/` + segment + `)*` + version + `)$`)
	// saysImage matches names such as --sidecar-image, imageName and RELATED_IMAGE_DB, but not IMAGE_REGISTRY.
	saysImage = regexp.MustCompile(`(?i)images?$|image[-_]?(name|ref|reference)$|^related_image_`)
	word      = regexp.MustCompile(`[^\s,;="']+`)
)

// Each visits an object's images in the order of its text.
func Each(group, kind string, body object.JSON, visit func(Mention)) {
	if kind == "CustomResourceDefinition" && group == "apiextensions.k8s.io" || kind == "Secret" && group == "" {
		return
	}
	f := finder{visit: visit, anyField: !kinds.BuiltinGroup(group) || kind == "ConfigMap"}
	f.walk(body, "")
}

type finder struct {
	visit func(Mention)
	// anyField says that the kind has no fixed places for images.
	anyField bool
	path     fieldpath.Path
}

func (f *finder) at(step any, do func()) {
	f.path = append(f.path, step)
	do()
	f.path = f.path[:len(f.path)-1]
}

func (f *finder) eachOf(list object.JSON, do func(object.JSON)) {
	for i, element := range list.Elements() {
		f.at(i, func() { do(element) })
	}
}

// walk looks at any depth, so that a pod spec within a custom resource is covered too. name is the key above the value.
func (f *finder) walk(value object.JSON, name string) {
	switch {
	case value.Type() == object.String && f.anyField:
		f.check(value, 0, len(value.Text()), name)
	case value.Type() == object.Array:
		f.eachOf(value, func(element object.JSON) { f.walk(element, name) })
	}
	for key, member := range value.Members() {
		name := key.Text()
		f.at(name, func() {
			switch isList := member.Type() == object.Array; {
			case name == "metadata":
			case isList && (name == "containers" || name == "initContainers" || name == "ephemeralContainers"):
				f.eachOf(member, f.container)
			case isList && name == "volumes":
				f.eachOf(member, func(volume object.JSON) {
					f.at("image", func() { f.at("reference", func() { f.direct(volume.Get("image", "reference")) }) })
				})
			default:
				f.walk(member, name)
			}
		})
	}
}

func (f *finder) container(container object.JSON) {
	for key, member := range container.Members() {
		f.at(key.Text(), func() {
			switch key.Text() {
			case "image":
				f.direct(member)
			case "command", "args":
				flag := ""
				f.eachOf(member, func(argument object.JSON) {
					f.words(argument, flag)
					if flag = argument.Text(); !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") {
						flag = ""
					}
				})
			case "env":
				f.eachOf(member, func(variable object.JSON) {
					f.at("value", func() { f.words(variable.Field("value"), variable.Field("name").Text()) })
				})
			}
		})
	}
}

func (f *finder) direct(value object.JSON) {
	if text := value.Text(); text != "" {
		f.visit(Mention{Path: f.path, Value: value, End: len(text), Direct: true})
	}
}

// words looks at each word of an argument or a variable. One that follows "NAME=" is under that name.
func (f *finder) words(value object.JSON, name string) {
	text := value.Text()
	if !strings.ContainsAny(text, ":/") {
		return
	}
	for _, span := range word.FindAllStringIndex(text, -1) {
		if strings.HasPrefix(text[span[1]:], "=") {
			name = text[span[0]:span[1]]
		} else {
			f.check(value, span[0], span[1], name)
		}
	}
}

func (f *finder) check(value object.JSON, start, end int, name string) {
	const longest = 512
	text := value.Text()[start:end]
	if len(text) <= longest && strings.ContainsAny(text, ":/") && (complete.MatchString(text) || short.MatchString(text) && saysImage.MatchString(name)) {
		f.visit(Mention{Path: f.path, Value: value, Start: start, End: end})
	}
}
