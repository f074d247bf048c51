// Package manifest reads Kubernetes objects as kubectl does, remembers where each field stood, and writes objects
// back with their comments and layout.
package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/internal/fieldpath"
	"github.com/kx-engine/kx/internal/kinds"
	"github.com/kx-engine/kx/internal/rawjson"
)

type (
	// Path leads to one field: string keys and int indexes.
	Path = fieldpath.Path
	// Pattern is a user's path, which may lead to several fields.
	Pattern = fieldpath.Pattern
)

// ParsePattern reads a.b[0], a["x.y"], a[*].b and a[name=web].c.
func ParsePattern(text string) (Pattern, error) { return fieldpath.ParsePattern(text) }

// ID is an object's identity, which does not depend on its API version.
type ID struct{ Group, Kind, Namespace, Name string }

// String gives "Deployment shop/web" or "Namespace shop".
func (id ID) String() string {
	switch {
	case id.Name == "":
		return id.Kind
	case id.Namespace == "":
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Ref names an object in one API version.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// ID drops the version.
func (r Ref) ID() ID {
	return ID{Group: kinds.Group(r.APIVersion), Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func (r Ref) String() string { return r.ID().String() }

// Object is one Kubernetes object with its origin and history. It is immutable, and safe for concurrent use.
type Object struct {
	body     rawjson.Value
	metadata rawjson.Value // part of body
	ref      Ref
	origin   *origin
	previous *Object // what step was given; nil for an object as read, or as a step created it
	step     string
}

// Create makes an object that a step added, from canonical JSON.
func Create(step string, body rawjson.Value, position Position, source string) (*Object, error) {
	o := &Object{body: body, origin: &origin{position: position, source: source}, step: step}
	if flaw := o.identify(); flaw != nil {
		return nil, flaw
	}
	return o, nil
}

// Edit returns the object as a step left it, given as canonical JSON. That is o itself if nothing changed.
func (o *Object) Edit(step string, body rawjson.Value) (*Object, error) {
	if rawjson.Equal(o.body, body) {
		return o, nil
	}
	edited := &Object{body: body, origin: o.origin, previous: o, step: step}
	if flaw := edited.identify(); flaw != nil {
		return nil, flaw
	}
	return edited, nil
}

// flaw is a reason why a value is no Kubernetes object.
type flaw struct {
	rule    string
	path    Path
	message string
}

func (f *flaw) Error() string { return f.message }

// identify fills in the reference, and checks the fields that it is made of.
func (o *Object) identify() *flaw {
	if o.body.Kind() != rawjson.Object {
		return &flaw{RuleNotAnObject, nil, fmt.Sprintf("this is %s, not a Kubernetes object", o.body.Kind())}
	}
	var apiVersion, kind rawjson.Value
	for key, value := range o.body.Members() {
		switch string(key) {
		case `"apiVersion"`:
			apiVersion = value
		case `"kind"`:
			kind = value
		case `"metadata"`:
			o.metadata = value
		}
		if apiVersion != nil && kind != nil && o.metadata != nil {
			break
		}
	}
	name, namespace := o.metadata.Field("name"), o.metadata.Field("namespace")
	o.ref = Ref{APIVersion: apiVersion.Text(), Kind: kind.Text(), Namespace: namespace.Text(), Name: name.Text()}
	for _, field := range [...]struct {
		path  string
		value rawjson.Value
		kind  rawjson.Kind
	}{
		{"apiVersion", apiVersion, rawjson.String},
		{"kind", kind, rawjson.String},
		{"metadata", o.metadata, rawjson.Object},
		{"metadata.name", name, rawjson.String},
		{"metadata.namespace", namespace, rawjson.String},
	} {
		if !field.value.Unset() && field.value.Kind() != field.kind {
			return wrongType(field.path, field.value.Kind(), field.kind)
		}
	}
	if o.ref.APIVersion == "" || o.ref.Kind == "" {
		return o.untyped()
	}
	return nil
}

func wrongType(field string, have, want rawjson.Kind) *flaw {
	var path Path
	for key := range strings.SplitSeq(field, ".") {
		path = append(path, key)
	}
	message := fmt.Sprintf("%s must be %s, not %s", field, want, have)
	if want == rawjson.String && have < rawjson.String {
		message += "; put it in quotes"
	}
	return &flaw{RuleNotAnObject, path, message}
}

func (o *Object) untyped() *flaw {
	var missing []string
	if o.ref.APIVersion == "" {
		missing = append(missing, "apiVersion")
	}
	if o.ref.Kind == "" {
		missing = append(missing, "kind")
	}
	message := "the object has no " + strings.Join(missing, " and no ")
	for key := range o.body.Members() {
		for _, field := range missing {
			if text := key.Text(); text != field && strings.EqualFold(strings.TrimSpace(text), field) {
				return &flaw{RuleMissingKind, Path{text}, fmt.Sprintf("%s; write %q as %q", message, text, field)}
			}
		}
	}
	return &flaw{RuleMissingKind, nil, message + "; every Kubernetes object needs apiVersion and kind"}
}

// Ref names the object as it is written: the namespace is empty if it has none.
func (o *Object) Ref() Ref { return o.ref }

// ID returns the object's identity.
func (o *Object) ID() ID { return o.ref.ID() }

// Position is where the object starts.
func (o *Object) Position() Position { return o.origin.position }

// Source is the name of the source that the object came from.
func (o *Object) Source() string { return o.origin.source }

// JSON returns compact JSON in the source's key order. The caller must not change it.
func (o *Object) JSON() []byte { return o.body }

// Body is JSON, for reading single fields.
func (o *Object) Body() rawjson.Value { return o.body }

// Metadata returns that part of Body.
func (o *Object) Metadata() rawjson.Value { return o.metadata }

// Map returns a fresh tree, with numbers as int64 and float64.
func (o *Object) Map() map[string]any {
	body, _ := o.body.Decode().(map[string]any)
	return body
}

// Annotation returns an annotation's value. One that is not a string comes as JSON.
func (o *Object) Annotation(key string) (string, bool) {
	value := o.metadata.Field("annotations").Field(key)
	if value.Kind() == rawjson.String {
		return value.Text(), true
	}
	if value.Unset() {
		return "", false
	}
	return string(value), true
}

// Original returns the object as it was read or created.
func (o *Object) Original() *Object {
	for o.previous != nil {
		o = o.previous
	}
	return o
}

// SourceLine returns a line of the object's own document by its number in the file. It is not masked.
func (o *Object) SourceLine(number int) (string, bool) {
	// Minified JSON has all its objects on one line, which is no use as an excerpt and costly to pad for each.
	const farRight = 200
	if o.origin.generated() || number == o.origin.line && o.origin.indent > farRight {
		return "", false
	}
	at := o.origin.line
	for line := range bytes.Lines(o.origin.text) {
		if at == number {
			if at == o.origin.line {
				line = append(bytes.Repeat([]byte(" "), o.origin.indent), line...)
			}
			return string(bytes.TrimSuffix(line, []byte("\n"))), true
		}
		at++
	}
	return "", false
}

// Created reports whether a step added the object.
func (o *Object) Created() bool { return o.Original().step != "" }

// Previous returns the object that the last step made this one from, or nil if it was read or created as it is.
func (o *Object) Previous() *Object { return o.previous }
