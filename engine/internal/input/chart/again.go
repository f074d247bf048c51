package chart

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/chart/generated"
	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
)

// Variation is what differs in another rendering of a release.
type Variation struct {
	// Values, if set, take the place of the user's merged values. They are not checked against the chart's schema.
	Values map[string]any
	// Disguise, if set, replaces each generated secret and each value of a Secret that the chart looked up.
	Disguise func(string) string
	// Only, if set, picks the templates to execute, as in render.Input.
	Only func(template string) bool
}

// Outcome returns the chart with its output, or with the reason why there is none. loaded is nil if the chart or its
// values could not be read.
func (r *Release) Outcome() (out *render.Output, loaded *load.Loaded, err error) {
	if refused, ok := errors.AsType[*load.SchemaError](r.err); ok {
		return nil, refused.Loaded, r.err
	}
	if r.err != nil {
		return nil, r.Loaded, r.err
	}
	return &r.result.Output, r.Loaded, nil
}

// SeesSecrets reports whether the chart generated a secret, or looked up a Secret and found one.
func (r *Release) SeesSecrets() bool {
	if r.err != nil {
		return false
	}
	for call, result := range r.result.view.results {
		if call[0] == "v1" && call[1] == "Secret" && result.Filled() {
			return true
		}
	}
	return slices.ContainsFunc(r.result.values.Draws, func(d generated.Draw) bool {
		_, isSecret := d.Secret()
		return isSecret
	})
}

// Again renders the release once more, with the generated values and the answers of lookup that its objects had. It
// asks the cluster nothing: a new lookup finds nothing, and a new call for a generated value gets a fixed stand-in. So
// the output depends on the variation alone, and is only for comparing. It may be called concurrently.
func (r *Release) Again(ctx context.Context, v Variation) (out *render.Output, err error) {
	if r.Loaded == nil || r.result == nil {
		return nil, errors.New("the chart was not rendered")
	}
	chart, values := r.Loaded.Configured, r.result.values
	if v.Values != nil {
		if chart, err = r.Loaded.Chart.Configure(v.Values); err != nil {
			return nil, err
		}
	}
	in := r.result.input(r.target)
	in.Only, in.Generate = v.Only, values.Replay(generated.StandIn)
	if v.Disguise != nil {
		in.Generate = disguised(values, v.Disguise).Replay(generated.StandIn)
	}
	in.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		result, known := r.result.view.results[[4]string{apiVersion, kind, namespace, name}]
		if !known {
			return map[string]any{}, nil
		}
		found := result.Map()
		if v.Disguise != nil && apiVersion == "v1" && kind == "Secret" {
			disguiseSecrets(found, v.Disguise)
		}
		return found, nil
	}
	if out, err = chart.Render(ctx, in); err == nil {
		out.Objects, err = values.Pinned(out.Objects, r.target.identify)
	}
	return out, err
}

func disguised(values generated.Values, disguise func(string) string) generated.Values {
	values.Draws = slices.Clone(values.Draws)
	for i, d := range values.Draws {
		if text, isSecret := d.Secret(); isSecret && d.Key != "" {
			values.Draws[i].Key = disguise(text)
		} else if isSecret {
			values.Draws[i].Value = disguise(text)
		}
	}
	return values
}

// disguiseSecrets changes the values of a Secret, or of a list of them.
func disguiseSecrets(found map[string]any, disguise func(string) string) {
	items, _ := found["items"].([]any)
	for _, item := range items {
		disguiseSecrets(item.(map[string]any), disguise)
	}
	data, _ := found["data"].(map[string]any)
	for key, value := range data {
		encoded, _ := value.(string)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			data[key] = base64.StdEncoding.EncodeToString([]byte(disguise(string(plain))))
		}
	}
}
