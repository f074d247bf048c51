package linter

import (
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint"
	"github.com/kx-engine/kx/engine/internal/lint/schema/crds"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/parallel"
)

type groupKind struct{ group, kind string }

// fallbacks are the schemas for the kinds that no CRD of the input defines.
type fallbacks struct {
	crds []*manifest.Object
	// catalogued has the kinds whose schema is a catalogue's, and builtin those whose schema is built in.
	catalogued, builtin map[groupKind]bool
}

// fallbacksFor prefers a built-in CRD, unless it lacks a version in use and the catalogue has that.
func (l linter) fallbacksFor(ctx context.Context, objects, known []*manifest.Object) (fallbacks, error) {
	defined := map[groupKind]bool{}
	for _, o := range slices.Concat(objects, known) {
		if lint.IsCRD(o.Ref()) {
			defined[groupKind{o.Body().Get("spec", "group").Text(), o.Body().Get("spec", "names", "kind").Text()}] = true
		}
	}
	var lacking []groupKind
	versions := map[groupKind][]string{}
	for _, o := range objects {
		group, version := kinds.Split(o.Ref().APIVersion)
		kind := groupKind{group, o.Ref().Kind}
		if !strings.Contains(group, ".") || kinds.BuiltinGroup(group) || defined[kind] || slices.Contains(versions[kind], version) {
			continue
		}
		if versions[kind] == nil {
			lacking = append(lacking, kind)
		}
		versions[kind] = append(versions[kind], version)
	}
	builtin, catalogued, errs := make([]*manifest.Object, len(lacking)), make([]*manifest.Object, len(lacking)), make([]error, len(lacking))
	parallel.For(len(lacking), func(i int) {
		kind := lacking[i]
		builtin[i] = crds.Builtin(kind.group, kind.kind)
		if builtin[i] == nil || slices.ContainsFunc(versions[kind], func(version string) bool { return !crds.Serves(builtin[i], version) }) {
			catalogued[i], errs[i] = l.catalogue.CRD(ctx, kind.group, kind.kind, versions[kind])
		}
	})
	f := fallbacks{catalogued: map[groupKind]bool{}, builtin: map[groupKind]bool{}}
	for i, kind := range lacking {
		switch {
		case errs[i] != nil:
			return f, errs[i]
		case catalogued[i] != nil:
			f.crds, f.catalogued[kind] = append(f.crds, catalogued[i]), true
		case builtin[i] != nil:
			f.crds, f.builtin[kind] = append(f.crds, builtin[i]), true
		}
	}
	return f, nil
}

// soften takes back the errors that may only mean that the cluster's CRD is of another release than the schema.
func (f fallbacks) soften(result *lint.Result) {
	lagging := map[string]bool{} // the objects with a field that the catalogue lacks, and that a CEL rule may ask for
	for _, finding := range result.Findings {
		if finding.Object != nil && finding.Rule == "unknown-field" {
			lagging[finding.Object.String()] = true
		}
	}
	for i := range result.Findings {
		finding := &result.Findings[i]
		if finding.Object == nil || finding.Severity != manifest.Error {
			continue
		}
		switch kind := (groupKind{finding.Object.ID().Group, finding.Object.Kind}); {
		case finding.Rule == "version-not-served" && f.builtin[kind]:
			result.Unchecked++
			finding.Rule, finding.Severity = "not-checked", manifest.Warning
			finding.Message = "not checked: in its current release, " + finding.Message + ", or add the CRD that your cluster has"
		case finding.Rule == "version-not-served" && f.catalogued[kind]:
			result.Unchecked++
			finding.Rule, finding.Severity = "not-checked", manifest.Warning
			finding.Message = "not checked: the catalogue has no schema for " + finding.Object.APIVersion + " " + finding.Object.Kind
		case !f.catalogued[kind] || fieldpath.Within(finding.Path, "metadata"):
		case finding.Rule == "unknown-field" || finding.Rule == "cel-rule" && lagging[finding.Object.String()]:
			finding.Severity = manifest.Warning
			finding.Message = strings.Replace(finding.Message, "its CRD does not define it, so remove it or update the CRD", "remove it", 1) + " (unless the catalogue's schema is out of date)"
		}
	}
}
