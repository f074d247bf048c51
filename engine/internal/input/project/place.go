package project

import (
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Place is where a value is written, with the variables that go into it.
type Place struct {
	Position  manifest.Position
	Variables []VariablePlace
	// isVariable says that the value is one variable and nothing else.
	isVariable bool
}

// VariablePlace is where a variable gets its value.
type VariablePlace struct {
	Name string
	// Position is that of the variable's declaration if SetBy names a flag or an environment variable.
	Position manifest.Position
	SetBy    string
}

// Editable returns the line to edit for another value. For a value that is just a variable, that is the variable's.
func (p Place) Editable() manifest.Position {
	if p.isVariable && p.Variables[0].SetBy == "" {
		return p.Variables[0].Position
	}
	return p.Position
}

// PlaceOfSource returns where a key of one of the project's sources stands. It is zero for a source that is in no file.
func (p *Project) PlaceOfSource(name, key string) Place {
	if i := slices.IndexFunc(p.declared, func(s declaredSource) bool { return s.picked && s.name == name }); i >= 0 {
		return p.declared[i].at.placeOf(key, nil)
	}
	return Place{}
}

// PlaceOfValue returns where one of the chart's own values stands. It is zero for a chart that is in no file.
func (c *Chart) PlaceOfValue(path fieldpath.Path) Place {
	if c.LocateValue != nil {
		return Place{Position: c.LocateValue(path)}
	}
	return c.PlaceOf("values", path...)
}

// PlaceOf returns where a key of the chart's settings stands, or something below that key.
func (c *Chart) PlaceOf(key string, path ...any) Place { return c.node.placeOf(key, path) }

// PlaceOfSetting returns where a value under the step's "with" stands. It is zero for a step that is in no file.
func (s Step) PlaceOfSetting(path fieldpath.Path) Place { return s.PlaceOf("with", path...) }

// PlaceOf returns where a key of the step stands, or something below that key.
func (s Step) PlaceOf(key string, path ...any) Place { return s.node.placeOf(key, path) }

func (n *node) placeOf(key string, path fieldpath.Path) Place {
	if n == nil {
		return Place{}
	}
	return n.child(key).place(path)
}

// Reference matches a use of a variable, and captures its name. It also matches "$${", which is none, and then captures
// nothing.
var Reference = regexp.MustCompile(`\$\$\{|\$\{([^}]*)\}`)

// place follows a path as far as it is written out. The rest of it then lies inside a variable.
func (n node) place(path fieldpath.Path) Place {
	for len(path) > 0 && n.value.Type() >= object.Array && n.child(path[0]).value != nil {
		n, path = n.child(path[0]), path[1:]
	}
	place := Place{Position: n.position()}
	if n.verbatim {
		return place
	}
	for _, match := range Reference.FindAllStringSubmatch(n.value.Text(), -1) {
		name := match[1]
		given := n.vars[name].givenBy
		// A default may use only the variables above it, so this ends.
		switch {
		case given == nil || slices.ContainsFunc(place.Variables, func(v VariablePlace) bool { return v.Name == name }):
			continue
		case given.by != "":
			place.Variables = append(place.Variables, VariablePlace{name, given.at.position(name), given.by})
		default:
			inner := given.at.place(path)
			place.Variables = append(append(place.Variables, VariablePlace{Name: name, Position: inner.Position}), inner.Variables...)
		}
		place.isVariable = match[0] == n.value.Text()
	}
	return place
}
