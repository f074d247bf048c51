// Package declaration reads what a transform says about itself: the settings that it takes, and the allow that it needs.
// Its author keeps that in a file beside the transform, and publishing puts it inside the module.
package declaration

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// Declaration is what a transform declares. The zero value declares nothing.
type Declaration struct {
	// Settings is a JSON schema for a step's "with".
	Settings json.RawMessage `json:"settings,omitempty"`
	Allow    *project.Allow  `json:"allow,omitempty"`
}

// FileOf returns where the declaration of a script or a module would be.
func FileOf(transform string) string {
	return strings.TrimSuffix(transform, filepath.Ext(transform)) + ".declaration.yaml"
}

// Beside reads the declaration that belongs to a script or a module on this machine, if there is one.
func Beside(transform string) (_ Declaration, found bool, _ error) {
	name := FileOf(transform)
	info, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Declaration{}, false, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return Declaration{}, false, fmt.Errorf("%s must be a regular file, and no link", name)
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return Declaration{}, false, err
	}
	d, err := Parse(name, text)
	return d, true, err
}

// Parse reads a declaration's file.
func Parse(name string, text []byte) (Declaration, error) {
	documents, findings := manifest.File{Name: name}.Documents(text)
	if len(findings) > 0 {
		return Declaration{}, findings
	}
	if len(documents) != 1 {
		return Declaration{}, fmt.Errorf("%s: a declaration is one mapping, with the keys settings and allow", name)
	}
	d, err := decode(documents[0].Value)
	if err != nil {
		return Declaration{}, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}

func decode(value object.JSON) (d Declaration, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&d); err != nil {
		return d, fmt.Errorf("%s; a declaration has settings, a JSON schema, and allow, with the lists write, create, drop and risks and the boolean secrets",
			strings.TrimPrefix(err.Error(), "json: "))
	}
	if d.Allow == nil && value.Field("allow") != nil {
		d.Allow = &project.Allow{}
	}
	if d.Allow != nil {
		if key, err := d.Allow.Check(); err != nil {
			return d, fmt.Errorf("allow.%s: %w", key, err)
		}
	}
	_, err := d.schema()
	return d, err
}

func (d Declaration) schema() (*jsonschema.Schema, error) {
	const address = "kx:///settings"
	document := any(true)
	if !object.JSON(d.Settings).Unset() {
		document, _ = jsonschema.UnmarshalJSON(bytes.NewReader(d.Settings)) // it has been decoded once
	}
	compiler := jsonschema.NewCompiler()
	// By default a $ref could read any file of the machine.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		return nil, fmt.Errorf("settings is not a self-contained JSON schema: %w", err)
	}
	return schema, nil
}

// CheckSettings holds a step's "with" against the schema.
func (d Declaration) CheckSettings(with object.JSON) error {
	if d.Settings == nil {
		return nil
	}
	schema, err := d.schema()
	if err != nil {
		return err
	}
	settings, err := jsonschema.UnmarshalJSON(bytes.NewReader(with))
	if err == nil {
		err = schema.Validate(settings)
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return fmt.Errorf("its settings do not fit its declaration: %s", strings.Join(causesOf(invalid), "; "))
	}
	return err
}

func causesOf(invalid *jsonschema.ValidationError) (causes []string) {
	for _, cause := range invalid.Causes {
		causes = append(causes, causesOf(cause)...)
	}
	if causes == nil {
		return []string{strings.Join(append([]string{"with"}, invalid.InstanceLocation...), ".") + ": " + invalid.BasicOutput().Error.String()}
	}
	slices.Sort(causes)
	return causes
}

// A published declaration is a custom section of the module, which runtimes pass over.
const (
	moduleHeader = "\x00asm\x01\x00\x00\x00"
	sectionName  = "\x11" + "kx-declaration-v1"
)

// Attach returns a module, which may be gzipped, with the declaration in it.
func (d Declaration) Attach(module []byte) ([]byte, error) {
	if d.Settings == nil && d.Allow == nil {
		return module, nil
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(module)); err == nil {
		if module, err = io.ReadAll(unzipped); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(d)
	size := binary.AppendUvarint([]byte{0}, uint64(len(sectionName)+len(text)))
	return slices.Concat(module, size, []byte(sectionName), text), err
}

// In returns the declaration in a module. Of several, the last counts.
func In(module []byte) (Declaration, error) {
	var text []byte
	rest, isModule := bytes.CutPrefix(module, []byte(moduleHeader))
	for isModule && len(rest) > 0 {
		size, n := binary.Uvarint(rest[1:])
		if n <= 0 || size > uint64(len(rest)-1-n) {
			break // loading the module reports this
		}
		contents := rest[1+n:][:size]
		if declared, found := bytes.CutPrefix(contents, []byte(sectionName)); found && rest[0] == 0 {
			text = declared
		}
		rest = rest[1+n+len(contents):]
	}
	if text == nil {
		return Declaration{}, nil
	}
	return Parse("its declaration", text)
}
