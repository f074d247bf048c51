package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// scalars are the types whose JSON form is not what their Go declaration suggests, by the last element of their
// import path and their name.
var scalars = map[string]string{
	"resource.Quantity":               "quantity",
	"intstr.IntOrString":              "intstr",
	"runtime.RawExtension":            "any",
	"types.UID":                       "string",
	"types.NodeName":                  "string",
	"v1.Time":                         "time",
	"v1.MicroTime":                    "time",
	"v1.Duration":                     "string",
	"v1.FieldsV1":                     "any",
	"v1.JSON":                         "any",
	"v1.JSONSchemaPropsOrArray":       "any",
	"v1.JSONSchemaPropsOrBool":        "any",
	"v1.JSONSchemaPropsOrStringArray": "any",
}

// member is a field of a struct or a value of an enum, with the releases that have it.
type member struct {
	definition  string
	first, last int
}

type merged struct {
	enum    bool
	first   int
	last    int
	members map[string]*member
}

// describer folds one release after another into the same types.
type describer struct {
	*release
	merged map[string]*merged
	enums  map[string]bool
	err    error
}

func formatTypes(kinds []*kind, releases []*release) (string, error) {
	d := &describer{merged: map[string]*merged{}, enums: map[string]bool{}}
	// Older releases have the constants of an enum but not yet its marker.
	for _, r := range releases {
		for goName, decl := range r.types {
			d.enums[goName] = decl.markers.has("enum") || decl.markers.has("k8s:enum")
		}
	}
	for _, d.release = range releases {
		for _, k := range kinds {
			if k.introduced <= d.minor && (k.removed == 0 || d.minor < k.removed) && d.types[k.goName] != nil {
				d.named(k.goName)
			}
		}
	}
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.merged)) {
		d.merged[name].format(&b, name)
	}
	return b.String(), d.err
}

func (m *merged) format(b *strings.Builder, name string) {
	if m.enum {
		name += " enum"
	}
	fmt.Fprintln(b, name)
	for _, key := range slices.Sorted(maps.Keys(m.members)) {
		member := m.members[key]
		line := strings.TrimSpace(cmp.Or(key, `""`) + " " + member.definition)
		if member.first > m.first {
			line += fmt.Sprintf(" since=%d", member.first)
		}
		if member.last < m.last {
			line += fmt.Sprintf(" until=%d", member.last)
		}
		fmt.Fprintf(b, "\t%s\n", line)
	}
}

func (m *merged) add(name, definition string) {
	if m.members[name] == nil {
		m.members[name] = &member{first: m.last}
	}
	m.members[name].definition, m.members[name].last = definition, m.last
}

// named describes a declared type, once a release, and returns how fields refer to it.
func (d *describer) named(goName string) string {
	if scalar, ok := scalars[path.Base(goName)]; ok {
		return scalar
	}
	decl := d.types[goName]
	if decl == nil {
		d.err = fmt.Errorf("1.%d: no declaration of %s; add it to scalars", d.minor, goName)
		return "any"
	}
	_, isStruct := decl.expr.(*ast.StructType)
	if !isStruct && !d.enums[goName] {
		return d.typeOf(decl, decl.expr)
	}
	name := d.displayName(decl)
	m := d.merged[name]
	if m == nil {
		m = &merged{enum: !isStruct, first: d.minor, members: map[string]*member{}}
		d.merged[name] = m
	}
	if m.last != d.minor {
		m.last = d.minor
		for _, value := range d.constants[goName] {
			m.add(cmp.Or(d.values[value], value), "")
		}
		if isStruct {
			d.addFields(m, decl)
		}
	}
	return name
}

func (d *describer) typeOf(in *declaration, expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return d.typeOf(in, expr.X)
	case *ast.MapType:
		return "{}" + d.typeOf(in, expr.Value)
	case *ast.ArrayType:
		return strings.Replace("[]"+d.typeOf(in, expr.Elt), "[]byte", "bytes", 1)
	case *ast.Ident:
		if slices.Contains([]string{"string", "bool", "byte", "int32", "int64", "float64"}, expr.Name) {
			return expr.Name
		}
	}
	return d.named(goNameOf(in, expr))
}

func goNameOf(in *declaration, expr ast.Expr) string {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		return in.imports[selector.X.(*ast.Ident).Name] + "." + selector.Sel.Name
	}
	return fmt.Sprintf("%s.%s", in.pkg, expr)
}

func (d *describer) addFields(m *merged, decl *declaration) {
	structure, ok := decl.expr.(*ast.StructType)
	if !ok {
		d.addFields(m, d.types[goNameOf(decl, decl.expr)])
		return
	}
	for _, field := range structure.Fields.List {
		var tag reflect.StructTag
		if field.Tag != nil {
			tag = reflect.StructTag(literal(field.Tag))
		}
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		switch {
		case name == "" && len(field.Names) == 0:
			d.addFields(m, d.types[goNameOf(decl, field.Type)])
		case name == "status" && isResource(decl):
			m.add(name, "any") // apply never sends it
		case name != "" && name != "-":
			m.add(name, d.typeOf(decl, field.Type)+fieldOptions(field, tag))
		}
	}
}

func fieldOptions(field *ast.Field, tag reflect.StructTag) string {
	marks := readMarkers(field.Doc)
	var options string
	if !marks.has("optional") && (marks.has("required") || !strings.Contains(tag.Get("json"), ",omit")) {
		options += " required"
	}
	if _, ok := field.Type.(*ast.StarExpr); ok {
		options += " pointer"
	}
	switch listType := marks.value("listType"); {
	case listType == "set":
		options += " set"
	case listType == "map":
		options += " keys=" + marks.value("listMapKey")
	case listType == "" && tag.Get("patchMergeKey") != "":
		options += " keys=" + tag.Get("patchMergeKey")
	}
	if value := marks.value("default"); strings.HasPrefix(value, `"`) && !strings.Contains(value, " ") && value != `""` {
		options += " default=" + strings.Trim(value, `"`)
	}
	return options
}
