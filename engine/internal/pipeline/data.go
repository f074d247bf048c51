package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/script"
)

// stepFiles reads the files that a step names, as a source's are read: decrypted, and with the empty ones noted.
type stepFiles struct {
	ctx     context.Context // a built-in's Config has no place for it
	step    *step
	options source.Options
}

func (r *run) filesOf(ctx context.Context, s *step) stepFiles {
	onEmpty := func(f source.EmptyFile) {
		for i, origin := range r.bundle.Sources {
			if s.changes(origin.Name) {
				r.onEmpty(i)(f)
			}
		}
	}
	return stepFiles{ctx, s, source.Options{SOPS: r.SOPS, OnEmpty: onEmpty}}
}

// changes reports whether the step may change or drop the objects of a source.
func (s *step) changes(source string) bool {
	switch {
	case s.check:
		return false
	case len(s.Within) > 0:
		return slices.Contains(s.Within, source)
	}
	return s.source == "" || s.source == source
}

// read returns a file that a built-in's settings name.
func (f stepFiles) read(name string) ([]byte, error) {
	path := f.step.Resolve(name)
	if err := f.step.Boundary.Check(path); err != nil {
		return nil, err
	}
	content, err := source.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return f.options.OpenValues(f.ctx, path, content)
}

// data returns the step's data files as one mapping from their names, or nil if it has none.
func (f stepFiles) data() (object.JSON, error) {
	if len(f.step.Files) == 0 {
		return nil, nil
	}
	folder, err := script.OpenFolder(f.step.Dir, f.step.Resolve(f.step.Use))
	if err != nil {
		return nil, err
	}
	var members []object.Member
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.step.Files))) {
		value, err := f.dataFile(folder, name)
		if err != nil {
			return nil, fmt.Errorf("in its files, %w", err)
		}
		members = append(members, object.Member{Key: object.Quote(name), Value: value})
	}
	return object.NewObject(members), nil
}

// dataFile parses YAML and JSON as it would a manifest. Several documents make a list. Any other file is text.
func (f stepFiles) dataFile(folder *script.Folder, name string) (object.JSON, error) {
	path := f.step.Resolve(name)
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
		text, err := folder.ReadText(name)
		if err != nil {
			return nil, err
		}
		clear, err := f.options.SOPS.Open(f.ctx, path, []byte(text))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		f.options.NoteIfEmpty(path, clear)
		return object.Quote(string(clear)), nil
	}
	content, err := folder.Read(name)
	if err == nil {
		content, err = f.options.OpenValues(f.ctx, path, content)
	}
	if err != nil {
		return nil, err
	}
	values, err := parseYAML(path, content)
	switch {
	case err != nil:
		return nil, err
	case len(values) == 0:
		return object.JSON("null"), nil
	case len(values) == 1:
		return values[0], nil
	}
	return object.NewArray(values), nil
}

func parseYAML(name string, text []byte) (values []object.JSON, _ error) {
	documents, findings := manifest.File{Name: name}.Documents(text)
	for _, document := range documents {
		values = append(values, document.Value)
	}
	return values, findings.Err()
}
