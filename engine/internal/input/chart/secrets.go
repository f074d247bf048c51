package chart

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

// plainName matches what Secrets often hold beside their secrets: the name of a user, a database or a host.
var plainName = regexp.MustCompile(`^([a-z][a-z._-]{0,11}|.{0,5})$`)

// declareSecrets has the run mask what a rendering generated, and what it read from Secrets.
func (t *target) declareSecrets(secrets *secret.Set, r *revision) {
	if r == nil || len(r.values.Draws)+len(r.view.shown) == 0 {
		return
	}
	public := slices.DeleteFunc(fields.OfAll(r.Objects, t.identify), func(f fields.Field) bool { return f.IsSecret })
	named := func(value string) bool {
		return slices.ContainsFunc(public, func(f fields.Field) bool { return f.Name == fields.ObjectName && strings.Contains(f.Text, value) })
	}
	for _, d := range r.values.Draws {
		if value, isSecret := d.Secret(); isSecret && !named(value) {
			secrets.AddSensitive(value)
		}
	}
	for id, shown := range r.view.shown {
		if !fields.IsSecret(id) {
			continue
		}
		secrets.AddObject(shown.Map())
		// A value that the chart copies into another kind of object makes that object as sensitive as the Secret.
		for _, read := range fields.Of(id, shown) {
			isCertificate := strings.HasPrefix(read.Text, "-----BEGIN CERTIFICATE") && !strings.Contains(read.Text, "PRIVATE KEY")
			if read.IsSecret && !isCertificate && !plainName.MatchString(read.Text) && !named(read.Text) &&
				slices.ContainsFunc(public, func(f fields.Field) bool { return fields.Shows(f.Text, read.Text) }) {
				secrets.AddSensitive(read.Text)
			}
		}
	}
}

// checkForeignSecrets treats taking generated values from someone else's Secret as a lookup of it. A chart could
// otherwise read any Secret, by claiming that it generates it.
func checkForeignSecrets(t *target, values generated.Values, live map[object.ID]object.JSON) error {
	for _, d := range values.Draws {
		for _, place := range d.Places {
			id := place.Object()
			found := live[id]
			if found == nil || !fields.IsSecret(id) || t.installedAs(id) != id || t.isOwn(found) || !t.remembers() && isUnclaimed(found) {
				continue
			}
			if err := t.access.Check(id.Namespace, id.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsSecrets reports whether the chart's memory or objects may have a secret value that did not come from the input.
func (r *revision) holdsSecrets() bool {
	for id := range r.view.shown {
		if fields.IsSecret(id) {
			return true
		}
	}
	return len(r.values.Pins) > 0 || slices.ContainsFunc(r.values.Draws, func(d generated.Draw) bool { _, isSecret := d.Secret(); return isSecret })
}
