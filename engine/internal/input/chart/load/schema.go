package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Helm's own validator downloads what a schema's $ref names, past kx.lock. This one uses the same library, and asks the Fetcher.

// schemaAddress is what Helm calls a chart's schema.
const schemaAddress = "file:///values.schema.json"

// SchemaError says that the values could not be shown to fit a chart's schema. It has the chart and the values, so that the
// line of a value can be found.
type SchemaError struct {
	Loaded *Loaded
	error
}

func (e *SchemaError) Unwrap() error { return e.error }

// validate checks the values against the schemas of a chart and its subcharts. dir is the chart's folder, if it has one.
func (o Options) validate(ctx context.Context, source string, chart *helm.Chart, values map[string]any, dir string) error {
	var problems []error
	if chart.Schema != nil {
		compiled := o.Cache.schemas.Get(schemaKey{string(chart.Schema), dir, o.Fetcher.Lock}, func() compiledSchema {
			references := &schemaLoader{ctx: ctx, fetcher: o.Fetcher, dir: dir}
			schema, err := references.compile(chart.Schema)
			return compiledSchema{schema, err, references.failure}
		})
		err := compiled.err
		if err == nil {
			err = compiled.schema.Validate(values)
		}
		switch {
		case errors.Is(compiled.failure, fetch.ErrOffline):
			o.Log(fmt.Sprintf("%s: the values are not checked against the schema of %s, which needs the network unless it is vendored", source, chart.Name()))
		case compiled.failure != nil:
			return fmt.Errorf("the schema of %s: %w", chart.Name(), compiled.failure)
		case err != nil:
			cause := strings.TrimPrefix(err.Error(), "jsonschema validation failed with '"+schemaAddress+"#'\n")
			problems = append(problems, fmt.Errorf("the values do not fit the schema of %s:\n%s", chart.Name(), cause))
		}
	}
	for _, subchart := range chart.Dependencies() {
		if below, given := values[subchart.Name()].(map[string]any); given {
			problems = append(problems, o.validate(ctx, source, subchart, below, dir))
		}
	}
	return errors.Join(problems...)
}

// schemaLoader loads the schemas that one schema refers to.
type schemaLoader struct {
	ctx     context.Context // the library's interface has no place for it
	fetcher *fetch.Fetcher
	// dir is empty for a chart from elsewhere, which must not choose what kx reads from this machine.
	dir string
	// failure is the first download that failed. The library's own message would show the address with its credentials.
	failure error
}

func (l *schemaLoader) compile(schema []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(l)
	if err := compiler.AddResource(schemaAddress, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaAddress)
}

func (l *schemaLoader) Load(address string) (any, error) {
	switch {
	case project.IsURL(address):
		data, err := l.fetcher.URL(l.ctx, address, "")
		if err != nil {
			l.failure = err
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(data))
	case strings.HasPrefix(address, "urn:"):
		return true, nil // Helm lets it match anything
	case strings.HasPrefix(address, "file:") && l.dir != "":
		path, err := jsonschema.FileLoader{}.ToFile(address)
		root, _ := projectRoot(l.dir)
		if err := cmp.Or(err, (&project.Boundary{Root: root, Home: l.dir}).Check(path)); err != nil {
			return nil, err
		}
		return jsonschema.FileLoader{}.Load(address)
	}
	return nil, errors.New("a schema may refer only to an http:// or https:// address")
}
