// Package fields lists the scalars of a chart's objects, under names that do not depend on the templates. The names are
// part of what kx stores of a chart.
package fields

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Field is one scalar of an object.
type Field struct {
	// Object is the object's Key, and Name says where in it the field is, such as "data > password". An element of a
	// list goes by its name where it has one.
	Object, Name string
	Path         []any
	// Text is the value. That of a Secret is decoded, whether it is under data or stringData.
	Text               string
	IsString, IsSecret bool
}

const (
	// Step joins the parts of a field's name.
	Step = " > "
	// ObjectName is the name of the field that names an object.
	ObjectName = "metadata" + Step + "name"
)

// Place names a field among those of all objects.
type Place string

// Place returns the field's place.
func (f Field) Place() Place { return Place(f.Object + " :: " + f.Name) }

// Object returns the identity of the object that the place is in.
func (p Place) Object() object.ID {
	key, _, _ := strings.Cut(string(p), " :: ")
	return ParseKey(key)
}

// Name returns the name of the field in its object.
func (p Place) Name() string {
	_, name, _ := strings.Cut(string(p), " :: ")
	return name
}

// Describe words a place for a message.
func (p Place) Describe() string {
	return p.Object().String() + " (" + strings.ReplaceAll(p.Name(), Step, ".") + ")"
}

// Key spells an identity in one word.
func Key(id object.ID) string { return id.Group + "/" + id.Kind + "/" + id.Namespace + "/" + id.Name }

// ParseKey is the reverse of Key.
func ParseKey(key string) object.ID {
	parts := append(strings.SplitN(key, "/", 4), "", "", "")
	return object.ID{Group: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]}
}

// IsSecret reports whether an identity is that of a Secret.
func IsSecret(id object.ID) bool { return id.Group == "" && id.Kind == "Secret" }

// Of lists an object's scalars, less its status and the server's bookkeeping.
func Of(id object.ID, body object.JSON) (fields []Field) {
	owner := Key(id)
	var walk func(value object.JSON, path []any, names []string)
	walk = func(value object.JSON, path []any, names []string) {
		switch value.Type() {
		case object.Mapping:
			for key, member := range value.Members() {
				if name := key.Text(); name != "managedFields" && (name != "status" || len(path) > 0) {
					walk(member, append(path, name), append(names, name))
				}
			}
		case object.Array:
			seen := map[string]int{}
			for i, element := range value.Elements() {
				name := strconv.Itoa(i)
				if element.Type() == object.Mapping && element.Field("name").Text() != "" {
					name = element.Field("name").Text()
				}
				// Names may repeat, as where one volume is mounted in several places.
				seen[name]++
				if seen[name] > 1 {
					name += " #" + strconv.Itoa(seen[name])
				}
				walk(element, append(path, i), append(names, name))
			}
		default:
			if value.Unset() {
				return
			}
			f := Field{Object: owner, Name: strings.Join(names, Step), Path: slices.Clone(path), Text: string(value)}
			if value.Type() == object.String {
				f.IsString, f.Text = true, value.Text()
			}
			if IsSecret(id) && len(names) == 2 && (names[0] == "data" || names[0] == "stringData") {
				f.Name, f.IsSecret = "data"+Step+names[1], true
				if plain, err := base64.StdEncoding.DecodeString(f.Text); err == nil && names[0] == "data" {
					f.Text = string(plain)
				}
			}
			fields = append(fields, f)
		}
	}
	if id.Kind == "CustomResourceDefinition" {
		// The schemas are large, and have nothing that is generated or looked up.
		body = body.Delete("spec", "versions")
	}
	walk(body, nil, nil)
	return fields
}

// OfAll lists the scalars of several objects.
func OfAll(objects []*manifest.Object, identify func(*manifest.Object) object.ID) (fields []Field) {
	for _, o := range objects {
		fields = append(fields, Of(identify(o), o.Body())...)
	}
	return fields
}

// Texts indexes fields by place.
func Texts(fields []Field) map[Place]string {
	byPlace := make(map[Place]string, len(fields))
	for _, f := range fields {
		byPlace[f.Place()] = f.Text
	}
	return byPlace
}

// Layers returns a text, and then what it decodes to for as long as it is base64.
func Layers(text string) []string {
	all := []string{text}
	for len(all) < 4 && text != "" {
		plain, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			break
		}
		text = string(plain)
		all = append(all, text)
	}
	return all
}

// Shows reports whether a text holds a value, as it is or in base64.
func Shows(text, value string) bool {
	return value != "" && slices.ContainsFunc(Layers(text), func(layer string) bool { return strings.Contains(layer, value) })
}

// With returns the object with another text in one of its string fields.
func (f Field) With(o *manifest.Object, text string) (*manifest.Object, error) {
	if f.IsSecret && f.Path[0] == "data" {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	body, err := o.Body().Set(object.Quote(text), f.Path...)
	if err != nil {
		return nil, err
	}
	return o.Edit("helm", body)
}
