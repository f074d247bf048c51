package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

// givenValues merges the source's values files and then its own values, as Helm merges its -f flags.
func (r *Release) givenValues(ctx context.Context) (map[string]any, error) {
	given := map[string]any{}
	add := func(text []byte) error {
		values, err := loader.LoadValues(bytes.NewReader(text))
		given = loader.MergeMaps(given, values)
		return err
	}
	for _, file := range r.source.Helm.ValuesFiles {
		var text []byte
		var err error
		if IsStdin(file) {
			text, err = source.ReadStream(ctx, r.Stdin)
			if err == nil && len(bytes.TrimSpace(text)) == 0 {
				// A command that failed before the pipe must not reset the release to the chart's defaults.
				return nil, errors.New("valuesFiles names standard input, which is empty; pipe the values in, or {} for none")
			}
		} else {
			text, err = r.ReadValues(ctx, file)
		}
		if err != nil {
			return nil, err
		}
		text, findings := manifest.File{Name: project.WithoutCredentials(file)}.Text(text)
		if err := cmp.Or(findings.Err(), add(text)); err != nil {
			return nil, fmt.Errorf("its values in %s: %w", project.WithoutCredentials(file), explainValues(err))
		}
	}
	if r.source.Helm.Values.Filled() {
		if err := add(r.source.Helm.Values); err != nil {
			return nil, fmt.Errorf("its values: %w", err)
		}
	}
	return given, nil
}

// IsStdin reports whether a values file is standard input.
func IsStdin(file string) bool { return file == "-" || file == "/dev/stdin" }

// explainValues shortens the error of Helm's reader to the part that is about the file.
func explainValues(err error) error {
	if strings.Contains(err.Error(), "into Go value of type map") {
		return errors.New("expected a mapping of names to values")
	}
	if _, cause, ok := strings.Cut(err.Error(), "yaml: line "); ok {
		return fmt.Errorf("line %s", cause)
	}
	return err
}

// outsideReference matches a schema's reference to another file or server.
var outsideReference = regexp.MustCompile(`"\$(ref|dynamicRef|recursiveRef)"\s*:\s*"[^#"]`)

// withDefaults returns the given values with the chart's own, once they fit its schemas.
func (r *Release) withDefaults(chart *helm.Chart, given map[string]any) (map[string]any, error) {
	values, err := util.CoalesceValues(chart, given)
	if err != nil {
		return nil, err
	}
	walkCharts(chart, func(c *helm.Chart) {
		if r.Fetcher.Offline() && outsideReference.Match(c.Schema) {
			c.Schema = nil
			r.Log(fmt.Sprintf("%s: the values are not checked against the schema of %s, which refers to another file", r.source.Name, c.Name()))
		}
	})
	if err := util.ValidateAgainstSchema(chart, values); err != nil {
		return nil, fmt.Errorf("the values do not fit the schema of %s", strings.TrimSpace(err.Error()))
	}
	return values, nil
}
