package script

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
)

var loaders = map[string]api.Loader{
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS,
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".json": api.LoaderJSON,
}

// bundleJavaScript has esbuild strip types and join the imports into one function, which the interpreter calls.
func bundleJavaScript(ctx context.Context, p *Program, project *Folder, source string) error {
	build, failure := api.Context(api.BuildOptions{
		AbsWorkingDir: project.root,
		EntryPoints:   []string{project.path(p.Main)},
		Outfile:       "bundle.js",
		Bundle:        true,
		External:      []string{"kx"},
		Format:        api.FormatCommonJS,
		Banner:        map[string]string{"js": "(function (module, exports, require) {"},
		Footer:        map[string]string{"js": "})"},
		// A package's build for browsers is the one that needs nothing of Node.js.
		Platform: api.PlatformBrowser,
		Target:   api.ES2024,
		// esbuild would otherwise look for a tsconfig.json, above the project too.
		TsconfigRaw:    "{}",
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsInline,
		LogLevel:       api.LogLevelSilent,
		Plugins:        []api.Plugin{confineTo(project, p.Main, source)},
	})
	if failure != nil {
		return bundlingError(failure.Errors)
	}
	defer build.Dispose()
	defer context.AfterFunc(ctx, build.Cancel)()
	result := build.Rebuild()
	if len(result.Errors) > 0 {
		return bundlingError(result.Errors)
	}
	p.Bundled = project.names
	for _, output := range result.OutputFiles {
		if filepath.Ext(output.Path) == ".map" {
			p.SourceMap = output.Contents
		} else {
			p.Files[p.Main] = string(output.Contents)
		}
	}
	return nil
}

// confineTo makes esbuild get the contents of every module from the project's folder.
func confineTo(project *Folder, main, mainSource string) api.Plugin {
	// The last such comment counts, so this one keeps esbuild from opening whatever file an earlier one names.
	const noSourceMap = "\n//# sourceMappingURL=data:application/json,{}"
	load := func(args api.OnLoadArgs) (_ api.OnLoadResult, err error) {
		name, _ := relative(project.root, args.Path)
		loader, known := loaders[strings.ToLower(path.Ext(name))]
		if !known {
			return api.OnLoadResult{}, fmt.Errorf("cannot import %s, which is not JavaScript, TypeScript or JSON: list it in the step's files, and read it with data()", name)
		}
		source := mainSource
		if name != main {
			if source, err = project.ReadText(name); err != nil {
				return api.OnLoadResult{}, err
			}
		}
		if loader != api.LoaderJSON {
			source += noSourceMap
		}
		return api.OnLoadResult{Contents: &source, Loader: loader}, nil
	}
	// The main file has been read already, and may be a link to anywhere.
	resolveMain := func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: args.Path}, nil
	}
	return api.Plugin{Name: "project", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: "^" + regexp.QuoteMeta(project.path(main)) + "$"}, resolveMain)
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, load)
	}}
}

// bundlingError reports the first error, as a compiler's later ones often follow from it.
func bundlingError(messages []api.Message) error {
	first := messages[0]
	text := first.Text
	if name, unresolved := strings.CutPrefix(text, "Could not resolve "); unresolved {
		text = "cannot import " + name + ": " + whyUnresolved(name, first.Notes)
	}
	if at := first.Location; at != nil {
		text = fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column+1, text)
	}
	return errors.New(text)
}

func whyUnresolved(quoted string, notes []api.Note) string {
	for _, note := range notes {
		if strings.Contains(note.Text, "built into node") {
			return "it is part of Node.js, and the sandbox has no Node.js, files or network"
		}
	}
	if strings.HasPrefix(quoted, `".`) || strings.HasPrefix(quoted, `"/`) {
		return "there is no such file"
	}
	return "it is not in the project's node_modules; install it there, if it is pure JavaScript"
}

var placeInBundle = regexp.MustCompile(`kx-bundle:(\d+):(\d+)`)

// Translator returns a function that turns the places in an interpreter's message into places in the script's files.
func (p *Program) Translator() func(message string) string {
	if p.SourceMap == nil {
		return func(message string) string { return message }
	}
	parse := sync.OnceValues(func() (*sourcemap.Consumer, error) { return sourcemap.Parse("", p.SourceMap) })
	translate := func(place string) (translated string) {
		defer func() {
			if recover() != nil { // A published script can bring any source map, and the reader trusts its indexes.
				translated = p.Main
			}
		}()
		parts := placeInBundle.FindStringSubmatch(place)
		line, _ := strconv.Atoi(parts[1])
		column, _ := strconv.Atoi(parts[2])
		if sources, err := parse(); err == nil {
			if file, _, line, column, ok := sources.Source(line, column-1); ok && file != "" {
				return fmt.Sprintf("%s:%d:%d", file, line, column+1)
			}
		}
		return p.Main
	}
	return func(message string) string { return placeInBundle.ReplaceAllStringFunc(message, translate) }
}
