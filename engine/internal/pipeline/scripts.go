package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/wasm"
)

var errScriptProtocol = errors.New("a script takes no protocol: it defines transform or transform_all")

// runScript offers the script one object at a time. Only its interpreter can tell whether it wants them all at once.
func (g *guest) runScript(ctx context.Context, loaded loadedModule, b *batch) (err error) {
	if g.protocol != "" {
		return errScriptProtocol
	}
	interpreter := *g
	if interpreter.config, err = loaded.program.Config(g.config); err != nil {
		return err
	}
	interpreter.script, b.step.translate = true, loaded.program.Translator()
	if len(b.inputs) > 0 {
		err = interpreter.runEach(ctx, loaded.module, b)
	}
	if len(b.inputs) == 0 || exitCode(err) == script.WantsAll {
		err = interpreter.runKRM(ctx, loaded.module, b)
	}
	b.stderr = []byte(b.step.translate(string(b.stderr)))
	if exitCode(err) == script.FailedToLoad && len(b.stderr) > 0 {
		err, b.stderr = errors.New(strings.TrimSpace(string(b.stderr))), nil
	}
	return err
}

// exitCode is the status with which a guest exited, or 0.
func exitCode(err error) int {
	if failure, ok := errors.AsType[*wasm.Error](err); ok {
		return failure.ExitCode
	}
	return 0
}

// omitted reports whether a script turned an object into an empty List, which is how Pulumi's transformations drop one.
func omitted(outputs []*manifest.Object) bool {
	return len(outputs) == 1 && outputs[0].Ref().Kind == "List" && outputs[0].Ref().APIVersion == "v1" && !outputs[0].Body().Field("items").Filled()
}

// readData returns a step's data files as one mapping from their names, or nil if it has none.
func (s *step) readData() (object.JSON, error) {
	if len(s.Files) == 0 {
		return nil, nil
	}
	folder, err := script.OpenFolder(s.Dir)
	if err != nil {
		return nil, err
	}
	var members []object.Member
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Files))) {
		value, err := s.readDataFile(folder, name)
		if err != nil {
			return nil, fmt.Errorf("in its files, %w", err)
		}
		members = append(members, object.Member{Key: object.Quote(name), Value: value})
	}
	return object.NewObject(members), nil
}

// readDataFile parses YAML and JSON as it would a manifest. Several documents make a list. Any other file is text.
func (s *step) readDataFile(folder *script.Folder, name string) (object.JSON, error) {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
		text, err := folder.ReadText(name)
		return object.Quote(text), err
	}
	content, err := folder.Read(name)
	if err != nil {
		return nil, err
	}
	documents, findings := manifest.File{Name: s.Resolve(name)}.Documents(content)
	if err := findings.Err(); err != nil {
		return nil, err
	}
	values := make([]object.JSON, len(documents))
	for i, document := range documents {
		values[i] = document.Value
	}
	switch len(values) {
	case 0:
		return object.JSON("null"), nil
	case 1:
		return values[0], nil
	}
	return object.NewArray(values), nil
}
