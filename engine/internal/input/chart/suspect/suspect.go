// Package suspect guesses which of a chart's values are secret, where nobody has said so.
package suspect

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// secretWords are those that name a secret, also as part of a longer name.
const secretWords = `passw(?:or)?d|passphrase|pwd|secret|token|credential|authorization|` +
	`(?:api|access|account|private|license|encryption|signing|master|shared|routing|service|integration|app|auth|tls|ssh)[._-]?key`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|(pass|dsn|salt|cookie|auth|connection[._-]?string)$`)
	// secretGroup matches the names of mappings that hold nothing but secrets.
	secretGroup = regexp.MustCompile(`(?i)(secrets|credentials|passwords|tokens|apikeys|secretenv|stringdata)$`)
	// referenceName matches the names of values that only say where a secret is, such as existingSecret and secretName.
	referenceName = regexp.MustCompile(`(?i)^existing|(name|namespace|ref|path|file|type|passwordkey|tokenkey|(token|auth\w*)[._-]?url)$|pullsecrets?$`)
	// secretText matches a private key, an address with credentials or a webhook's, an HTTP credential, a JSON web token,
	// and the tokens of some well-known services.
	secretText = regexp.MustCompile(`PRIVATE KEY(?: BLOCK)?-----|AGE-SECRET-KEY-|://[^/\s:@]*:[^/\s@]+@|https?://[^/\s@]+@|(?i:https?://\S*hooks?\b\S*/[\w-]{20})|` +
		`\b(?:Bearer|Basic) [\w.~+/-]{8}|\beyJ[\w-]{8,}\.[\w-]{8}|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|sk_live_|AKIA|AIza)[\w-]{12}`)
	// secretSetting matches "password=x" and "client_secret: x" inside a text, or "--token x", and captures the name.
	secretSetting = regexp.MustCompile(`(?i)([\w.-]*(?:` + secretWords + `)[\w.-]*)["']?[ \t]*[:=][ \t]*\S|(--?[\w.-]*(?:` + secretWords + `)[\w.-]*)(?:[ \t]+\S|$)`)
	// unbrokenText matches what may be a key that a program made up.
	unbrokenText = regexp.MustCompile(`^[A-Za-z0-9+/_-]{20,}={0,2}$`)
)

// looksSecret judges a text by its form alone.
func looksSecret(text string) bool {
	namesSecret := func(match []string) bool { return !referenceName.MatchString(strings.TrimLeft(match[1]+match[2], "-")) }
	return secretText.MatchString(text) || slices.ContainsFunc(secretSetting.FindAllStringSubmatch(text, -1), namesSecret) || looksRandom(text)
}

// looksRandom tells a key from a long name by how often it changes between small letters, capitals and digits.
func looksRandom(text string) bool {
	class := func(c byte) [2]bool { return [2]bool{c >= 'A' && c <= 'Z', c >= '0' && c <= '9'} }
	changes := 0
	for i := 1; i < len(text); i++ {
		if class(text[i]) != class(text[i-1]) {
			changes++
		}
	}
	return unbrokenText.MatchString(text) && strings.ContainsAny(text, "0123456789") && changes*10 >= len(text)*3
}

// Paths lists the values that may be secret: by their name, by their form, or because they end up in a Secret among the
// rendered objects.
func Paths(values map[string]any, rendered []*manifest.Object) (paths []fieldpath.Path) {
	var inSecrets []fields.Field
	for _, o := range rendered {
		if o.IsSecret() {
			inSecrets = append(inSecrets, slices.DeleteFunc(fields.Of(o.ID(), o.Body()), func(f fields.Field) bool { return !f.IsSecret })...)
		}
	}
	var walk func(values map[string]any, path fieldpath.Path, inGroup bool)
	walk = func(values map[string]any, path fieldpath.Path, inGroup bool) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			here := append(slices.Clip(path), key)
			if below, _ := values[key].(map[string]any); len(below) > 0 {
				walk(below, here, inGroup || secretGroup.MatchString(key))
			} else if maybeSecret(key, values[key], inSecrets) || inGroup && !referenceName.MatchString(key) && maybeSecret("secret", values[key], nil) {
				paths = append(paths, here)
			}
		}
	}
	walk(values, nil, false)
	return paths
}

// maybeSecret judges a list as a whole, since Helm does not merge lists.
func maybeSecret(name string, value any, inSecrets []fields.Field) bool {
	var text string
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return maybeSecret(name, element, inSecrets) })
	case map[string]any:
		// An environment variable has its name beside its value.
		variable, _ := value["name"].(string)
		for key, member := range value {
			if maybeSecret(key, member, inSecrets) || key == "value" && maybeSecret(variable, member, nil) {
				return true
			}
		}
	case string:
		text = value
	case int64:
		text = strconv.FormatInt(value, 10)
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	return text != "" && (secretName.MatchString(name) && !referenceName.MatchString(name) || looksSecret(text) ||
		slices.ContainsFunc(inSecrets, func(f fields.Field) bool {
			return f.Text == text || len(text) >= 6 && (fields.Shows(f.Text, strings.TrimSpace(text)) || slices.Contains(fields.Layers(text), f.Text))
		}))
}
