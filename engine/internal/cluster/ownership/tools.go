package ownership

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Tool is a deploy tool other than kx.
type Tool struct {
	// Name is what a message calls it, such as `Helm release "db"` or "Terraform".
	Name string
}

func (t Tool) String() string { return t.Name }

// mark is a label or annotation that a tool puts on the objects that it manages. Its value names the tool's unit.
type mark struct{ unit, place, key string }

// Flux's marks come first, since its releases carry Helm's too.
var marks = []mark{
	{flux + " HelmRelease", "labels", "helm.toolkit.fluxcd.io/name"},
	{flux + " Kustomization", "labels", "kustomize.toolkit.fluxcd.io/name"},
	{helm + " release", "annotations", "meta.helm.sh/release-name"},
	{argoCD + " application", "annotations", "argocd.argoproj.io/tracking-id"},
	{argoCD + " application", "labels", "argocd.argoproj.io/instance"},
	{kapp + " app", "labels", "kapp.k14s.io/app"},
	{"inventory", "annotations", "config.k8s.io/owning-inventory"},
}

func (m mark) path() fieldpath.Path { return fieldpath.Path{"metadata", m.place, m.key} }

func (m mark) valueIn(live object.JSON) string { return live.Get(m.path()...).Text() }

func (m mark) tool(live object.JSON) Tool {
	name, _, _ := strings.Cut(m.valueIn(live), ":")
	return Tool{fmt.Sprintf("%s %q", m.unit, name)}
}

func (m mark) isHeldBy(e Entry) bool { return e.Fields().Has(nil, m.path()) }

// Marks returns the paths of the labels and annotations by which other deploy tools claim a live object.
func Marks(live object.JSON) (paths []fieldpath.Path) {
	for _, m := range marks {
		if m.valueIn(live) != "" {
			paths = append(paths, m.path())
		}
	}
	return paths
}

// ManagedBy returns the other deploy tool that manages a live object, if there is one. That is a tool that has marked the
// object or written its content, whether before kx applied the object or since.
func ManagedBy(live object.JSON) (Tool, bool) {
	entries := Read(live)
	applied := slices.ContainsFunc(entries, Entry.IsOurs)
	others := entries.Where(func(e Entry) bool { return e.Class() != Kx })
	for _, m := range marks {
		// On an object that kx has applied, a mark that nobody else holds came with the manifest.
		if m.valueIn(live) != "" && (!applied || slices.ContainsFunc(others, m.isHeldBy)) {
			return m.tool(live), true
		}
	}
	hasAuthor := applied || slices.ContainsFunc(others, func(e Entry) bool { return e.IsDirect() && e.Class() == Kubectl })
	for _, e := range others {
		known := lookUp(e.Manager)
		switch {
		case known.class != DeployTool || !e.IsDirect():
		case known.tool == helm && live.Field("kind").Is("CustomResourceDefinition"):
			// Helm leaves the CRDs of a chart's crds folder unmarked, and never updates or deletes them.
		case hasAuthor && e.FieldsV1 != nil && !e.Fields().hasContent():
			// Terraform and Pulumi can put a label or an annotation on an object that is not theirs.
		default:
			return Tool{known.tool}, true
		}
	}
	return Tool{}, false
}

// TakenOverBy is ManagedBy for an object that kx has applied, and finds nothing on any other.
func TakenOverBy(live object.JSON) (Tool, bool) {
	if !AppliedByKx(live) {
		return Tool{}, false
	}
	return ManagedBy(live)
}
