// Package script parses a transform's Starlark, for both the host and the guest.
package script

import (
	"fmt"
	"path"
	"strings"

	"go.starlark.net/syntax"
)

// The functions that a script may define.
const (
	Each = "transform"
	All  = "transform_all"
)

// ParseFile returns the syntax tree of a script, or of a file that it loads.
func ParseFile(file, source string) (*syntax.File, error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true, LoadBindsGlobally: true}
	return options.Parse(file, strings.TrimPrefix(source, "\uFEFF"), 0)
}

// Loaded returns the name of the file that a load statement in the file "from" means. Both are relative to the project's
// folder.
func Loaded(from, label string) string {
	if name, fromRoot := strings.CutPrefix(label, "//"); fromRoot {
		return path.Clean(name)
	}
	if path.IsAbs(label) {
		return label
	}
	return path.Join(path.Dir(from), label)
}

// Parse returns a script's syntax tree and the name of the function to call, which is the one picked, if any. A script
// that defines no transform but uses the name obj is taken as the body of transform(obj, config).
func Parse(file, source, picked string) (tree *syntax.File, entry string, err error) {
	if tree, err = ParseFile(file, source); err != nil {
		return nil, "", err
	}
	for _, statement := range tree.Stmts {
		for _, name := range definedNames(statement) {
			if name == picked {
				return tree, picked, nil
			}
			if picked != "" || name != Each && name != All {
				continue
			}
			if entry != "" && entry != name {
				return nil, "", fmt.Errorf("%s: define %s or %s, not both", syntax.Start(statement), Each, All)
			}
			entry = name
		}
	}
	if picked != "" {
		return nil, "", fmt.Errorf("%s: define a function named %s", file, picked)
	}
	if entry != "" {
		return tree, entry, nil
	}
	if !usesObj(tree) {
		return nil, "", fmt.Errorf("%s: define %s(obj, config) or %s(objs, config)", file, Each, All)
	}
	start := syntax.Start(tree.Stmts[0])
	name := func(text string) *syntax.Ident { return &syntax.Ident{NamePos: start, Name: text} }
	function := &syntax.DefStmt{Def: start, Name: name(Each), Params: []syntax.Expr{name("obj"), name("config")}}
	var loads []syntax.Stmt // They may not stand inside a function.
	for _, statement := range tree.Stmts {
		if _, isLoad := statement.(*syntax.LoadStmt); isLoad {
			loads = append(loads, statement)
		} else {
			function.Body = append(function.Body, statement)
		}
	}
	tree.Stmts = append(loads, function)
	return tree, Each, nil
}

func definedNames(statement syntax.Stmt) (names []string) {
	switch statement := statement.(type) {
	case *syntax.DefStmt:
		return []string{statement.Name.Name}
	case *syntax.AssignStmt:
		if name, ok := statement.LHS.(*syntax.Ident); ok {
			return []string{name.Name}
		}
	case *syntax.LoadStmt:
		for _, name := range statement.To {
			names = append(names, name.Name)
		}
	}
	return names
}

// usesObj looks outside functions only, so that a function of another name is an error and not a step that does nothing.
func usesObj(tree *syntax.File) (found bool) {
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr, *syntax.LoadStmt:
			return false
		case *syntax.Ident:
			found = found || node.Name == "obj"
		}
		return true
	})
	return found
}
