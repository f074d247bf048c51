package engine

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/origin"
	"github.com/kx-engine/kx/engine/internal/pipeline"
)

// Field is a field of a rendered object.
type Field struct {
	Object Ref `json:"object"`
	// Path is empty where the object as a whole is meant.
	Path string `json:"path"`
	// Value is JSON. It is nil for a whole object, for a field that a step removed, and for a Sensitive one.
	Value     json.RawMessage `json:"value,omitempty"`
	Sensitive bool            `json:"sensitive,omitempty"`
	// Overridden says, of a field that a chart's value sets, that a step has since put something else there.
	Overridden bool `json:"overridden,omitempty"`
}

// Cause is one thing that sets a field.
type Cause struct {
	// Kind is "value", "variable", "manifest", "patch", "default", "template" or "step". Causes come in that order.
	Kind string `json:"kind"`
	// Name is the path of a value or a default, or the name of a variable or a step.
	Name string `json:"name,omitempty"`
	// Line is 0 where only the file is known, as for a template. File is empty for an edit that kx makes by itself.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// SetBy names what gave a variable its value, if no file did. File and Line are then those of its declaration.
	SetBy string `json:"setBy,omitempty"`
	// Decides marks a value that does not show in the field, but chooses what the template writes there.
	Decides bool `json:"decides,omitempty"`
	// Overridden marks a cause whose contribution something later replaced.
	Overridden bool `json:"overridden,omitempty"`
}

// FieldOrigin says what sets a field.
type FieldOrigin struct {
	Field
	Causes []Cause `json:"causes"`
}

// Why says what sets a field, the user's own files first. object is "KIND/NAME" or "KIND/NAMESPACE/NAME". field is a path
// such as spec.containers[name=web].image, and each field that it matches is explained. It needs no cluster and no secret.
func Why(ctx context.Context, in Input, object, field string) ([]FieldOrigin, error) {
	bundle, err := loadToExplain(ctx, in)
	if err != nil {
		return nil, err
	}
	explained, err := bundle.Origins.Why(ctx, slices.Concat(bundle.Objects, bundle.Reserve), object, field)
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	origins := make([]FieldOrigin, len(explained))
	for i, e := range explained {
		origins[i] = FieldOrigin{publishField(e.Field, bundle), publishCauses(e.Causes)}
	}
	return origins, nil
}

// ValueEffect says what one of a chart's values does.
type ValueEffect struct {
	Source string `json:"source"`
	Path   string `json:"path"`
	// Effect is one of these:
	//   - "sets-fields"
	//   - "repeats-default": the fields would be the same without the value
	//   - "feature-off": the chart knows the value, and has no use for it with the other values as they are
	//   - "read-only": the chart reads it for its notes or its own checks, and it shows in no object
	//   - "unknown": it changes nothing, and the chart does not know it
	Effect string `json:"effect"`
	// Causes are the places that give the value, the one that counts first.
	Causes []Cause `json:"causes"`
	Fields []Field `json:"fields"`
}

// WhyValue lists the fields that a value of a chart source sets. The value may be the user's or a default.
func WhyValue(ctx context.Context, in Input, source, path string) (*ValueEffect, error) {
	bundle, err := loadToExplain(ctx, in)
	if err != nil {
		return nil, err
	}
	reach, err := bundle.Origins.WhyValue(ctx, slices.Concat(bundle.Objects, bundle.Reserve), source, path)
	if err != nil {
		return nil, publicError(err, bundle.Secrets)
	}
	effect := &ValueEffect{Source: source, Path: path, Effect: string(reach.Effect), Causes: publishCauses(reach.Causes), Fields: []Field{}}
	for _, field := range reach.Fields {
		effect.Fields = append(effect.Fields, publishField(field, bundle))
	}
	return effect, nil
}

func loadToExplain(ctx context.Context, in Input) (*pipeline.Bundle, error) {
	input := in.internal()
	input.Pipeline.UnusedValues = origin.Skip
	bundle, err := input.Inspect(ctx, loader.NoChecks)
	if err == nil {
		err = bundle.Findings.Err()
	}
	return bundle, publicError(err, nil)
}

func publishField(f origin.Field, bundle *pipeline.Bundle) Field {
	field := Field{Object: Ref(f.Object.Ref()), Path: f.Path.String(), Overridden: f.Overridden}
	if len(f.Path) > 0 {
		value, isSecret := bundle.Secrets.Field(f.Object.Body(), f.Path)
		field.Value, field.Sensitive = json.RawMessage(value), isSecret
	}
	return field
}

func publishCauses(causes []origin.Cause) []Cause {
	public := make([]Cause, len(causes))
	for i, c := range causes {
		public[i] = Cause{c.Kind.String(), c.Name, c.Position.File, c.Position.Line, c.SetBy, c.Decides, c.Overridden}
	}
	return public
}
