package chart

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// field is one scalar of an object.
type field struct {
	// owner is the object's key, and name says where in it the field is, such as "data > password". An element of a
	// list goes by its name where it has one.
	owner, name string
	path        []any
	// text is the value. That of a Secret is decoded, whether it is under data or stringData.
	text               string
	isString, isSecret bool
}

const (
	stepSeparator  = " > "
	placeSeparator = " :: "
)

// place names the field among those of all objects, in a way that does not depend on the templates.
func (f field) place() string { return f.owner + placeSeparator + f.name }

// describePlace words a place for a message.
func describePlace(place string) string {
	owner, name, _ := strings.Cut(place, placeSeparator)
	return parseKey(owner).String() + " (" + strings.ReplaceAll(name, stepSeparator, ".") + ")"
}

func parseKey(key string) object.ID {
	parts := append(strings.SplitN(key, "/", 4), "", "", "")
	return object.ID{Group: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]}
}

func compareIDs(a, b object.ID) int { return strings.Compare(keyOf(a), keyOf(b)) }

func isSecretID(id object.ID) bool { return id.Group == "" && id.Kind == "Secret" }

// fieldsOf lists an object's scalars, less its status and the server's bookkeeping.
func fieldsOf(id object.ID, body object.JSON) (fields []field) {
	owner := keyOf(id)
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
				if seen[name]++; seen[name] > 1 {
					name += " #" + strconv.Itoa(seen[name])
				}
				walk(element, append(path, i), append(names, name))
			}
		default:
			if value.Unset() {
				return
			}
			f := field{owner: owner, name: strings.Join(names, stepSeparator), path: slices.Clone(path), text: string(value)}
			if f.isString = value.Type() == object.String; f.isString {
				f.text = value.Text()
			}
			if isSecretID(id) && len(names) == 2 && (names[0] == "data" || names[0] == "stringData") {
				f.name, f.isSecret = "data"+stepSeparator+names[1], true
				if plain, err := base64.StdEncoding.DecodeString(f.text); err == nil && names[0] == "data" {
					f.text = string(plain)
				}
			}
			fields = append(fields, f)
		}
	}
	walk(body, nil, nil)
	return fields
}

// fields lists the scalars of each object. A CRD's schema is large and has nothing that is generated or looked up.
func (r *Release) fields(objects []*manifest.Object) [][]field {
	fields := make([][]field, len(objects))
	for i, o := range objects {
		fields[i] = r.objectFields(o)
	}
	return fields
}

func (r *Release) objectFields(o *manifest.Object) []field {
	body := o.Body()
	if o.Ref().Kind == "CustomResourceDefinition" {
		body = body.Delete("spec", "versions")
	}
	return fieldsOf(r.idOf(o), body)
}

// texts indexes fields by place.
func texts(fields []field) map[string]string {
	byPlace := make(map[string]string, len(fields))
	for _, f := range fields {
		byPlace[f.place()] = f.text
	}
	return byPlace
}

// layers returns a text, and then what it decodes to for as long as it is base64.
func layers(text string) []string {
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

// shows reports whether a field holds a value, as it is or in base64.
func (f field) shows(value string) bool {
	return value != "" && slices.ContainsFunc(layers(f.text), func(text string) bool { return strings.Contains(text, value) })
}

// with returns the object with another text in one of its string fields.
func (f field) with(o *manifest.Object, text string) *manifest.Object {
	if f.isSecret && f.path[0] == "data" {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	body, _ := o.Body().Set(object.Quote(text), f.path...) // the path is there
	return edited(o, body)
}

// changedPlaces lists the fields of base that differ in another rendering of the same chart.
func (r *Release) changedPlaces(base, other []*manifest.Object) (places []string) {
	// Objects are paired by position, since a name may be generated too.
	for i, o := range base[:min(len(base), len(other))] {
		if o == other[i] || string(o.JSON()) == string(other[i].JSON()) {
			continue
		}
		then := map[string]string{}
		for _, f := range r.objectFields(other[i]) {
			then[f.name] = f.text
		}
		for _, f := range r.objectFields(o) {
			if then[f.name] != f.text {
				places = append(places, f.place())
			}
		}
	}
	return places
}
