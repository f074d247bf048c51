package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/object"
)

// The keys under which kustomizations and the settings of built-in plugins name other files.
var (
	fileOrBaseKeys = []string{"resources", "bases", "components", "generators", "transformers", "validators"}
	fileKeys       = []string{
		"path", "paths", "crds", "configurations", "patchesstrategicmerge", "env", "envs", "targetfilepath",
		"valuesfile", "values", "additionalvaluesfiles",
	}
	// freeFormKeys hold the user's own keys, which may be spelt like those above.
	freeFormKeys = []string{"metadata", "labels", "annotations", "commonlabels", "commonannotations", "valuesinline"}
)

// fileRole says what a kustomization uses a file for.
type fileRole int

const (
	roleResource fileRole = iota // objects or settings
	rolePatch
	roleSecretValue    // in any format
	roleConfigMapValue // in any format; nothing decrypted belongs in a ConfigMap
)

// kustomizeDisk is the disk as kustomize sees it: with kx's limits, with nothing encrypted, and with nothing remote.
type kustomizeDisk struct {
	filesys.FileSystem
	ctx        context.Context // the interface has no place for it
	remotes    *remotes
	options    Options
	enableHelm bool
	boundary   *project.Boundary
	// roles says what the kustomizations that were read so far use each file for, by its real path.
	roles map[string]fileRole
	// failure is the first of kx's own errors. kustomize drops some, and buries the others.
	failure error
}

func (d *kustomizeDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, remote := d.remotes.files[filepath.Base(path)]; remote {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return d.FileSystem.CleanedAbs(path)
}

func (d *kustomizeDisk) ReadFile(path string) ([]byte, error) {
	file, remote := d.remotes.files[filepath.Base(path)]
	data, err := file.data, error(nil)
	if !remote {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return d.FileSystem.ReadFile(path)
		}
		data, err = d.readWithin(path)
	}
	if err == nil && !file.verbatim {
		data, err = d.prepare(path, data)
	}
	if err != nil {
		d.failure = cmp.Or(d.failure, fmt.Errorf("%s: %w", shortPath(d.remotes.name(path)), withoutPath(err)))
	}
	return data, err
}

// readWithin reads a file within the boundary, or within the remote base that it belongs to.
func (d *kustomizeDisk) readWithin(path string) ([]byte, error) {
	_, base := d.remotes.checkoutOf(path)
	if base != "" && leaves(base, path) {
		return nil, errors.New("it leads outside its repository")
	}
	if err := d.boundary.Check(path); base == "" && err != nil {
		return nil, err
	}
	return readRegularFile(path)
}

func (d *kustomizeDisk) prepare(path string, data []byte) (_ []byte, err error) {
	name, role := shortPath(d.remotes.name(path)), d.roles[path]
	if role != roleConfigMapValue {
		if data, err = d.options.SOPS.Open(d.ctx, name, data); err != nil {
			return nil, err
		}
	}
	switch {
	case role == roleSecretValue || role == roleConfigMapValue:
		d.options.NoteIfNoText(name, data)
	case role == rolePatch && manifest.IsBlank(data) && !d.options.SOPS.HasSkipped(name):
		return nil, errors.New("the patch is empty; restore it, or take it out of the kustomization")
	default:
		if losses := (manifest.File{}).Losses(data); len(losses) > 0 {
			return nil, fmt.Errorf("line %d: %s", losses[0].Position.Line, losses[0].Message)
		}
		d.options.NoteIfEmpty(name, data)
	}
	if err := checkAliases(data); err != nil {
		return nil, err
	}
	return d.localize(filepath.Dir(path), data, isKustomization(path))
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// shortPath names a file from the working directory, if it lies there.
func shortPath(path string) string {
	if relative, err := filepath.Rel(realPath("."), path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// checkAliases refuses YAML whose aliases expand beyond kx's limit, since kustomize has none.
func checkAliases(data []byte) error {
	if !bytes.ContainsRune(data, '&') || !bytes.ContainsRune(data, '*') {
		return nil
	}
	_, findings := manifest.File{}.Documents(data)
	for _, finding := range findings {
		if finding.Rule == manifest.RuleLimit {
			return fmt.Errorf("line %d: %s", finding.Position.Line, finding.Message)
		}
	}
	return nil
}

// localize gives a kustomization, or the settings of a built-in plugin, local paths in place of its addresses.
func (d *kustomizeDisk) localize(dir string, data []byte, kustomization bool) ([]byte, error) {
	if !kustomization && !bytes.Contains(data, []byte("builtin")) {
		return data, nil
	}
	documents, findings := manifest.File{}.Documents(data)
	if len(findings) > 0 && kustomization {
		return nil, fmt.Errorf("line %d: %s", findings[0].Position.Line, findings[0].Message)
	}
	var texts [][]byte
	changed := false
	for _, document := range documents {
		value := document.Value
		if kustomization || value.Field("apiVersion").Is("builtin") {
			var err error
			value, err = d.localizeValue(dir, "", value)
			if err == nil && d.enableHelm {
				value, err = d.localizeCharts(dir, value)
			}
			if err != nil {
				return nil, err
			}
		}
		texts, changed = append(texts, manifest.Emit(value)), changed || !object.Equal(value, document.Value)
	}
	if !changed || len(findings) > 0 {
		return data, nil
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

func (d *kustomizeDisk) localizeValue(dir, key string, value object.JSON) (_ object.JSON, err error) {
	switch {
	case slices.Contains(freeFormKeys, key):
	case value.Type() == object.Mapping:
		members := value.Entries()
		for i, member := range members {
			if members[i].Value, err = d.localizeValue(dir, strings.ToLower(member.Key.Text()), member.Value); err != nil {
				return nil, err
			}
		}
		value = object.NewObject(members)
		d.noteRoles(dir, key, value)
		return value, nil
	case value.Type() == object.Array:
		elements := value.List()
		for i := range elements {
			if elements[i], err = d.localizeValue(dir, key, elements[i]); err != nil {
				return nil, err
			}
		}
		return object.NewArray(elements), nil
	case value.Type() == object.String:
		text, err := d.localizeText(dir, key, value.Text())
		return object.Quote(text), err
	}
	return value, nil
}

// noteRoles learns what the files are for that a mapping names. key is the one above the mapping.
func (d *kustomizeDisk) noteRoles(dir, key string, mapping object.JSON) {
	note := func(name string, role fileRole) {
		if name != "" {
			d.roles[realPath(filepath.Join(dir, name))] = role
		}
	}
	role := roleSecretValue
	if key == "configmapgenerator" || mapping.Field("kind").Is("ConfigMapGenerator") {
		role = roleConfigMapValue
	}
	for _, file := range mapping.Field("files").Elements() {
		note(file.Text()[strings.IndexByte(file.Text(), '=')+1:], role)
	}
	for _, file := range mapping.Field("patchesStrategicMerge").Elements() {
		note(file.Text(), rolePatch)
	}
	if strings.HasPrefix(key, "patches") || strings.HasPrefix(mapping.Field("kind").Text(), "Patch") {
		note(mapping.Field("path").Text(), rolePatch)
	}
}

func (d *kustomizeDisk) localizeText(dir, key, text string) (string, error) {
	if err := checkAliases([]byte(text)); err != nil { // a patch may stand in the kustomization itself
		return "", fmt.Errorf("in the text under %s, %w", key, err)
	}
	switch {
	case slices.Contains(fileOrBaseKeys, key) && strings.Contains(text, "apiVersion"):
		inline, err := d.localize(dir, []byte(text), false)
		return string(inline), err
	case slices.Contains(fileOrBaseKeys, key):
		return d.remotes.fileOrBase(d.ctx, dir, text)
	case slices.Contains(fileKeys, key) && project.IsURL(text):
		return d.remotes.file(d.ctx, text)
	case key == "files":
		name, address, _ := strings.Cut(text, "=")
		if project.IsURL(text) {
			name, address = path.Base(project.WithoutCredentials(text)), text
		}
		if project.IsURL(address) {
			standIn, err := d.remotes.file(d.ctx, address)
			return name + "=" + standIn, err
		}
	}
	return text, nil
}
