package importer

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart"
	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
)

var (
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|pass$|secret|token|credential|(api|access|private|license|encryption|signing|tls)[._-]?key|dsn$`)
	// referenceName matches the names of values that only say where a secret is, such as existingSecret and secretName.
	referenceName = regexp.MustCompile(`(?i)^existing|(name|namespace|ref|path|file|url|type|passwordkey|tokenkey)$|pullsecrets?$`)
	secretText    = regexp.MustCompile(`PRIVATE KEY-----|://[^/\s:@]*:[^/\s@]+@`)
)

// splitValues sorts the user's values into those that look harmless and those that may be secret. A value may be secret
// by its name, by its form, or because it ends up in a Secret. Merged, the two are the values as they were.
func splitValues(h *chart.HelmRecord, values map[string]any) (plain, secret map[string]any, secretPaths []string) {
	text := h.Manifest
	for _, hook := range h.Hooks {
		text += "\n---\n" + hook.Manifest
	}
	var inSecrets []fields.Field
	objects, _ := manifest.File{}.Parse([]byte(text)) // names and forms still count if this cannot be read
	for _, o := range objects {
		if o.IsSecret() {
			inSecrets = append(inSecrets, slices.DeleteFunc(fields.Of(o.ID(), o.Body()), func(f fields.Field) bool { return !f.IsSecret })...)
		}
	}
	var split func(values map[string]any, path []string) (plain, secret map[string]any)
	split = func(values map[string]any, path []string) (plain, secret map[string]any) {
		plain, secret = map[string]any{}, map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			here := append(slices.Clip(path), key)
			if below, _ := values[key].(map[string]any); len(below) > 0 {
				plainBelow, secretBelow := split(below, here)
				if len(plainBelow) > 0 {
					plain[key] = plainBelow
				}
				if len(secretBelow) > 0 {
					secret[key] = secretBelow
				}
			} else if maybeSecret(key, values[key], inSecrets) {
				secret[key], secretPaths = values[key], append(secretPaths, strings.Join(here, "."))
			} else {
				plain[key] = values[key]
			}
		}
		return plain, secret
	}
	plain, secret = split(values, nil)
	return plain, secret, secretPaths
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
	return text != "" && (secretName.MatchString(name) && !referenceName.MatchString(name) || secretText.MatchString(text) ||
		slices.ContainsFunc(inSecrets, func(f fields.Field) bool {
			return f.Text == text || len(text) >= 6 && (fields.Shows(f.Text, strings.TrimSpace(text)) || slices.Contains(fields.Layers(text), f.Text))
		}))
}
