package drift

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/cluster/ownership/ownershiptest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func TestWhatCountsAsDrift(t *testing.T) {
	const kx = "kx Apply spec.a;"
	for name, c := range map[string]struct {
		wanted, live, managers, ignored string
		unapplied                       bool
		want                            string
	}{
		"nothing":                      {wanted: "a: 1", live: "a: 1", managers: kx},
		"a default":                    {wanted: "a: 1", live: "a: 1, b: 2", managers: kx},
		"a webhook's rewrite":          {wanted: "a: 1", live: "a: 2", managers: kx},
		"a value that was never sent":  {wanted: "a: 1", live: "a: 2", managers: kx, unapplied: true, want: "changed spec.a kx"},
		"changed by a person":          {wanted: "a: 1", live: "a: 2", managers: "kubectl-edit Update spec.a", want: "changed spec.a kubectl-edit"},
		"changed by a controller":      {wanted: "a: 1", live: "a: 2", managers: "my-operator Update spec.a", want: "changed spec.a my-operator"},
		"changed by a deploy tool":     {wanted: "a: 1", live: "a: 2", managers: "kustomize-controller Apply spec.a", want: "changed spec.a kustomize-controller"},
		"the only key of a map taken":  {wanted: "a: {b: 1}", live: "a: {b: 2}", managers: kx + "k9s Update spec.a.b", want: "changed spec.a.b k9s"},
		"the only key of a map gone":   {wanted: "a: {b: 1}", live: "a: {}", managers: kx, want: "removed spec.a.b "},
		"scaled":                       {wanted: "a: 1", live: "a: 2", managers: "kubectl Update/scale spec.a", want: "changed spec.a kubectl"},
		"changed and ignored":          {wanted: "a: 1", live: "a: 2", managers: "kubectl-edit Update spec.a", ignored: "spec.a"},
		"taken with the same quantity": {wanted: "a: 1024Mi", live: "a: 1Gi", managers: "kubectl-edit Update spec.a"},
		"removed":                      {wanted: "a: 1, b: {c: 2, d: 3}", live: "a: 1", managers: kx, want: "removed spec.b "},
		"a zero that is not stored":    {wanted: "a: 1, b: false", live: "a: 1", managers: kx},
		"added by a person":            {wanted: "a: 1", live: "a: 1, b: 2", managers: kx + "k9s Update spec.b", want: "added spec.b k9s"},
		"added to an empty map":        {wanted: "a: {}", live: "a: {b: 2}", managers: kx + "k9s Update spec.a.b", want: "added spec.a.b k9s"},
		"added by a script":            {wanted: "a: 1", live: "a: 1, b: 2", managers: kx + "OpenAPI-Generator Update spec.b", want: "added spec.b OpenAPI-Generator"},
		"added by a deploy tool":       {wanted: "a: 1", live: "a: 1, b: 2", managers: kx + "argocd-controller Update spec.b", want: "added spec.b argocd-controller"},
		"added by a controller":        {wanted: "a: 1", live: "a: 1, b: 2", managers: kx + "kube-controller-manager Update spec.b"},
		"added as status":              {wanted: "a: 1", live: "a: 1, b: 2", managers: kx + "script Update/status spec.b"},
		"added and ignored":            {wanted: "a: 1", live: "a: 1, b: {c: 2}", managers: kx + "script Update spec.b.c", ignored: "spec.b"},
		"an item added in front": {
			wanted: "l: [{name: p}]", live: "l: [{name: q, v: 1}, {name: p}]",
			managers: "kx Apply spec.l[1].name;script Update spec.l[0].name spec.l[0].v", want: "added spec.l[0] script",
		},
		"an item added and ignored": {
			wanted: "l: [{name: p}]", live: "l: [{name: q, v: 1}, {name: p}]",
			managers: "kx Apply spec.l[1].name;script Update spec.l[0].name spec.l[0].v", ignored: "spec.l[name=q]",
		},
		"an item put into a list that is owned whole": {wanted: "l: [a]", live: "l: [a, b]", managers: "script Update spec.l", want: "changed spec.l script"},
		"an empty list that was filled":               {wanted: "l: []", live: "l: [a]", managers: "script Update spec.l", want: "changed spec.l script"},
		"a list that is owned whole":                  {wanted: "l: [a, b]", live: "l: [c, d]", managers: "script Update spec.l", want: "changed spec.l script"},
	} {
		options := Options{Unapplied: c.unapplied}
		if c.ignored != "" {
			pattern, err := fieldpath.ParsePattern(c.ignored)
			require.NoError(t, err)
			options.Ignored = append(options.Ignored, pattern)
		}
		live := ownershiptest.Live("spec: {"+c.live+"}", strings.Split(strings.TrimSuffix(c.managers, ";"), ";")...)
		var found []string
		for _, field := range Compare(ownershiptest.Live("spec: {"+c.wanted+"}").Map(), live, options) {
			path := field.Live
			if field.Change == Removed {
				path = field.Wanted
			}
			found = append(found, fmt.Sprint(field.Change, " ", path, " ", field.Manager))
			assert.Equal(t, field.Manager == "", field.Time.IsZero(), name)
		}
		assert.Equal(t, c.want, strings.Join(found, "; "), name)
	}
}
