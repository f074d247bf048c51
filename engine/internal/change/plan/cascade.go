package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
)

// shortKinds are kubectl's short names for the kinds that people name most.
var shortKinds = map[string]string{
	"pvc": "persistentvolumeclaim", "pv": "persistentvolume", "ns": "namespace", "crd": "customresourcedefinition", "sts": "statefulset",
}

// CheckCascade refuses a pattern of Cascade that is not KIND/NAME or KIND/NAMESPACE/NAME.
func (o Options) CheckCascade() error {
	for _, pattern := range o.Cascade {
		if parts := strings.Split(pattern, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			return fmt.Errorf("PlanOptions.Cascade takes objects as KIND/NAME or KIND/NAMESPACE/NAME, such as pvc/data, and not %q", pattern)
		}
		if err := glob.Check(pattern); err != nil {
			return err
		}
	}
	return nil
}

// Names reports whether a pattern of Cascade names one of the objects.
func (o Options) Names(ids ...object.ID) bool {
	return slices.ContainsFunc(o.Cascade, func(pattern string) bool {
		return slices.ContainsFunc(ids, func(id object.ID) bool { return patternNames(pattern, id) })
	})
}

func patternNames(pattern string, id object.ID) bool {
	kind, name, _ := strings.Cut(pattern, "/")
	namespace := "*"
	if before, after, found := strings.Cut(name, "/"); found {
		namespace, name = before, after
	}
	kind = strings.ToLower(kind)
	return id.Name != "" && glob.Match(cmp.Or(shortKinds[kind], kind), strings.ToLower(id.Kind)) &&
		glob.Match(namespace, id.Namespace) && glob.Match(name, id.Name)
}

// Cascades reports whether the run may delete any data.
func (o Options) Cascades() bool { return o.AllowCascade || len(o.Cascade) > 0 }
