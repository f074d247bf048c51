package repository

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kx-engine/kx/engine/internal/input/git"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

// kustomization is what a kustomization's file refers to.
type kustomization struct {
	path        string
	isComponent bool
	// files are those that it names, and itself.
	files []string
	// patches are those of files that change objects, itself included.
	patches []string
	// parts are the kustomizations that it names, and bases those among them that give it resources.
	parts, bases []*kustomization
	// obstacle says why it cannot be built here, leaving its parts aside.
	obstacle string
	// restricted says why kustomize's own command cannot build it, though Flux and Argo CD may.
	restricted string
}

// pathKeys are the keys under which a kustomization names files and directories.
var pathKeys = []string{
	"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
	"patches", "patchesStrategicMerge", "path", "files", "envs", "env", "valuesFile", "additionalValuesFiles",
}

// NeedsNetwork starts the obstacle of a unit that the network would remove.
const NeedsNetwork = "it needs the network"

var remoteAddress = regexp.MustCompile(`://|^git@|^git::|^[\w-]+(\.[\w-]+)+/[^/]+/`)

// kustomizationAt reads the kustomization of a directory, and those that it names. It is nil if there is none.
func (t *tree) kustomizationAt(ctx context.Context, dir string) *kustomization {
	if k, known := t.kustomizations[dir]; known {
		return k
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(dir, name)
		data, err := source.ReadFile(path)
		if err != nil || t.excludes(path) {
			continue
		}
		document := firstDocument(data)
		k := &kustomization{path: path, isComponent: document.Get("kind").Is("Component"), files: []string{path}, patches: []string{path}}
		t.kustomizations[dir] = k
		if !t.EnableHelm && (document.Get("helmCharts").Filled() || document.Get("helmChartInflationGenerator").Filled()) {
			k.obstacle = "it has helmCharts, for which kustomize runs helm; Input.EnableHelm allows that"
		}
		eachString("", document, func(key, text string) {
			if slices.Contains(pathKeys, key) {
				t.follow(ctx, k, key, text)
			}
		})
		return k
	}
	return nil
}

// follow notes one entry of a kustomization.
func (t *tree) follow(ctx context.Context, k *kustomization, key, entry string) {
	if _, path, named := strings.Cut(entry, "="); named && key == "files" {
		entry = path
	}
	dir := filepath.Dir(k.path)
	path := filepath.Join(dir, entry)
	switch info, err := os.Stat(path); {
	case err != nil && remoteAddress.MatchString(entry):
		if !t.Network {
			k.obstacle = cmp.Or(k.obstacle, NeedsNetwork+" for "+project.WithoutCredentials(entry))
		}
	case t.excludes(path): // the build refuses it
	case err != nil && t.inGit && within(path, t.path) && git.Ignores(ctx, t.path, path):
		k.obstacle = cmp.Or(k.obstacle, "it needs "+t.shown(path)+", which git ignores")
	case err != nil: // the build reports it
	case !info.IsDir():
		k.files = append(k.files, path)
		if strings.HasPrefix(key, "patches") || key == "path" || key == "transformers" {
			k.patches = append(k.patches, path)
		}
		if !within(path, dir) {
			k.restricted = cmp.Or(k.restricted, "it reads "+t.shown(path)+" from outside its directory, which kustomize allows only with --load-restrictor")
		}
	default:
		if part := t.kustomizationAt(ctx, path); part != nil {
			if k.parts = append(k.parts, part); key == "resources" || key == "bases" {
				k.bases = append(k.bases, part)
			}
		}
	}
}

// withParts returns a kustomization and all that it names, directly or not.
func (k *kustomization) withParts() []*kustomization {
	all := []*kustomization{k}
	for i := 0; i < len(all); i++ {
		for _, part := range all[i].parts {
			if !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	return all
}

func (k *kustomization) allFiles() (files []string) {
	for _, part := range k.withParts() {
		files = append(files, part.files...)
	}
	return files
}

func (k *kustomization) unit() Unit {
	unit := k.unitOfController()
	if k.isComponent {
		unit.Obstacle = "it is a component that no kustomization uses"
	}
	for _, part := range k.withParts() {
		unit.Obstacle = cmp.Or(unit.Obstacle, part.restricted)
	}
	return unit
}

// unitOfController is the unit as Flux or Argo CD builds it.
func (k *kustomization) unitOfController() Unit {
	unit := Unit{Kind: Kustomization, Path: k.path, Files: k.allFiles()}
	for _, part := range k.withParts() {
		unit.Patches, unit.Obstacle = append(unit.Patches, part.patches...), cmp.Or(unit.Obstacle, part.obstacle)
	}
	return unit
}

// kustomizationUnits returns the kustomizations that no other one names, and adds the files of all to used. A base may
// lack what its overlays add, so it is a unit only if none of them can be built.
func (t *tree) kustomizationUnits(ctx context.Context, used, inCharts pathSet) (units []Unit) {
	var all []*kustomization
	named := map[*kustomization]bool{}
	for _, f := range t.ofKind(Kustomization) {
		if k := t.kustomizationAt(ctx, filepath.Dir(f.path)); k != nil && !used[f.path] && !inCharts.covers(f.path) {
			all = append(all, k)
			for _, part := range k.parts {
				named[part] = true
			}
		}
	}
	reached, built := map[*kustomization]bool{}, map[*kustomization]bool{}
	var blocked []*kustomization
	add := func(k *kustomization) {
		unit := k.unit()
		if units = append(units, unit); unit.Obstacle != "" {
			blocked = append(blocked, k)
		}
		for _, part := range k.withParts() {
			reached[part], built[part] = true, built[part] || unit.Obstacle == ""
		}
	}
	for _, k := range all {
		if !named[k] {
			add(k)
		}
	}
	for _, k := range all {
		if !reached[k] { // it is part of a cycle
			add(k)
		}
	}
	for i := 0; i < len(blocked); i++ {
		for _, base := range blocked[i].bases {
			if !built[base] && !used[base.path] && !slices.Contains(blocked, base) {
				add(base)
			}
		}
	}
	for _, unit := range units {
		used.add(unit.Files...)
	}
	return units
}
