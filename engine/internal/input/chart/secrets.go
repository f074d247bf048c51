package chart

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

const (
	// minPassword is the length from which a random text is taken for a secret, and not for a suffix or a nonce.
	minPassword = 6
	// expiryNotice is how long before its end a certificate is warned of.
	expiryNotice = 30 * 24 * time.Hour
)

// secret returns the part of a draw that must not be shown, or "".
func (d draw) secret() string {
	inName := slices.ContainsFunc(d.Places, func(place string) bool {
		return strings.HasSuffix(place, placeSeparator+"metadata"+stepSeparator+"name")
	})
	switch {
	case d.isCertificate():
		return d.Key
	case d.Function == "now" || d.Function == "randInt" || len(d.Value) < minPassword || inName:
		return ""
	}
	return d.Value
}

// plainName matches what Secrets often hold beside their secrets: the name of a user, a database or a host.
var plainName = regexp.MustCompile(`^([a-z][a-z._-]{0,11}|.{0,5})$`)

// declareSecrets has the run mask what a rendering generated, and what it read from Secrets.
func (r *Release) declareSecrets(out *rendering) {
	var fields []field
	if len(out.draws) > 0 || len(out.view.shown) > 0 {
		fields = slices.DeleteFunc(slices.Concat(r.fields(out.objects)...), func(f field) bool { return f.isSecret })
	}
	named := func(value string) bool {
		return slices.ContainsFunc(fields, func(f field) bool {
			return f.name == "metadata"+stepSeparator+"name" && strings.Contains(f.text, value)
		})
	}
	for _, d := range out.draws {
		if value := d.secret(); value != "" && !named(value) {
			r.Secrets.AddSensitive(value)
		}
	}
	for id, shown := range out.view.shown {
		if !isSecretID(id) {
			continue
		}
		r.Secrets.AddObject(shown.Map())
		// A value that the chart copies into another kind of object makes that object as sensitive as the Secret.
		for _, read := range fieldsOf(id, shown) {
			public := strings.HasPrefix(read.text, "-----BEGIN CERTIFICATE") && !strings.Contains(read.text, "PRIVATE KEY")
			if read.isSecret && !public && !plainName.MatchString(read.text) && !named(read.text) &&
				slices.ContainsFunc(fields, func(f field) bool { return f.shows(read.text) }) {
				r.Secrets.AddSensitive(read.text)
			}
		}
	}
}

// holdsSecrets reports whether the chart's memory or objects may have a secret value that did not come from the input.
func (r *Release) holdsSecrets() bool {
	for id := range r.result.view.shown {
		if isSecretID(id) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(r.next.Draws, r.result.draws), func(d draw) bool { return d.secret() != "" })
}

// expiring warns of the certificates that the chart generated and keeps, and that have ended or soon will.
func (r *Release) expiring() (findings manifest.Findings) {
	if r.cluster == nil || r.NamesOnly {
		return nil
	}
	var kept []string
	for _, d := range r.result.draws {
		if d.isCertificate() {
			kept = append(kept, d.Value)
		}
	}
	for id, shown := range r.result.view.shown {
		if isSecretID(id) && slices.ContainsFunc(r.result.objects, func(o *manifest.Object) bool { return r.idOf(o) == id }) {
			for _, f := range fieldsOf(id, shown) {
				kept = append(kept, pemBlocks(f.text)...)
			}
		}
	}
	for _, text := range union(kept) {
		certificate := parseCertificate(text)
		if certificate == nil || time.Until(certificate.NotAfter) > expiryNotice {
			continue
		}
		fields, needle := slices.Concat(r.fields(r.result.objects)...), draw{Value: text}.needles()[0]
		if i := slices.IndexFunc(fields, func(f field) bool { return f.shows(needle) }); i >= 0 {
			verb := "expires"
			if time.Now().After(certificate.NotAfter) {
				verb = "expired"
			}
			findings = append(findings, r.warning(RuleCertificateEnds,
				"the generated certificate in %s %s on %s; --regenerate %s makes a new one, and new passwords too",
				describePlace(fields[i].place()), verb, certificate.NotAfter.UTC().Format(time.DateOnly), r.source.Name))
		}
	}
	return findings
}
