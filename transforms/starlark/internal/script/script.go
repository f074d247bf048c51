// Package script parses a transform's Starlark, for both the host and the guest.
package script

import (
	"fmt"
	"strings"

	"go.starlark.net/syntax"
)

// The functions that a script may define.
const (
	Each = "transform"
	All  = "transform_all"
)

// Parse returns a script's syntax tree and the name of the function to call. A script that defines neither function
// but uses the name obj is taken as the body of transform(obj, config).
func Parse(file, source string) (tree *syntax.File, entry string, err error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	if tree, err = options.Parse(file, strings.TrimPrefix(source, "\uFEFF"), 0); err != nil {
		return nil, "", err
	}
	for _, statement := range tree.Stmts {
		if load, ok := statement.(*syntax.LoadStmt); ok {
			return nil, "", fmt.Errorf("%s: a script cannot load files; json, yaml, regexp and base64 are there without it", load.Load)
		}
		name := definedName(statement)
		if name != Each && name != All {
			continue
		}
		if entry != "" && entry != name {
			return nil, "", fmt.Errorf("%s: define %s or %s, not both", syntax.Start(statement), Each, All)
		}
		entry = name
	}
	if entry != "" {
		return tree, entry, nil
	}
	if !usesObj(tree) {
		return nil, "", fmt.Errorf("%s: define %s(obj, config) or %s(objs, config)", file, Each, All)
	}
	start := syntax.Start(tree.Stmts[0])
	name := func(text string) *syntax.Ident { return &syntax.Ident{NamePos: start, Name: text} }
	tree.Stmts = []syntax.Stmt{
		&syntax.DefStmt{Def: start, Name: name(Each), Params: []syntax.Expr{name("obj"), name("config")}, Body: tree.Stmts},
	}
	return tree, Each, nil
}

func definedName(statement syntax.Stmt) string {
	switch statement := statement.(type) {
	case *syntax.DefStmt:
		return statement.Name.Name
	case *syntax.AssignStmt:
		if name, ok := statement.LHS.(*syntax.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// usesObj looks outside functions only, so that a function of another name is an error and not a step that does nothing.
func usesObj(tree *syntax.File) (found bool) {
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr:
			return false
		case *syntax.Ident:
			found = found || node.Name == "obj"
		}
		return true
	})
	return found
}
