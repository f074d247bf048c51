package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// release holds the declarations of one version of Kubernetes. Keys are "import/path.Name".
type release struct {
	minor       int
	types       map[string]*declaration
	constants   map[string][]string // by type: literals, or keys of values
	values      map[string]string   // of string constants
	lifecycle   map[string]int      // by type and method, such as "k8s.io/api/batch/v1beta1.CronJob.APILifecycleRemoved"
	apiVersions map[string]string   // by import path
}

type declaration struct {
	pkg, name string
	expr      ast.Expr
	markers   markers
	imports   map[string]string
}

// markers are the "+name=value" lines of a comment.
type markers map[string][]string

func (m markers) has(name string) bool { return len(m[name]) > 0 }

func (m markers) value(name string) string { return strings.Join(m[name], ",") }

func readMarkers(comments ...*ast.CommentGroup) markers {
	m := markers{}
	for _, group := range comments {
		for line := range strings.Lines(group.Text()) {
			if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
				name, value, _ := strings.Cut(marker, "=")
				m[name] = append(m[name], value)
			}
		}
	}
	return m
}

func newRelease(minor int) *release {
	return &release{minor, map[string]*declaration{}, map[string][]string{}, map[string]string{}, map[string]int{}, map[string]string{}}
}

func readRelease(minor int, dir string, shared *release) (*release, error) {
	r := newRelease(minor)
	maps.Copy(r.types, shared.types)
	maps.Copy(r.constants, shared.constants)
	maps.Copy(r.lifecycle, shared.lifecycle)
	maps.Copy(r.apiVersions, shared.apiVersions)
	registers, err := filepath.Glob(filepath.Join(dir, "*", "v*", "register.go"))
	if err != nil {
		return nil, err
	}
	for _, register := range registers {
		pkgDir := filepath.Dir(register)
		pkg := path.Join("k8s.io/api", filepath.Base(filepath.Dir(pkgDir)), filepath.Base(pkgDir))
		if err := r.readPackage(pkg, pkgDir); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *release) readPackage(pkg, dir string) error {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, ".pb.go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		r.readFile(pkg, file)
	}
	return nil
}

func (r *release) readFile(pkg string, file *ast.File) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported := literal(spec.Path)
		if spec.Name != nil {
			imports[spec.Name.Name] = imported
		} else {
			imports[path.Base(imported)] = imported
		}
	}
	previousEnd := file.Name.End()
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.readLifecycle(pkg, decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					r.readConstant(&declaration{pkg: pkg, imports: imports}, spec)
				case *ast.TypeSpec:
					// Markers often stand in a comment of their own, above the type's.
					above := slices.DeleteFunc(slices.Clone(file.Comments), func(c *ast.CommentGroup) bool {
						return c.Pos() < previousEnd || c.Pos() > decl.Pos()
					})
					r.types[pkg+"."+spec.Name.Name] = &declaration{pkg, spec.Name.Name, spec.Type, readMarkers(above...), imports}
				}
			}
		}
		previousEnd = decl.End()
	}
}

func (r *release) readConstant(in *declaration, spec *ast.ValueSpec) {
	if len(spec.Values) != 1 {
		return
	}
	name, typ, expr := spec.Names[0].Name, spec.Type, spec.Values[0]
	if conversion, ok := expr.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
		typ, expr = conversion.Fun, conversion.Args[0]
	}
	var value string
	switch expr := expr.(type) {
	case *ast.BasicLit:
		value = literal(expr)
		r.values[in.pkg+"."+name] = value
	case *ast.Ident, *ast.SelectorExpr:
		value = goNameOf(in, expr)
	default:
		return
	}
	if name == "GroupName" {
		r.apiVersions[in.pkg] = path.Join(value, path.Base(in.pkg))
	} else if typ, ok := typ.(*ast.Ident); ok {
		r.constants[goNameOf(in, typ)] = append(r.constants[goNameOf(in, typ)], value)
	}
}

// readLifecycle reads a generated method whose body is like `return 1, 25`.
func (r *release) readLifecycle(pkg string, fn *ast.FuncDecl) {
	if fn.Recv == nil || !strings.HasPrefix(fn.Name.Name, "APILifecycle") {
		return
	}
	receiver := fn.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name
	if results := fn.Body.List[0].(*ast.ReturnStmt).Results; len(results) == 2 {
		r.lifecycle[pkg+"."+receiver+"."+fn.Name.Name], _ = strconv.Atoi(results[1].(*ast.BasicLit).Value)
	}
}

func literal(expr ast.Expr) string {
	text, _ := strconv.Unquote(expr.(*ast.BasicLit).Value)
	return text
}

// displayName is what a type is called in the generated files, such as "apps/v1.Deployment".
func (r *release) displayName(d *declaration) string { return r.apiVersions[d.pkg] + "." + d.name }
