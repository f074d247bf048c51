package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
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
		text, err := o.ReadValues(ctx, location)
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
