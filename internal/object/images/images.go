// Package images finds the container images that an object names, for listing and for rewriting alike.
package images

import (
	"regexp"
	"slices"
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
	// Doubtful marks text that has the form of an image, with nothing else to show that it is one.
	Doubtful bool
}

// Image returns the image as it is written.
func (m Mention) Image() string { return m.Value.Text()[m.Start:m.End] }

var word = regexp.MustCompile(`[^\s,;="']+`)

// Each visits an object's images in the order of its text.
func Each(group, kind string, body object.JSON, visit func(Mention)) {
	EachPossible(group, kind, body, func(m Mention) {
		if !m.Doubtful {
			visit(m)
		}
	})
}

// EachPossible is Each, and also visits the doubtful mentions.
func EachPossible(group, kind string, body object.JSON, visit func(Mention)) {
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
	// registries are those of the containers that were visited so far.
	registries []string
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
	if registry, _, found := strings.Cut(container.Field("image").Text(), "/"); found && !slices.Contains(f.registries, registry) {
		f.registries = append(f.registries, registry)
	}
	for key, member := range container.Members() {
		f.at(key.Text(), func() {
			switch key.Text() {
			case "image":
				f.direct(member)
			case "command", "args":
				flag := ""
				f.eachOf(member, func(argument object.JSON) {
					f.words(argument, flag)
					flag = argument.Text()
					if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") {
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

// words looks at each word of an argument or a variable. One that follows "NAME=" or "--flag " is also under that name.
func (f *finder) words(value object.JSON, name string) {
	text := value.Text()
	if !strings.ContainsAny(text, ":/") {
		return
	}
	own, end := "", 0
	for _, span := range word.FindAllStringIndex(text, -1) {
		current := text[span[0]:span[1]]
		switch {
		case strings.HasPrefix(text[span[1]:], "=") || strings.HasPrefix(current, "-"):
			own, end = current, 0
			continue
		case end > 0 && text[end:span[0]] != ",": // only a list goes on under the same name
			own = ""
		}
		f.check(value, span[0], span[1], name, own)
		end = span[1]
	}
}

func (f *finder) check(value object.JSON, start, end int, names ...string) {
	text := value.Text()[start:end]
	if !strings.ContainsAny(text, ":/") {
		return
	}
	if possible, sure := judge(text, slices.ContainsFunc(names, saysImage.MatchString), f.registries); possible {
		f.visit(Mention{Path: f.path, Value: value, Start: start, End: end, Doubtful: !sure})
	}
}
