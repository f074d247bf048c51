package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// eachLibraryFile parses the code whose messages reach a user of the library.
func eachLibraryFile(t *testing.T, visit func(*token.FileSet, *ast.File)) {
	notLibrary := regexp.MustCompile(`_test\.go$|/(testdata|testing|clustertest|conformance|gen|generate|scaffold)/`)
	files := token.NewFileSet()
	for _, top := range []string{"engine", "internal", "transforms", "wasm"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(testenv.Root(t), top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || notLibrary.MatchString(filepath.ToSlash(strings.TrimPrefix(path, testenv.Root(t)))) {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				visit(files, file)
			}
			return err
		}))
	}
}

func TestLibraryMessagesNameOptionsAndNotFlags(t *testing.T) {
	var (
		flag   = regexp.MustCompile(`(?:^|[ (])(--[a-z][a-z-]+|-[a-z]\b)`)
		option = regexp.MustCompile(`\b(?:[A-Z]\w+Options|Input|Limits|HelmImport)\.[A-Z]\w+`)
		// A whole command line may be quoted, of kx or of another program.
		command = regexp.MustCompile(`\b(kx (lock|vendor|delete|plan|apply|render|rollback|status|history|why|update)|kubectl|helm|git|cosign|sops|cargo)( [^ ;,]+)*`)
	)
	flags, named := allFlags(), 0
	eachLibraryFile(t, func(files *token.FileSet, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			literal, ok := node.(*ast.BasicLit)
			if !ok || literal.Kind != token.STRING {
				return true
			}
			text, _ := strconv.Unquote(literal.Value)
			for _, name := range option.FindAllString(text, -1) {
				named++
				if flagname.Flags[name] == "" {
					t.Errorf("%s: add %s to the table in internal/flagname", files.Position(node.Pos()), name)
				}
			}
			for _, match := range flag.FindAllStringSubmatch(command.ReplaceAllString(text, ""), -1) {
				if flags[match[1]] && strings.Contains(text, " ") { // one word alone is an argument for another program
					t.Errorf("%s: name the Go option in place of %s", files.Position(node.Pos()), match[1])
				}
			}
			return true
		})
	})
	assert.Greater(t, named, 20)
}

func TestEachOptionInTheTableExistsAndSoDoesItsFlag(t *testing.T) {
	fields := map[string]bool{}
	eachLibraryFile(t, func(_ *token.FileSet, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if spec, ok := node.(*ast.TypeSpec); ok && (file.Name.Name == "engine" || file.Name.Name == "wasm") {
				if structure, ok := spec.Type.(*ast.StructType); ok {
					for _, field := range structure.Fields.List {
						for _, name := range field.Names {
							fields[spec.Name.Name+"."+name.Name] = true
						}
					}
				}
			}
			return true
		})
	})
	flags := allFlags()
	for option, spelling := range flagname.Flags {
		flag, _, _ := strings.Cut(spelling, "=")
		assert.True(t, fields[option], "there is no option %s", option)
		assert.True(t, flags[flag] || strings.HasPrefix(flag, "KX_"), "there is no flag %s", flag)
	}
}
