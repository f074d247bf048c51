package allow

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Least returns the narrowest allow under which the edits pass. Edits cannot show whether a step only read a secret value.
func Least(edits []Edit) project.Allow {
	least := Granting(project.Allow{}, (&Policy{}).Check(edits))
	// A kind that is named under create may make a risk needless.
	least.Risks = nil
	withoutRisks, _ := New(least) // Check words only well-formed needs
	least = Granting(least, withoutRisks.Check(edits))
	least.Secrets = least.Secrets || slices.ContainsFunc(edits, changesSecretValue)
	return least
}

func changesSecretValue(e Edit) bool {
	if e.Before == nil || e.After == nil || !e.Before.IsSecret() {
		return false
	}
	hidden := Hider{}.Hide(e.Before, StandIns[0])
	return slices.ContainsFunc(object.Diff(e.Before.Body(), e.After.Body()), func(c object.Change) bool {
		return c.Before != nil && !object.Equal(c.Before, hidden.Get(c.Path...))
	})
}

// Granting returns an allow with all that the breaches need.
func Granting(a project.Allow, breaches []Breach) project.Allow {
	needs := []project.Allow{a}
	for _, b := range breaches {
		needs = append(needs, b.Needs)
	}
	return Union(needs...)
}

// Union returns an allow with the entries of all, each once.
func Union(all ...project.Allow) (union project.Allow) {
	for _, a := range all {
		union.Write, union.Risks = append(union.Write, a.Write...), append(union.Risks, a.Risks...)
		union.Create, union.Drop = append(union.Create, a.Create...), append(union.Drop, a.Drop...)
		union.Secrets = union.Secrets || a.Secrets
	}
	for _, list := range []*[]string{&union.Write, &union.Create, &union.Drop, &union.Risks} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return union
}

// Beyond returns the part of wanted that granted does not cover, and whether there is any. It compares patterns by their
// text, so it may find more where two spellings mean the same, and never less.
func Beyond(wanted, granted project.Allow) (more project.Allow, found bool) {
	uncovered := func(wanted, granted []string, covers func(grant, entry string) bool) []string {
		return slices.DeleteFunc(slices.Clone(wanted), func(entry string) bool {
			return slices.ContainsFunc(granted, func(grant string) bool { return grant == entry || covers(grant, entry) })
		})
	}
	coversKind := func(grant, kind string) bool {
		return grant == "*" || !strings.ContainsAny(kind, `*?[\`) && glob.Match(grant, kind)
	}
	more = project.Allow{
		Write:   uncovered(wanted.Write, granted.Write, func(grant, path string) bool { return grant == "**" || fieldpath.Within(path, grant) }),
		Create:  uncovered(wanted.Create, granted.Create, coversKind),
		Drop:    uncovered(wanted.Drop, granted.Drop, coversKind),
		Risks:   uncovered(wanted.Risks, granted.Risks, func(string, string) bool { return false }),
		Secrets: wanted.Secrets && !granted.Secrets,
	}
	return more, more.Secrets || len(more.Write)+len(more.Create)+len(more.Drop)+len(more.Risks) > 0
}

var plainScalar = regexp.MustCompile(`^[A-Za-z][\w.-]{5,}$|^(Pod|Job|Role|Node|spec|data|type)$`)

// Line returns an allow as the line of kx.yaml that gives it.
func Line(a project.Allow) string {
	var parts []string
	for _, list := range []struct {
		key     string
		entries []string
	}{{"write", a.Write}, {"create", a.Create}, {"drop", a.Drop}, {"risks", a.Risks}} {
		var entries []string
		for _, entry := range list.entries {
			entries = append(entries, scalar(entry))
		}
		if entries != nil {
			parts = append(parts, list.key+": ["+strings.Join(entries, ", ")+"]")
		}
	}
	if a.Secrets {
		parts = append(parts, "secrets: true")
	}
	return "allow: {" + strings.Join(parts, ", ") + "}"
}

// scalar quotes an entry for YAML, and keeps kx.yaml from taking a part of it for a variable.
func scalar(entry string) string {
	if plainScalar.MatchString(entry) {
		return entry
	}
	return "'" + strings.NewReplacer("'", "''", "${", "$${").Replace(entry) + "'"
}
