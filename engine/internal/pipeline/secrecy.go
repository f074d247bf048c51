package pipeline

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/sops"
	"github.com/kx-engine/kx/internal/object"
)

const (
	ruleEncrypted = "encrypted-value"
	ruleUnmasked  = "sensitive-name"
)

// likeAName matches the values that an object's name may hold by chance, such as the password "postgres".
var likeAName = regexp.MustCompile(`^(.{0,5}|[a-z]{6,10})$`)

// checkSecrecy refuses a value that is still encrypted, and a sensitive variable where it could not be masked.
func (r *run) checkSecrecy(objects []*manifest.Object, sensitive map[string]string) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(sensitive)), func(name string) bool { return likeAName.MatchString(sensitive[name]) })
	for _, o := range objects {
		if path := sops.FindEncrypted(o.Body()); path != nil && !sops.DecryptedInCluster(o.Body()) {
			r.record(manifest.Findings{o.Errorf(ruleEncrypted, path, "this value %s", sops.StillEncrypted)})
		}
		for _, name := range names {
			value, ref := sensitive[name], o.Ref()
			if strings.Contains(ref.Namespace+"/"+ref.Name, value) || bytes.Contains(o.Body(), []byte(value)) && hasInKey(o.Body(), value) {
				r.record(manifest.Findings{o.Position().Errorf(ruleUnmasked,
					"this %s has the sensitive variable %q in its name, its namespace or a key, which kx must be able to show; use it only in values", ref.Kind, name)})
			}
		}
	}
}

func hasInKey(value object.JSON, text string) bool {
	for key, member := range value.Members() {
		if strings.Contains(key.Text(), text) || hasInKey(member, text) {
			return true
		}
	}
	for _, element := range value.Elements() {
		if hasInKey(element, text) {
			return true
		}
	}
	return false
}
