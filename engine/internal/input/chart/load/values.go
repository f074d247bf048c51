package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/source"
)

// ValuesFile is a file of values, decrypted.
type ValuesFile struct {
	// Name is its path or address, without credentials.
	Name string
	Text []byte
}

// givenValues merges the source's values files and then its own values, as Helm merges its -f flags.
func (o Options) givenValues(ctx context.Context, c project.Chart) (given map[string]any, files []ValuesFile, _ error) {
	given = map[string]any{}
	add := func(text []byte) error {
		values, err := ParseValues(text)
		given = loader.MergeMaps(given, values)
		return err
	}
	for _, location := range c.ValuesFiles {
		text, err := o.readValues(ctx, location)
		if err != nil {
			return nil, nil, err
		}
		name := project.WithoutCredentials(location)
		text, findings := manifest.File{Name: name}.Text(text)
		if err := cmp.Or(findings.Err(), add(text)); err != nil {
			return nil, nil, fmt.Errorf("its values in %s: %w", name, explainValues(err))
		}
		files = append(files, ValuesFile{name, text})
	}
	if c.Values.Filled() {
		if err := add(c.Values); err != nil {
			return nil, nil, fmt.Errorf("its values: %w", err)
		}
	}
	return given, files, nil
}

func (o Options) readValues(ctx context.Context, location string) ([]byte, error) {
	if !IsStdin(location) {
		return o.ReadValues(ctx, location)
	}
	text, err := source.ReadStream(ctx, o.Stdin)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		// A command that failed before the pipe must not reset the release to the chart's defaults.
		return nil, errors.New("valuesFiles names standard input, which is empty; pipe the values in, or {} for none")
	}
	return text, err
}

// ParseValues reads values as Helm does, except that a number that is written as an integer is an int64, as with --set.
func ParseValues(text []byte) (map[string]any, error) {
	values, err := loader.LoadValues(bytes.NewReader(text))
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		var written any
		if decoder.Decode(&written) != nil {
			break
		}
		restoreIntegers(values, written)
	}
	return values, err
}

// restoreIntegers returns a value with the integers of the same value as it was written.
func restoreIntegers(value, written any) any {
	switch value := value.(type) {
	case map[string]any:
		members, _ := written.(map[any]any)
		for key, member := range members {
			if name := fmt.Sprint(key); value[name] != nil {
				value[name] = restoreIntegers(value[name], member)
			}
		}
	case []any:
		elements, _ := written.([]any)
		for i := range min(len(value), len(elements)) {
			value[i] = restoreIntegers(value[i], elements[i])
		}
	case float64:
		if n := reflect.ValueOf(written); n.CanInt() && float64(n.Int()) == value {
			return n.Int()
		}
	}
	return value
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

// validate checks the values against the schemas of the chart and its subcharts.
func (o Options) validate(source string, c *render.Configured) error {
	render.Walk(c.Helm, func(c *helm.Chart) {
		if o.Fetcher.Offline() && outsideReference.Match(c.Schema) {
			c.Schema = nil
			o.Log(fmt.Sprintf("%s: the values are not checked against the schema of %s, which refers to another file", source, c.Name()))
		}
	})
	if err := util.ValidateAgainstSchema(c.Helm, c.Values); err != nil {
		return fmt.Errorf("the values do not fit the schema of %s", strings.TrimSpace(err.Error()))
	}
	return nil
}
