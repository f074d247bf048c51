// Package manifest reads Kubernetes objects as kubectl does, remembers where each field stood, and writes objects
// back with their comments and layout.
package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Object is one Kubernetes object with its origin and history. It is immutable, and safe for concurrent use.
type Object struct {
	body     object.JSON
	metadata object.JSON // part of body
	ref      object.Ref
	origin   *origin
	previous *Object // what step was given; nil for an object as read, or as a step created it
	step     string
}

// Create makes an object that a step added, from canonical JSON.
func Create(step string, body object.JSON, position Position, source string) (*Object, error) {
	o := &Object{body: body, origin: &origin{position: position, source: source}, step: step}
	if flaw := o.identify(); flaw != nil {
		return nil, flaw
	}
	return o, nil
}

// Edit returns the object as a step left it, given as canonical JSON. That is o itself if nothing changed.
func (o *Object) Edit(step string, body object.JSON) (*Object, error) {
	if object.Equal(o.body, body) {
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
	path    fieldpath.Path
	message string
}

func (f *flaw) Error() string { return f.message }

// identify fills in the reference, and checks the fields that it is made of.
func (o *Object) identify() *flaw {
	if o.body.Type() != object.Mapping {
		return &flaw{RuleNotAnObject, nil, fmt.Sprintf("this is %s, not a Kubernetes object", o.body.Type())}
	}
	var apiVersion, kind object.JSON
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
	o.ref = object.Ref{APIVersion: apiVersion.Text(), Kind: kind.Text(), Namespace: namespace.Text(), Name: name.Text()}
	for _, field := range [...]struct {
		path  string
		value object.JSON
		kind  object.Type
	}{
		{"apiVersion", apiVersion, object.String},
		{"kind", kind, object.String},
		{"metadata", o.metadata, object.Mapping},
		{"metadata.name", name, object.String},
		{"metadata.namespace", namespace, object.String},
	} {
		if !field.value.Unset() && field.value.Type() != field.kind {
			return wrongType(field.path, field.value.Type(), field.kind)
		}
	}
	if o.ref.APIVersion == "" || o.ref.Kind == "" {
		return o.untyped()
	}
	return nil
}

func wrongType(field string, have, want object.Type) *flaw {
	var path fieldpath.Path
	for key := range strings.SplitSeq(field, ".") {
		path = append(path, key)
	}
	message := fmt.Sprintf("%s must be %s, not %s", field, want, have)
	if want == object.String && have < object.String {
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
				return &flaw{RuleMissingKind, fieldpath.Path{text}, fmt.Sprintf("%s; write %q as %q", message, text, field)}
			}
		}
	}
	return &flaw{RuleMissingKind, nil, message + "; every Kubernetes object needs apiVersion and kind"}
}

// Ref names the object as it is written: the namespace is empty if it has none.
func (o *Object) Ref() object.Ref { return o.ref }

// ID returns the object's identity.
func (o *Object) ID() object.ID { return o.ref.ID() }

// Position is where the object starts.
func (o *Object) Position() Position { return o.origin.position }

// Source is the name of the source that the object came from.
func (o *Object) Source() string { return o.origin.source }

// JSON returns compact JSON in the source's key order. The caller must not change it.
func (o *Object) JSON() []byte { return o.body }

// Body is JSON, for reading single fields.
func (o *Object) Body() object.JSON { return o.body }

// Metadata returns that part of Body.
func (o *Object) Metadata() object.JSON { return o.metadata }

// Map returns a fresh tree, with numbers as int64 and float64.
func (o *Object) Map() map[string]any {
	body, _ := o.body.Decode().(map[string]any)
	return body
}

// Annotation returns an annotation's value. One that is not a string comes as JSON.
func (o *Object) Annotation(key string) (string, bool) {
	value := o.metadata.Field("annotations").Field(key)
	if value.Type() == object.String {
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
