package project

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/testing/testenv"
	"github.com/kx-engine/kx/transforms"
)

func schemaPath(t *testing.T) string { return filepath.Join(testenv.Root(t), "docs", "kx.schema.json") }

func TestSchemaHasTheKeysThatAreRead(t *testing.T) {
	data, err := os.ReadFile(schemaPath(t))
	require.NoError(t, err)
	schema, err := object.Parse(data)
	require.NoError(t, err)
	properties := func(value object.JSON) (names []string) {
		for key := range value.Field("properties").Members() {
			names = append(names, key.Text())
		}
		return names
	}
	require.ElementsMatch(t, projectKeys, properties(schema))
	for name, keys := range map[string][]string{
		"source": sourceKeys, "chart": chartKeys, "step": stepKeys, "selector": selectorKeys,
		"healthRule": healthKeys, "output": outputKeys, "from": fromKeys, "lint": lintKeys, "environment": environmentKeys, "allow": allowKeys, "verify": verifyKeys, "include": includeKeys,
		"optionalFile": optionalFileKeys,
	} {
		require.ElementsMatch(t, keys, properties(schema.Get("definitions", name)), name)
	}

	step, builtins := schema.Get("definitions", "step"), transforms.Builtins()
	require.ElementsMatch(t, slices.Collect(maps.Keys(builtins)), step.Get("properties", "use", "anyOf", 0, "enum").Decode())
	settings := map[string]object.JSON{}
	for _, rule := range step.Field("allOf").Elements() {
		settings[rule.Get("if", "properties", "use", "const").Text()] = rule.Get("then", "properties", "with")
	}
	for name, builtin := range builtins {
		require.Equal(t, builtin.AnyKey, settings[name] == nil, name)
		require.ElementsMatch(t, builtin.Keys, properties(settings[name]), name)
	}
}

func TestSchemaAndReaderAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath(t))
	require.NoError(t, err)
	validate := func(text []byte) error {
		documents, findings := manifest.File{}.Documents(text)
		require.Empty(t, findings)
		return schema.Validate(documents[0].Value.Decode())
	}
	require.NoError(t, validate([]byte(complete)))
	for text := range structuralMistakes {
		require.Error(t, validate([]byte(start+text)), text)
	}
	require.NoError(t, filepath.WalkDir(filepath.Join(testenv.Root(t), "examples"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "kx.yaml" {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, validate(text), path)
		}
		return err
	}))
}
