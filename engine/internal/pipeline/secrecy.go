package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/internal/object"
)

const (
	ruleEncrypted = "encrypted-value"
	ruleUnmasked  = "sensitive-name"
)

// checkSecrecy refuses a value that is still encrypted, and a sensitive variable where it could not be masked. It leaves
// out the objects with the latter, so that no later finding names them.
func (r *run) checkSecrecy(objects []*manifest.Object, sensitive map[string]string) []*manifest.Object {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(sensitive)), func(name string) bool { return project.LikeAName.MatchString(sensitive[name]) })
	// A Replacer looks for all the values in one pass.
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, sensitive[name], "")
	}
	remover := strings.NewReplacer(pairs...)
	holdsAny := func(text string) bool { return remover.Replace(text) != text }
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		ref := o.Ref()
		inView := func(holds func(string) bool) bool {
			return holds(ref.Namespace+"/"+ref.Name) || holds(string(o.Body())) && hasKey(o.Body(), holds)
		}
		if len(names) > 0 && inView(holdsAny) {
			at := slices.IndexFunc(names, func(name string) bool {
				return inView(func(text string) bool { return strings.Contains(text, sensitive[name]) })
			})
			if at >= 0 {
				r.record(manifest.Findings{o.Position().Errorf(ruleUnmasked,
					"this %s has the sensitive variable %q in its name, its namespace or a key, which kx must be able to show; use it only in values", ref.Kind, names[at])})
				return true
			}
		}
		r.refuseEncrypted(o)
		return false
	})
}

// refuseEncrypted reports the first value of an object that is still encrypted, unless the cluster is to decrypt it.
func (r *run) refuseEncrypted(o *manifest.Object) {
	for _, l := range sops.Leftovers(o.Body()) {
		if sops.DecryptedInCluster(o.Body()) || l.WholeFile && o.Ref().Kind == "ConfigMap" {
			continue
		}
		finding := o.Errorf(ruleEncrypted, l.Path, "this value %s", l.Cause())
		if l.WholeFile { // a program in the cluster may have the keys, so the rule can be turned off
			r.bundle.Findings = append(r.bundle.Findings, finding)
			continue
		}
		r.record(manifest.Findings{finding})
		return
	}
}

func hasKey(value object.JSON, matches func(string) bool) bool {
	for key, member := range value.Members() {
		if matches(key.Text()) || hasKey(member, matches) {
			return true
		}
	}
	for _, element := range value.Elements() {
		if hasKey(element, matches) {
			return true
		}
	}
	return false
}
