// Package schema describes the fields of Kubernetes' own kinds, in each release from Oldest to Newest.
package schema

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run ./gen -oldest 22 -types types.txt -kinds ../../../../internal/object/kinds/kinds.txt

// The minor versions of Kubernetes 1 that there is data for.
const (
	Oldest = 22
	Newest = 37
)

// Shape is the JSON form of a value.
type Shape string

// The shapes. Those from String on are spelt as types.txt spells them.
const (
	Struct      Shape = "struct"
	List        Shape = "list"
	Map         Shape = "map"
	Enum        Shape = "enum"
	String      Shape = "string"
	Bool        Shape = "bool"
	Int32       Shape = "int32"
	Int64       Shape = "int64"
	Float       Shape = "float64"
	Bytes       Shape = "bytes"
	Quantity    Shape = "quantity"
	IntOrString Shape = "intstr"
	Time        Shape = "time"
	Any         Shape = "any"
)

// Type describes a value. Types are shared and must not be changed.
type Type struct {
	Shape Shape
	// Name is that of a Struct or an Enum, such as "apps/v1.DeploymentSpec".
	Name string
	// Elem is the type of a List's items or of a Map's values.
	Elem *Type
	// Members holds a Struct's fields or an Enum's values, sorted by name.
	Members []*Member
	byName  map[string]*Member
}

// Member is a field of a struct, or a value of an enum.
type Member struct {
	Name string
	Type *Type
	// Since and Until are the first and the last minor version that have it; 0 where there is no bound.
	Since, Until int
	// Required is what the Go declaration says. The server does not always insist.
	Required bool
	// Pointer says that the server tells an empty value from a missing one.
	Pointer bool
	// Keys are the fields that identify an item of this list; Set says that the items identify themselves.
	Keys    []string
	Set     bool
	Default string
}

// Member returns the named field or enum value, or nil.
func (t *Type) Member(name string) *Member { return t.byName[name] }

// Names lists the members that Kubernetes 1.minor has.
func (t *Type) Names(minor int) []string {
	var names []string
	for _, m := range t.Members {
		if m.In(minor) {
			names = append(names, m.Name)
		}
	}
	return names
}

// In reports whether Kubernetes 1.minor has the member.
func (m *Member) In(minor int) bool { return m.Since <= minor && (m.Until == 0 || minor <= m.Until) }

// typesText has a line for each type, followed by an indented line for each of its members.
//
//go:embed types.txt
var typesText string

// Catalog parses types as they are asked for. Its zero value is ready, and safe for concurrent use.
type Catalog struct {
	mu     sync.Mutex
	parsed map[string]*Type
}

// Lookup returns the type with a name such as "apps/v1.Deployment", or nil.
func (c *Catalog) Lookup(name string) *Type {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parsed == nil {
		c.parsed = map[string]*Type{}
	}
	return c.named(name)
}

func (c *Catalog) named(name string) *Type {
	if t, ok := c.parsed[name]; ok {
		return t
	}
	t := &Type{Shape: Struct, Name: name, byName: map[string]*Member{}}
	_, block, found := strings.Cut(typesText, "\n"+name+"\n")
	if !found {
		t.Shape = Enum
		if _, block, found = strings.Cut(typesText, "\n"+name+" enum\n"); !found {
			t = nil
		}
	}
	c.parsed[name] = t // before its members, which may refer back to it
	for line := range strings.Lines(block) {
		if line[0] != '\t' {
			break
		}
		m := c.member(t.Shape, strings.Fields(line))
		t.Members = append(t.Members, m)
		t.byName[m.Name] = m
	}
	return t
}

func (c *Catalog) member(of Shape, words []string) *Member {
	m := &Member{Name: strings.Trim(words[0], `"`)}
	options := words[1:]
	if of == Struct {
		m.Type, options = c.reference(words[1]), words[2:]
	}
	// An enum's value may have spaces, as in "client auth".
	for of == Enum && len(options) > 0 && !strings.Contains(options[0], "=") {
		m.Name, options = m.Name+" "+options[0], options[1:]
	}
	for _, option := range options {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "required":
			m.Required = true
		case "pointer":
			m.Pointer = true
		case "set":
			m.Set = true
		case "keys":
			m.Keys = strings.Split(value, ",")
		case "default":
			m.Default = value
		case "since":
			m.Since, _ = strconv.Atoi(value)
		case "until":
			m.Until, _ = strconv.Atoi(value)
		}
	}
	return m
}

func (c *Catalog) reference(text string) *Type {
	if elem, ok := strings.CutPrefix(text, "[]"); ok {
		return &Type{Shape: List, Elem: c.reference(elem)}
	}
	if elem, ok := strings.CutPrefix(text, "{}"); ok {
		return &Type{Shape: Map, Elem: c.reference(elem)}
	}
	if strings.Contains(text, ".") {
		return c.named(text)
	}
	return &Type{Shape: Shape(text)}
}
