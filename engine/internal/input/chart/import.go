package chart

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/phrase"
)

// Compare loads a chart, and says how it differs from the one that Helm installed. Another chart altogether is an error.
func (h *HelmRecord) Compare(ctx context.Context, c project.Chart, options load.Options) (warnings []string, _ error) {
	chart, _, err := options.Obtain(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("cannot read the chart %s: %w", project.WithoutCredentials(c.Chart), err)
	}
	switch installed := h.Chart.Metadata; {
	case chart.Name() != installed.Name:
		return nil, fmt.Errorf("the release is of the chart %s, and %s is the chart %s", installed.Name, project.WithoutCredentials(c.Chart), chart.Name())
	case chart.Metadata.Version != installed.Version:
		warnings = append(warnings, fmt.Sprintf("Helm installed version %s of the chart and this is %s, so adopting will also upgrade the release",
			installed.Version, chart.Metadata.Version))
	case !h.sameChart(chart):
		warnings = append(warnings, "the chart's templates differ from those that Helm installed, so adopting will also upgrade the release")
	}
	if h.Latest != "deployed" {
		warnings = append(warnings, fmt.Sprintf("the release's newest revision has the status %q; the values are those of revision %d", h.Latest, h.Revision))
	}
	if large := h.largeNumbers(h.Values, nil); len(large) > 0 {
		warnings = append(warnings, fmt.Sprintf("a large number that was given with --set prints as 1e+06 when it comes from a file; "+
			"if the plan shows that, put quotes around %s", phrase.Some(large)))
	}
	return warnings, nil
}

func (h *HelmRecord) largeNumbers(values map[string]any, path []string) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		here := append(slices.Clip(path), key)
		switch value := values[key].(type) {
		case map[string]any:
			paths = append(paths, h.largeNumbers(value, here)...)
		case float64:
			if math.Abs(value) >= 1e6 && strings.Contains(h.Manifest, strconv.FormatFloat(value, 'f', -1, 64)) {
				paths = append(paths, strings.Join(here, "."))
			}
		}
	}
	return paths
}

var (
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|pass$|secret|token|credential|(api|access|private|license|encryption|signing|tls)[._-]?key|dsn$`)
	// referenceName matches the names of values that only say where a secret is, such as existingSecret and secretName.
	referenceName = regexp.MustCompile(`(?i)^existing|(name|namespace|ref|path|file|url|type|passwordkey|tokenkey)$|pullsecrets?$`)
	secretText    = regexp.MustCompile(`PRIVATE KEY-----|://[^/\s:@]*:[^/\s@]+@`)
)

// SplitValues sorts the user's values into those that look harmless and those that may be secret. A value may be secret
// by its name, by its form, or because it ends up in a Secret. Merged, the two are the values as they were.
func (h *HelmRecord) SplitValues() (plain, secret map[string]any, secretPaths []string) {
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
	plain, secret = split(h.Values, nil)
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
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	return text != "" && (secretName.MatchString(name) && !referenceName.MatchString(name) || secretText.MatchString(text) ||
		slices.ContainsFunc(inSecrets, func(f fields.Field) bool {
			return f.Text == text || len(text) >= 6 && (fields.Shows(f.Text, strings.TrimSpace(text)) || slices.Contains(fields.Layers(text), f.Text))
		}))
}
